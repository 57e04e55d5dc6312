package interp

import (
	"errors"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
	"github.com/whelk-sh/whelk/vfs"
)

// withRedirections runs body with redirections applied, left to right. If one fails it sets the status instead, and
// reports false.
func (sh *Shell) withRedirections(redirects []*syntax.Redirect, body func()) bool {
	saved := make([]descriptor, 0, 4)
	defer func() {
		if !sh.keepRedirections {
			sh.restore(saved)
			return
		}
		sh.keepRedirections = false
		for _, old := range saved {
			sh.release(old.description)
		}
	}()
	sh.keepRedirections = false
	for _, r := range redirects {
		var ok bool
		if saved, ok = sh.redirect(r, saved); !ok {
			sh.status = 1
			return false
		}
	}
	body()
	if c, simple := sh.current.(*syntax.Simple); sh.keepRedirections && (!simple || len(redirects) == 0 || len(c.Redirects) == 0 || c.Redirects[0] != redirects[0]) && sh.trapping == 0 {
		sh.keepRedirections = false // they belong to a command around the exec
	}
	return true
}

func (sh *Shell) redirect(r *syntax.Redirect, saved []descriptor) (_ []descriptor, ok bool) {
	fd, operator := r.FD, r.Operator
	if fd < 0 {
		fd = statusOf(operator[0] == '<')
	}
	if fd > maxDescriptor {
		sh.complain("%d: %v", fd, vfs.ErrBadFile)
		return saved, false
	}
	var d *description
	moved := -1
	switch operator {
	case "<<", "<<-":
		e := sh.expander(asText)
		e.heredoc = true
		e.parts(r.Heredoc.Parts)
		d = sh.inputOf(e.text(), "")
	case "<<<":
		d = sh.inputOf(sh.expandText(r.Target), "\n")
	default:
		target, ok := sh.redirectionTarget(r.Target)
		if !ok {
			return saved, false
		}
		if operator[len(operator)-1] != '&' {
			if d = sh.openTarget(operator, target); d == nil {
				return saved, false
			}
			break
		}
		switch number, err := strconv.ParseUint(strings.TrimSuffix(target, "-"), 10, 31); {
		case target == "-":
			return sh.closeDescriptor(r, fd, saved)
		case err == nil:
			if d = sh.descriptor(int(number)).retain(); d == nil && int(number) != fd {
				sh.complain("%s: %v", strings.TrimSuffix(r.Target.Text, "-"), vfs.ErrBadFile)
				return saved, false
			}
			if strings.HasSuffix(target, "-") && int(number) != fd {
				moved = int(number)
			}
		case operator == ">&" && fd == 1 && r.Variable == "":
			operator = "&>"
			if d = sh.openTarget(operator, target); d == nil {
				return saved, false
			}
		default:
			sh.complain("%s: ambiguous redirect", target)
			return saved, false
		}
	}
	if r.Variable != "" {
		if fd = sh.freeDescriptor(10); fd > maxDescriptor {
			sh.release(d)
			sh.complain("redirection error: cannot duplicate fd: Too many open files")
			return saved, false
		}
		sh.assignDescriptor(fd, d)
		return saved, sh.setNamed(r.Variable, strconv.Itoa(fd))
	}
	if saved = append(saved, sh.replace(fd, d)); strings.HasPrefix(operator, "&") {
		saved = append(saved, sh.replace(2, d.retain()))
	}
	if moved >= 0 {
		sh.assignDescriptor(moved, nil)
	}
	return saved, true
}

func (sh *Shell) closeDescriptor(r *syntax.Redirect, fd int, saved []descriptor) ([]descriptor, bool) {
	if r.Variable == "" {
		return append(saved, sh.replace(fd, nil)), true
	}
	number, ok := sh.lookup(vars.NameOf(r.Variable)).Number()
	if !ok || number < 0 || number > maxDescriptor {
		sh.complain("%s: ambiguous redirect", r.Variable)
		return saved, false
	}
	sh.assignDescriptor(int(number), nil)
	return saved, true
}

func (sh *Shell) inputOf(text, ending string) *description {
	size := len(text) + len(ending)
	sh.meter.Hold(size)
	data := stream.Bytes(text)
	if ending != "" {
		data = append(append(make([]byte, 0, size), text...), ending...)
	}
	return &description{reader: stream.NewReader(sh.meter.Budget, &stream.Text{Data: data}), users: 1, owned: true, held: size}
}

func (sh *Shell) redirectionTarget(w *syntax.Word) (string, bool) {
	if w.Plain {
		return w.Value, true
	}
	start := len(sh.words)
	sh.expandFields(w)
	fields := sh.words[start:]
	if sh.words = sh.words[:start]; len(fields) != 1 {
		sh.complain("%s: ambiguous redirect", w.Text)
		return "", false
	}
	return fields[0], true
}

// openTarget opens a file for a redirection, or says why it cannot and returns nil.
func (sh *Shell) openTarget(operator, path string) *description {
	if strings.HasPrefix(path, "/dev/tcp/") || strings.HasPrefix(path, "/dev/udp/") {
		sh.refuse(clip(path), "a network connection", "")
		return nil
	}
	if fd, ok := files.DescriptorNamed(path); ok {
		d := sh.descriptor(fd)
		if d != nil && (operator == "<" && d.reader != nil || operator != "<" && d.writer != nil) {
			return d.retain()
		}
	}
	f := sh.files()
	d := &description{users: 1}
	var err error
	switch operator {
	case "<":
		d.reader, err = f.Open(path)
	case "<>":
		d.reader, d.output, err = f.OpenBoth(path)
	case ">>", "&>>":
		d.output, err = f.Create(path, vfs.Append, 0o666)
	default:
		if info, missing := sh.statIf(sh.has(optNoclobber) && operator != ">|", path); missing == nil && info.IsRegular() {
			err = errors.New("cannot overwrite existing file")
			break
		}
		d.output, err = f.Create(path, vfs.Overwrite, 0o666)
	}
	if f.Detach(); err != nil {
		sh.complain("%s: %v", clip(path), err)
		return nil
	}
	if d.owned = d.reader != nil; d.output != nil {
		d.writer = d.output.Writer
	}
	return d
}

func (sh *Shell) statIf(needed bool, path string) (vfs.Info, error) {
	if !needed {
		return vfs.Info{}, vfs.ErrNotExist
	}
	return sh.files().Stat(path)
}
