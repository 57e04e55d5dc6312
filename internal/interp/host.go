package interp

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/vars"
	"github.com/whelk-sh/whelk/vfs"
)

// host is the shell as its commands see it.
type host Shell

func (h *host) LookupEnv(name string) (string, bool) {
	if h.environ != nil {
		for _, entry := range slices.Backward(h.environ) {
			if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
				return entry[len(name)+1:], true
			}
		}
		return "", false
	}
	return exportedValue(h.vars.Get(vars.NameOf(name)))
}

// exportedValue looks past a local that hides an exported variable and has no value of its own.
func exportedValue(v *vars.Variable) (string, bool) {
	for v != nil && !v.IsSet() {
		v = v.Outer
	}
	if !v.Is(vars.Exported) || !v.IsScalar() {
		return "", false
	}
	return v.Text()
}

func (h *host) Environ() []string {
	if h.environ != nil {
		return slices.Clone(h.environ)
	}
	environ := []string{}
	for _, v := range h.vars.All(vars.Exported) {
		if value, ok := exportedValue(v); ok {
			h.meter.Reserve(len(v.Name.Text) + len(value) + wordSize)
			h.meter.Scan(len(value))
			environ = append(environ, v.Name.Text+"="+value)
		}
	}
	return environ
}

func (h *host) DryRun() bool                { return h.run.Host.DryRun() }
func (h *host) Now() (time.Time, bool)      { return h.run.Host.Now() }
func (h *host) Notice(line string)          { h.run.Host.Notice(line) }
func (h *host) Scheduler() *sched.Scheduler { return &h.run.Scheduler }

func (h *host) Record(name string, input []byte) func(error) { return h.run.Host.Record(name, input) }

func (h *host) Permit(path string, mode fs.FileMode, content func() ([]byte, error)) error {
	return h.run.Host.Permit(path, mode, content)
}

// SpanOf returns the observer's record of the command that was handed a shell.
func SpanOf(shell command.Shell) Span {
	if h, ok := shell.(*host); ok {
		return h.span
	}
	return nil
}

func (h *host) Descriptor(fd int) (*stream.Reader, *stream.Writer) {
	if d := (*Shell)(h).descriptor(fd); d != nil {
		return d.reader, d.writer
	}
	return nil, nil
}

func (h *host) Find(name string) error {
	t := (*Shell)(h).resolve(name, programs)
	switch {
	case t.kind != KindNotFound:
		return nil
	case t.err == nil || vfs.Missing(t.err):
		return vfs.ErrNotExist
	}
	return vfs.ErrPermission
}

// prepare returns the subshell of an invocation, and what it is to do.
func (h *host) prepare(in command.Invocation) (*Shell, func()) {
	sh := (*Shell)(h)
	sh.checkArgumentCount(len(in.Args))
	child := sh.fork()
	for fd, d := range [...]description{{reader: in.Stdin}, {writer: in.Stdout}, {writer: in.Stderr}} {
		if old := child.std[fd]; old == nil || fd == 0 && old.reader != d.reader || fd > 0 && old.writer != d.writer {
			d.users = 1
			child.assignDescriptor(fd, &d)
		}
	}
	if in.Env != nil {
		child.environ = in.Env
	}
	if in.Dir != "" && in.Dir != child.dir {
		child.dir, child.logicalDir = in.Dir, ""
	}
	return child, func() {
		if len(in.Args) > 0 {
			child.descend()
			child.soleDepth = child.depth + 1
			if i := slices.IndexFunc(in.Args, func(arg string) bool { return strings.IndexByte(arg, 0) >= 0 }); i >= 0 {
				in.Args = slices.Clone(in.Args)
				for ; i < len(in.Args); i++ {
					in.Args[i], _, _ = strings.Cut(in.Args[i], "\x00")
				}
			}
			child.status = child.dispatch(in.Args, programs)
		}
	}
}

func (h *host) Run(in command.Invocation) int {
	child, body := h.prepare(in)
	if in.Done != nil {
		defer in.Done()
	}
	return child.contain(body)
}

func (h *host) Start(in command.Invocation) command.Job {
	child, body := h.prepare(in)
	return child.spawn(body, in.Done)
}
