// Package text holds the commands that filter lines and bytes.
package text

import "github.com/whelk-sh/whelk/command"

// Commands lists the package's commands.
func Commands() []*command.Command {
	return []*command.Command{
		base32Command,
		base64Command,
		cat,
		cksum,
		column,
		comm,
		cut,
		dd,
		dos2unix,
		envsubst,
		expand,
		fmtCommand,
		fold,
		head,
		hexdump,
		iconv,
		join,
		md5sum,
		nl,
		numfmt,
		od,
		paste,
		rev,
		seq,
		sha1sum,
		sha224sum,
		sha256sum,
		sha384sum,
		sha512sum,
		shuf,
		sortCommand,
		split,
		stringsCommand,
		tac,
		tail,
		tee,
		tr,
		tsort,
		unexpand,
		uniq,
		unix2dos,
		wc,
		xxd,
		yes,
	}
}
