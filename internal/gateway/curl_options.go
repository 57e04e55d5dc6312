package gateway

import (
	"errors"
	"strconv"
	"time"

	"github.com/whelk-sh/whelk/command"
)

// piece is one -d, or one of its variants.
type piece struct{ option, text string }

type curlOptions struct {
	method, user, writeOut     string
	urls, headers, outputs     []string // an empty output is -O
	data                       []piece
	get, json, head, include   bool
	silent, showError          bool
	fail, failWithBody, follow bool
	createDirs, noGlob         bool
	headerFile                 string
	maxRedirects               int
	timeout                    time.Duration
}

func curlOptionList() []command.Option[curlOptions] {
	type options = curlOptions
	data := func(spelling, option, help string) command.Option[options] {
		return command.Text(spelling, help, func(o *options, v string) {
			o.data, o.json = append(o.data, piece{option, v}), o.json || option == "json"
		})
	}
	header := func(spelling, prefix, help string) command.Option[options] {
		return command.Text(spelling, help, func(o *options, v string) { o.headers = append(o.headers, prefix+v) })
	}
	limitTime := func(o *options, v string) error {
		seconds, err := strconv.ParseFloat(v, 64)
		if err != nil || !(seconds >= 0) {
			return command.Usagef("expected a proper numerical parameter, not %q", v)
		}
		o.timeout = time.Duration(min(seconds, 1e9) * float64(time.Second))
		return nil
	}
	return []command.Option[options]{
		command.Text("-X --request=METHOD", "use this method", func(o *options, v string) { o.method = v }),
		command.Text("--url=URL", "request this URL", func(o *options, v string) { o.urls = append(o.urls, v) }),
		header("-H --header=HEADER", "", "send a header, or those in @FILE"),
		header("-A --user-agent=NAME", "User-Agent: ", "send this User-Agent"),
		header("-e --referer=URL", "Referer: ", "send this Referer"),
		header("--oauth2-bearer=TOKEN", "Authorization: Bearer ", "send a bearer token"),
		command.Text("-u --user=USER:PASSWORD", "use basic authentication", func(o *options, v string) { o.user = v }),
		data("-d --data --data-ascii=DATA", "data", "post data, or @FILE without its newlines"),
		data("--data-binary=DATA", "binary", "post data, or @FILE as it is"),
		data("--data-raw=DATA", "raw", "post data in which @ is ordinary"),
		data("--data-urlencode=DATA", "encode", "post [NAME=]TEXT or [NAME]@FILE, URL-encoded"),
		data("--json=DATA", "json", "post JSON, or @FILE"),
		command.Flag("-G --get", "put the data in the URL, and use GET", func(o *options) { o.get = true }),
		command.Flag("-I --head", "fetch and print only the headers", func(o *options) { o.head = true }),
		command.Flag("-i --include", "print the headers too", func(o *options) { o.include = true }),
		command.Text("-D --dump-header=FILE", "write the headers to FILE", func(o *options, v string) { o.headerFile = v }),
		command.Flag("-L --location", "follow redirects", func(o *options) { o.follow = true }),
		command.Value("--max-redirs=NUM", "follow at most NUM redirects", func(o *options, v string) error {
			n, ok := command.ParseCount(v)
			if o.maxRedirects = int(min(n, 1000)) + 1; !ok {
				return errors.New("option --max-redirs: expected a proper numerical parameter")
			}
			return nil
		}),
		command.Flag("-f --fail", "fail with 22 on a status of 400 or more", func(o *options) { o.fail = true }),
		command.Flag("--fail-with-body", "the same, and print the body", func(o *options) { o.failWithBody = true }),
		command.Flag("-s --silent", "print no error", func(o *options) { o.silent = true }),
		command.Flag("-S --show-error", "print errors in spite of -s", func(o *options) { o.showError = true }),
		command.Text("-o --output=FILE", "write the body to FILE", func(o *options, v string) { o.outputs = append(o.outputs, v) }),
		command.Flag("-O --remote-name", "write it to a file named as in the URL", func(o *options) { o.outputs = append(o.outputs, "") }),
		command.Flag("--create-dirs", "make the directories that -o needs", func(o *options) { o.createDirs = true }),
		command.Text("-w --write-out=FORMAT", "print FORMAT afterwards, with such variables as %{http_code}", func(o *options, v string) { o.writeOut = v }),
		command.Value("-m --max-time=SECONDS", "give up after this time, with 28", limitTime),
		command.Flag("-g --globoff", "take brackets and braces in a URL as they are", func(o *options) { o.noGlob = true }),
		command.NoEffect[options]("--connect-timeout=SECONDS", "the host makes the connection; -m bounds the whole"),
		command.NoEffect[options]("--compressed", "the host undoes compression"),
		command.NoEffect[options]("-# --progress-bar --no-progress-meter -N --no-buffer", "there is no progress meter, and the body comes whole"),
	}
}

const curlRefused = "-k --insecure -v --verbose -F --form -T --upload-file -b --cookie -c --cookie-jar -x --proxy -K --config -C --continue-at " +
	"-r --range -E --cert --cacert --key -n --netrc --retry --retry-delay --retry-all-errors --retry-max-time --resolve --connect-to --unix-socket " +
	"--location-trusted --http1.1 --http2 -J --remote-header-name -Z --parallel -4 -6 --digest --ntlm --limit-rate --path-as-is --output-dir"
