package text

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

type sumOptions struct {
	lineEnd
	binary, check, tag                         bool
	quiet, silent, strict, warn, ignoreMissing bool

	name string // as in a tagged line
	hash hash.Hash
}

var (
	md5sum    = defineSum("md5", md5.New)
	sha1sum   = defineSum("sha1", sha1.New)
	sha224sum = defineSum("sha224", sha256.New224)
	sha256sum = defineSum("sha256", sha256.New)
	sha384sum = defineSum("sha384", sha512.New384)
	sha512sum = defineSum("sha512", sha512.New)
)

func defineSum(algorithm string, newHash func() hash.Hash) *command.Command {
	return command.Define(command.Spec[sumOptions]{
		Name:    algorithm + "sum",
		Usage:   "[OPTION]... [FILE]...",
		Summary: "Print or check " + algorithm + " checksums.",
		Options: func() []command.Option[sumOptions] {
			return []command.Option[sumOptions]{
				command.Flag("-c --check", "check the sums that the files list", func(o *sumOptions) { o.check = true }),
				command.Flag("-b --binary", "put * before names", func(o *sumOptions) { o.binary = true }),
				command.Flag("-t --text", "do not", func(o *sumOptions) { o.binary = false }),
				command.Flag("--tag", "print in BSD's form", func(o *sumOptions) { o.tag = true }),
				command.Flag("-z --zero", "lines end in NUL, and names are not escaped", func(o *sumOptions) { o.zero = true }),
				command.Flag("--quiet", "with -c, print no OK", func(o *sumOptions) { o.quiet = true }),
				command.Flag("--status", "with -c, print nothing", func(o *sumOptions) { o.silent = true }),
				command.Flag("--strict", "with -c, fail for a malformed line", func(o *sumOptions) { o.strict = true }),
				command.Flag("-w --warn", "with -c, tell of each", func(o *sumOptions) { o.warn = true }),
				command.Flag("--ignore-missing", "with -c, pass over missing files", func(o *sumOptions) { o.ignoreMissing = true }),
			}
		},
		Run: func(c *command.Call, o *sumOptions) error {
			if !o.check && (o.quiet || o.silent || o.strict || o.warn || o.ignoreMissing) {
				return command.Usagef("that option is meaningful only when verifying checksums")
			}
			o.name, o.hash = strings.ToUpper(algorithm), newHash()
			for in := range inputs(c) {
				if o.check {
					o.checkList(c, in)
				} else if sum, err := o.sum(c, in.Reader); err != nil {
					c.Report(fileError(in.Name, err))
				} else {
					o.put(c, sum, in.Name)
				}
			}
			return nil
		},
	})
}

func (o *sumOptions) sum(c *command.Call, in *command.Reader) (string, error) {
	o.hash.Reset()
	for piece := range pieces(c, in) {
		o.hash.Write(piece)
	}
	return hex.EncodeToString(o.hash.Sum(nil)), in.Err()
}

// escapeName returns the backslash that starts the line of an escaped name.
func escapeName(name, special string) (mark, escaped string) {
	if !strings.ContainsAny(name, special) {
		return "", name
	}
	return `\`, strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name)
}

func (o *sumOptions) put(c *command.Call, sum, name string) {
	line := ""
	if !o.zero {
		line, name = escapeName(name, "\\\n\r")
	}
	switch {
	case o.tag:
		line += o.name + " (" + name + ") = " + sum
	case o.binary:
		line += sum + " *" + name
	default:
		line += sum + "  " + name
	}
	o.putLine(c.Stdout, []byte(line))
}

func (o *sumOptions) parse(line string) (sum, name string, ok bool) {
	line, escaped := strings.CutPrefix(strings.TrimLeft(line, " \t"), `\`)
	digits := 2 * o.hash.Size()
	if rest, tagged := strings.CutPrefix(line, o.name+" ("); tagged && len(rest) > digits {
		sum = rest[len(rest)-digits:]
		name, ok = strings.CutSuffix(rest[:len(rest)-digits], ") = ")
	} else if len(line) > digits+1 && isBlank(line[digits]) {
		if sum, name, ok = line[:digits], line[digits+1:], true; len(name) > 1 && (name[0] == ' ' || name[0] == '*') {
			name = name[1:]
		}
	}
	if escaped {
		name = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
	}
	sum = strings.ToLower(sum)
	return sum, name, ok && strings.Trim(sum, hexDigits) == ""
}

type checkCounts struct{ valid, verified, malformed, unread, wrong int }

func (o *sumOptions) checkList(c *command.Call, list command.Input) {
	if list.Name == "-" {
		list.Name = "standard input"
	}
	var counts checkCounts
	for number, line := 1, list.Line('\n'); line != nil; number, line = number+1, list.Line('\n') {
		if line = command.Chomp(command.Chomp(line, '\n'), '\r'); len(line) == 0 || line[0] == '#' {
			continue
		}
		c.Step(64 + len(line))
		if sum, name, ok := o.parse(string(line)); ok {
			o.checkFile(c, sum, name, &counts)
		} else if counts.malformed++; o.warn {
			c.Warnf("%s: %d: improperly formatted %s checksum line", command.QuoteIfNeeded(list.Name), number, o.name)
		}
	}
	if counts.valid == 0 {
		c.Errorf("%s: no properly formatted checksum lines found", command.QuoteIfNeeded(list.Name))
		return
	}
	o.summarise(c, counts.malformed, "line is", "lines are", "improperly formatted")
	o.summarise(c, counts.unread, "listed file", "listed files", "could not be read")
	o.summarise(c, counts.wrong, "computed checksum", "computed checksums", "did NOT match")
	if o.ignoreMissing && counts.verified == 0 && !o.silent {
		c.Warnf("%s: no file was verified", command.QuoteIfNeeded(list.Name))
	}
	if counts.verified == 0 || counts.wrong > 0 || o.strict && counts.malformed > 0 {
		c.Status = 1
	}
}

func (o *sumOptions) summarise(c *command.Call, count int, one, many, what string) {
	if count == 1 {
		many = one
	}
	if count > 0 && !o.silent {
		c.Warnf("WARNING: %d %s %s", count, many, what)
	}
}

func (o *sumOptions) checkFile(c *command.Call, want, name string, counts *checkCounts) {
	counts.valid++
	sum, verdict := "", "OK"
	in, err := c.Open(name)
	if err == nil {
		sum, err = o.sum(c, in)
		c.Close(in)
	}
	switch {
	case o.ignoreMissing && vfs.Missing(err):
		return
	case err != nil:
		c.Report(fileError(name, err))
		counts.unread, verdict = counts.unread+1, "FAILED open or read"
	case sum != want:
		counts.wrong, verdict = counts.wrong+1, "FAILED"
	default:
		counts.verified++
	}
	if !o.silent && (!o.quiet || verdict != "OK") {
		mark, name := escapeName(name, "\n")
		c.Stdout.PutLine(fmt.Sprint(mark, name, ": ", verdict))
	}
}
