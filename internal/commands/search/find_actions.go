package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// action parses an action. It returns neither a predicate nor an error for any other name.
func (f *finder) action(name string) (predicate, error) {
	switch name {
	case "-prune":
		f.prunes = true
		return func(*files.Entry) bool {
			f.pruned = true
			return true
		}, nil
	case "-quit":
		return func(*files.Entry) bool {
			f.quit = true
			return false
		}, nil
	case "-delete":
		f.acts, f.deletes, f.changes = true, true, true
		return f.remove, nil
	case "-exec", "-execdir", "-ok", "-okdir":
		f.acts, f.changes = true, true
		return f.parseExecution(name)
	case "-print", "-print0", "-printf", "-ls":
		return f.printer(name, name[1:], f.c.Stdout)
	case "-fprint", "-fprint0", "-fprintf", "-fls":
		out, err := f.output(name)
		if err != nil {
			return nil, err
		}
		f.changes = true
		return f.printer(name, name[2:], out)
	}
	return nil, nil
}

func (f *finder) output(name string) (*command.Writer, error) {
	path, err := f.argument(name)
	if err != nil {
		return nil, err
	}
	if f.outputs == nil {
		f.outputs = map[string]*files.Output{}
	}
	if f.outputs[path] == nil {
		out, err := f.c.Files.Create(path, vfs.Overwrite, 0o666)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", command.Curly(path), err)
		}
		f.outputs[path] = out
	}
	return f.outputs[path].Writer, nil
}

func (f *finder) printer(name, kind string, out *command.Writer) (predicate, error) {
	switch f.acts = true; kind {
	case "print":
		return printName(out, '\n'), nil
	case "print0":
		return printName(out, 0), nil
	case "ls":
		return f.lister(out), nil
	}
	format, err := f.argument(name)
	if err != nil {
		return nil, err
	}
	return f.formatter(format, out)
}

func printName(out *command.Writer, end byte) predicate {
	return func(e *files.Entry) bool {
		out.PutString(e.Path())
		out.PutByte(end)
		return true
	}
}

func (f *finder) remove(e *files.Entry) bool {
	if e.Path() == "." {
		return true
	}
	err := f.c.Files.Remove(e.Path())
	if err != nil {
		f.c.Errorf("cannot delete %s: %w", command.Curly(e.Path()), err)
	}
	return err == nil
}

// execution is an -exec or one of its kin.
type execution struct {
	*finder
	words        []string
	inDir, asks  bool
	gathered     []string // the paths that wait for a command that ends in +
	gatheredDir  string
	gatheredSize int
}

// batchBytes is GNU's limit on a command line.
const batchBytes = 128 << 10

func (f *finder) parseExecution(name string) (predicate, error) {
	x := &execution{finder: f, inDir: strings.HasSuffix(name, "dir"), asks: strings.HasPrefix(name, "-ok")}
	holdsPath := func(word string) bool { return strings.Contains(word, "{}") }
	for i, word := range f.args {
		batches := word == "+" && i > 0 && holdsPath(f.args[i-1]) && !x.asks
		if word != ";" && !batches {
			continue
		}
		switch x.words, f.args = f.args[:i], f.args[i+1:]; {
		case i == 0:
			return nil, badArgument(name, word)
		case !batches:
			return x.runFor, nil
		case slices.ContainsFunc(x.words[:i-1], holdsPath):
			return nil, command.Failf(1, "Only one instance of {} is supported with %s ... +", name)
		case x.words[i-1] != "{}":
			return nil, command.Failf(1, "In ‘%s ... {} +’ the ‘{}’ must appear by itself, but you specified %s", name, command.Curly(x.words[i-1]))
		}
		f.c.Reserve(4 * batchBytes)
		x.words, f.batches = x.words[:i-1], append(f.batches, x)
		return x.gather, nil
	}
	return nil, fmt.Errorf("missing argument to `%s'", name)
}

// place returns the path to hand the command, and the directory to run it in.
func (x *execution) place(e *files.Entry) (path, dir string) {
	if !x.inDir {
		return e.Path(), x.c.Files.Dir
	}
	name := baseName(e)
	if name == "/" {
		return name, name
	}
	dir, err := x.c.Files.RealPath(strings.TrimSuffix(strings.TrimRight(e.Path(), "/"), name) + ".")
	if err != nil {
		dir, _ = vfs.Split(e.RealPath())
	}
	return "./" + name, dir
}

func (x *execution) runFor(e *files.Entry) bool {
	c := x.c
	defer c.ReleaseTo(c.Held())
	path, dir := x.place(e)
	args := make([]string, len(x.words))
	for i, word := range x.words {
		c.ReserveEach(strings.Count(word, "{}"), len(path))
		c.Scan(len(word))
		args[i] = strings.ReplaceAll(word, "{}", path)
	}
	if x.asks {
		c.Stderr.PutString("< " + args[0] + " ... " + e.Path() + " > ? ")
		if answer := c.Stdin.Line('\n'); len(answer) == 0 || answer[0]|0x20 != 'y' {
			return false
		}
	}
	return x.invoke(args, dir)
}

func (x *execution) invoke(args []string, dir string) bool {
	c := x.c
	if err := c.Shell.Find(args[0]); err != nil && (!x.inDir || !strings.Contains(args[0], "/")) {
		message := fmt.Sprintf("find: %s: %v", command.Curly(args[0]), err)
		if errors.Is(err, vfs.ErrNotExist) {
			c.Notice(message)
		} else {
			c.Stderr.PutLine(message)
		}
		return false
	}
	invocation := c.Invocation(args...)
	if invocation.Dir = dir; x.asks {
		invocation.Stdin = stream.FromBytes(c.Budget, nil)
	}
	return c.Shell.Run(invocation) == 0
}

func (x *execution) gather(e *files.Entry) bool {
	path, dir := x.place(e)
	if dir != x.gatheredDir || x.gatheredSize+len(path) >= batchBytes || int64(len(x.words)+len(x.gathered)) >= x.c.Limits.Args {
		x.flush()
	}
	x.gathered, x.gatheredDir, x.gatheredSize = append(x.gathered, path), dir, x.gatheredSize+len(path)+1
	return true
}

func (x *execution) flush() {
	if len(x.gathered) > 0 && !x.invoke(slices.Concat(x.words, x.gathered), x.gatheredDir) {
		x.c.Status = 1
	}
	x.gathered, x.gatheredSize = x.gathered[:0], 0
}
