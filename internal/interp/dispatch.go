package interp

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/vfs"
)

// Kind is what a command word turned out to be.
type Kind string

// The kinds of command.
const (
	KindFunction   Kind = "function"
	KindBuiltin    Kind = "builtin"
	KindCommand    Kind = "command"
	KindScript     Kind = "script"
	KindCapability Kind = "capability"
	KindNotFound   Kind = "not-found"
)

// Span is an observer's record of a command.
type Span interface {
	// End is called once. Status is negative if the run was stopped.
	End(status int)
}

// Observer is told of every command word.
type Observer interface {
	// Begin returns nil for a command that it does not record. Name is empty if the script chose it.
	Begin(parent Span, kind Kind, name string, arguments int) Span
}

// reach is how much a command word may resolve to.
type reach uint8

const (
	anything    reach = iota
	noFunctions       // as for the builtin command
	programs          // as for execvp
)

// target is a resolved command word.
type target struct {
	kind     Kind
	function *function
	builtin  *builtin
	command  *command.Command
	name     string // without a directory
	path     string // of a script
	err      error  // why a path cannot be run
}

func (sh *Shell) resolve(name string, reach reach) target {
	if sh.run.loading {
		return loadingTarget(name)
	}
	if reach == anything {
		if f := sh.tables.functions[name]; f != nil {
			return target{kind: KindFunction, function: f}
		}
	}
	if b := builtinNamed(name); b != nil && reach != programs && b.place != programOnly {
		return target{kind: KindBuiltin, builtin: b, name: name}
	}
	if strings.Contains(name, "/") {
		return sh.resolvePath(name)
	}
	t, isProgram := sh.program(name)
	if path, _ := sh.vars.Get(namePath).Text(); isProgram && path == defaultPath && sh.environ == nil && len(sh.tables.hashed) == 0 {
		return t
	}
	// A capability comes before the sandbox's own files, so that none of those can pass for it.
	if !isProgram {
		if c := sh.run.Host.Capability(name); c != nil {
			return target{kind: KindCapability, command: c, name: name}
		}
	}
	return sh.search(name)
}

func (sh *Shell) search(name string) target {
	found := target{kind: KindNotFound}
	for t := range sh.searchPath(name) {
		if t.kind != KindNotFound {
			return t
		}
		found = t
	}
	return found
}

// program returns what /usr/bin holds under a name.
func (sh *Shell) program(name string) (target, bool) {
	if c := sh.run.Host.Command(name); c != nil {
		return target{kind: KindCommand, command: c, name: name}, true
	}
	if b := builtinNamed(name); b != nil && b.place != shellOnly {
		return target{kind: KindCommand, builtin: b, name: name}, true
	}
	return target{}, false
}

func isProgramDir(dir string) bool { return dir == "/usr/bin" || dir == "/bin" }

// searchPath yields what each directory of PATH holds under a name, a file that cannot be run included.
func (sh *Shell) searchPath(name string) func(func(target) bool) {
	return func(yield func(target) bool) {
		path, set := sh.vars.Get(namePath).Text()
		if sh.environ != nil {
			path, set = (*host)(sh).LookupEnv("PATH")
		}
		if hashed, ok := sh.tables.hashed[name]; ok && strings.Contains(hashed, "/") && !yield(sh.resolvePath(hashed)) {
			return
		}
		if !set {
			path = defaultPath
		}
		for dir := range strings.SplitSeq(path, ":") {
			sh.meter.Step(4)
			var t target
			if dir == "" {
				dir = "."
			}
			if isProgramDir(dir) {
				var ok bool
				if t, ok = sh.program(name); !ok {
					continue
				}
				t.path = dir
			} else if t = sh.resolvePath(vfs.Join(dir, name)); t.err != nil && !errors.Is(t.err, vfs.ErrPermission) {
				continue
			}
			if !yield(t) {
				return
			}
		}
	}
}

// location is where type and which say that a program is.
func (t *target) location() string {
	if t.kind == KindCommand {
		return vfs.Join(t.path, t.name)
	}
	return t.path
}

func (sh *Shell) resolvePath(path string) target {
	f := sh.files()
	resolved, err := f.RealPath(path)
	if err == nil {
		if dir, name := vfs.Split(resolved); isProgramDir(dir) {
			if t, ok := sh.program(name); ok {
				t.path = dir
				return t
			}
		}
	}
	info, err := f.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = vfs.ErrIsDir
	case info.Mode&0o100 == 0 || !info.IsRegular():
		err = vfs.ErrPermission
	default:
		return target{kind: KindScript, path: path}
	}
	return target{kind: KindNotFound, path: path, err: err}
}

// dispatch is the one seam that every command word passes: it resolves, charges, traces and recovers.
func (sh *Shell) dispatch(args []string, reach reach) int {
	sh.meter.Step(8)
	t := sh.resolve(args[0], reach)
	if sh.run.Observer == nil || sh.run.loading {
		return sh.invoke(&t, args)
	}
	status, parent := -1, sh.span
	if span := sh.run.Observer.Begin(parent, t.kind, t.name, len(args)-1); span != nil {
		sh.span = span
		defer func() {
			if sh.span = parent; status < 0 && sh.meter.Stopped() == nil {
				status = 1 // an error or a signal is unwinding the shell
			}
			span.End(status)
		}()
	}
	status = sh.invoke(&t, args)
	return status
}

func (sh *Shell) invoke(t *target, args []string) (status int) {
	switch {
	case t.function != nil:
		return sh.call(t.function, args)
	case t.kind == KindNotFound:
		return sh.notFound(t, args)
	case t.kind == KindScript:
		return sh.runExecutable(t.path, args)
	case sh.run.Disabled && !sh.run.loading && sh.run.Host.Disabled(t.name):
		sh.notice(t.name + ": this command is not supported: the shell's owner has switched it off")
		return 2
	case t.builtin != nil:
		status = t.builtin.invoke(sh, args[1:])
	default:
		status = sh.runCommand(t, args)
	}
	if err := sh.stdout().TakeError(); err != nil {
		if t.kind == KindBuiltin {
			return sh.complain("%s: write error: %v", t.name, err)
		}
		sh.stderr().Printf("%s: write error: %v\n", t.name, err)
		return max(status, 1)
	}
	return status
}

var nameHandler = "command_not_found_handle"

func (sh *Shell) notFound(t *target, args []string) int {
	if t.err != nil {
		if sh.notice(t.path + ": " + t.err.Error()); errors.Is(t.err, vfs.ErrNotExist) {
			return 127
		}
		return 126
	}
	if handler := sh.tables.functions[nameHandler]; handler != nil {
		child := sh.fork()
		return child.contain(func() { child.status = child.call(handler, append([]string{nameHandler}, args...)) })
	}
	sh.notice(clip(args[0]) + ": command not found")
	if advice := sh.run.Host.Advice(&sh.meter, args[0]); advice != "" {
		sh.stderr().PutLine(advice)
	}
	return 127
}

// clip shortens a script's text for a message.
func clip(text string) string {
	if len(text) > 1000 {
		return strings.ToValidUTF8(text[:1000], "") + "…"
	}
	return text
}

func (sh *Shell) runCommand(t *target, args []string) (status int) {
	r := sh.run
	call := r.spare.calls.take()
	*call = command.Call{
		Budget: &r.Budget, Name: t.name, Args: args[1:], Shell: (*host)(sh),
		Stdin: sh.stdin(), Stdout: sh.stdout(), Stderr: sh.stderr(), Files: r.View.At(sh.dir, sh.umask, (*host)(sh)),
	}
	defer func() {
		if call.ReleaseTo(0); r.Budget.Stopped() != nil {
			return
		}
		recovered := recover()
		signal, signalled := recovered.(sched.Signal)
		if recovered != nil && !signalled {
			r.Budget.Abort(fmt.Errorf("internal error: command %s panicked: %v\n%s", t.name, recovered, debug.Stack()))
		}
		if call.Files.CloseAll(); signalled {
			if sh.task.Dying() {
				panic(signal)
			}
			status = signal.Status()
		}
		r.spare.calls.put(call)
	}()
	return t.command.Run(call) & 0xff
}
