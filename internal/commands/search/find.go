package search

import (
	"errors"
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/vfs"
)

var find = command.Define(command.Spec[finder]{
	Name:    "find",
	Usage:   "[-H|-L|-P] [PATH]... [EXPRESSION]",
	Summary: "Walk trees in order of name, and test or act on each entry.",
	Notes: `Operators: ( ) ! -not -a -and -o -or ,
Options: -maxdepth -mindepth -depth -follow -daystart -regextype -files0-from -xdev -mount -noleaf
Tests: -name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype -size -empty
  -mtime -mmin -newer -newermt -perm -readable -writable -executable -links -inum -samefile
  -user -group -uid -gid -nouser -nogroup -true -false
Actions: -print -print0 -printf -ls -fprint -fprint0 -fprintf -fls -delete -prune -quit
  -exec -execdir -ok -okdir
Files keep only their time of modification.`,
	Syntax:  command.Raw,
	Refused: findRefused,
	Run:     func(c *command.Call, f *finder) error { return f.run(c) },
})

const findRefused = "-amin -anewer -atime -cmin -cnewer -ctime -used -fstype -context -D"

// predicate is a test or an action.
type predicate func(e *files.Entry) bool

type finder struct {
	c    *command.Call
	args []string // not yet parsed
	walk files.WalkOptions
	// last is the last predicate that was parsed, and nesting the number of operators that are open.
	last    string
	nesting int

	minDepth, maxDepth             int64
	dialect                        regex.Dialect
	dayStart                       bool
	acts, deletes, prunes, changes bool
	rootsFile                      string
	outputs                        map[string]*files.Output
	batches                        []*execution

	root         string
	ancestors    []ancestor // with -L, to name the other end of a loop
	pruned, quit bool
	line         []byte
}

type ancestor struct{ shown, real string }

func (f *finder) run(c *command.Call) error {
	f.c, f.args, f.maxDepth, f.dialect = c, c.Args, -1, regex.Emacs
	f.parseLinkOptions()
	roots := f.args
	for len(f.args) > 0 && !startsExpression(f.args[0]) {
		f.args = f.args[1:]
	}
	roots = roots[:len(roots)-len(f.args)]
	expression, err := f.parse()
	if err == nil {
		roots, err = f.chooseRoots(roots)
	}
	if err != nil {
		return err
	}
	if f.changes {
		defer c.Stdout.Persist(c.Stdout.Persist(true))
	}
	for _, f.root = range roots {
		if !c.Files.Walk(f.root, f.walk, func(e *files.Entry) files.Action { return f.visit(e, expression) }) {
			break
		}
	}
	for _, batch := range f.batches {
		batch.flush()
	}
	for name, output := range f.outputs {
		if err := output.Close(); err != nil {
			c.Errorf("%s: %w", command.Curly(name), err)
		}
	}
	return nil
}

func (f *finder) parseLinkOptions() {
	for ; len(f.args) > 0; f.args = f.args[1:] {
		switch f.args[0] {
		case "-P":
			f.walk.Follow = files.FollowNone
		case "-H":
			f.walk.Follow = files.FollowRoot
		case "-L":
			f.walk.Follow = files.FollowAll
		case "-O0", "-O1", "-O2", "-O3":
		case "--":
			f.args = f.args[1:]
			return
		default:
			return
		}
	}
}

func startsExpression(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' || arg == "(" || arg == "!"
}

func (f *finder) chooseRoots(roots []string) ([]string, error) {
	switch {
	case f.rootsFile == "" && len(roots) == 0:
		return []string{"."}, nil
	case f.rootsFile == "":
		return roots, nil
	case len(roots) > 0:
		return nil, errors.New("file operands cannot be combined with -files0-from")
	}
	content, err := readOperand(f.c, f.rootsFile)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s for reading: %w", command.Curly(f.rootsFile), err)
	}
	for roots = nil; content != ""; {
		var root string
		root, content, _ = strings.Cut(content, "\x00")
		roots = budget.Append(&f.c.Meter, roots, root)
	}
	return roots, nil
}

func (f *finder) visit(e *files.Entry, expression predicate) files.Action {
	if e.Err != nil {
		f.report(e)
		return files.Continue
	}
	if f.walk.Follow == files.FollowAll && e.IsDir() && !e.Leaving {
		f.ancestors = append(f.ancestors[:e.Depth], ancestor{e.Path(), e.RealPath()})
	}
	atBottom := int64(e.Depth) == f.maxDepth
	if f.walk.Leave && e.IsDir() && !e.Leaving && !atBottom {
		return files.Continue
	}
	if f.pruned = false; int64(e.Depth) >= f.minDepth {
		expression(e)
	}
	switch {
	case f.quit, !f.changes && !f.c.Stdout.Wanted():
		return files.Stop
	case atBottom, f.pruned:
		return files.Prune
	}
	return files.Continue
}

func (f *finder) report(e *files.Entry) {
	if errors.Is(e.Err, vfs.ErrLoop) && e.IsDir() {
		for _, a := range f.ancestors {
			if a.real == e.RealPath() {
				f.c.Errorf("File system loop detected; %s is part of the same file system loop as %s.",
					command.Curly(e.Path()), command.Curly(a.shown))
				return
			}
		}
	}
	f.c.Errorf("%s: %w", command.Curly(e.Path()), e.Err)
}

// stat completes an entry, and reports it if that fails.
func (f *finder) stat(e *files.Entry) bool {
	err := e.Stat()
	if err != nil {
		f.c.Errorf("%s: %w", command.Curly(e.Path()), err)
	}
	return err == nil
}

func (f *finder) parse() (predicate, error) {
	if len(f.args) == 0 {
		return printName(f.c.Stdout, '\n'), nil
	}
	expression, err := f.parseList()
	switch {
	case err != nil:
		return nil, err
	case len(f.args) > 0:
		return nil, errors.New("you have too many ')'")
	case f.deletes && f.prunes && !f.walk.Leave:
		return nil, errors.New("-delete turns on -depth, under which -prune does nothing; give -depth to go on anyway")
	}
	if f.walk.Leave = f.walk.Leave || f.deletes; f.acts {
		return expression, nil
	}
	show := printName(f.c.Stdout, '\n')
	return func(e *files.Entry) bool { return expression(e) && show(e) }, nil
}

func (f *finder) accept(spellings ...string) bool {
	for _, spelling := range spellings {
		if len(f.args) > 0 && f.args[0] == spelling {
			f.last, f.args = spelling, f.args[1:]
			return true
		}
	}
	return false
}

// chain parses operands for as long as more says so. They are evaluated until settles accepts a result.
func (f *finder) chain(operand func() (predicate, error), more func() bool, settles func(bool) bool) (predicate, error) {
	var operands []predicate
	for first := true; first || more(); first = false {
		p, err := operand()
		if err != nil {
			return nil, err
		}
		f.c.Reserve(256)
		operands = append(operands, p)
	}
	if len(operands) == 1 {
		return operands[0], nil
	}
	return func(e *files.Entry) (result bool) {
		for _, p := range operands {
			f.c.Step(2)
			if result = p(e); settles(result) || f.quit {
				break
			}
		}
		return result && !f.quit
	}, nil
}

func (f *finder) parseList() (predicate, error) {
	return f.chain(f.parseOr, func() bool { return f.accept(",") }, func(bool) bool { return false })
}

func (f *finder) parseOr() (predicate, error) {
	return f.chain(f.parseAnd, func() bool { return f.accept("-o", "-or") }, func(result bool) bool { return result })
}

func (f *finder) parseAnd() (predicate, error) {
	more := func() bool {
		return f.accept("-a", "-and") || len(f.args) > 0 && f.args[0] != ")" && !isBinaryOperator(f.args[0])
	}
	return f.chain(f.parseUnary, more, func(result bool) bool { return !result })
}

func isBinaryOperator(arg string) bool {
	return arg == "-o" || arg == "-or" || arg == "-a" || arg == "-and" || arg == ","
}

const maxNesting = 256

func (f *finder) parseUnary() (predicate, error) {
	f.nesting++
	defer func() { f.nesting-- }()
	switch {
	case f.nesting > maxNesting:
		return nil, command.Unsupported("an expression nested this deeply", "")
	case len(f.args) == 0:
		return nil, fmt.Errorf("expected an expression after '%s'", f.last)
	case isBinaryOperator(f.args[0]):
		return nil, command.Failf(1, "invalid expression; you have used a binary operator '%s' with nothing before it.", f.args[0])
	case f.args[0] == ")" && f.last == "(":
		return nil, command.Failf(1, "invalid expression; empty parentheses are not allowed.")
	case f.args[0] == ")":
		return nil, fmt.Errorf("expected an expression between '%s' and ')'", f.last)
	case f.accept("!", "-not"):
		p, err := f.parseUnary()
		return func(e *files.Entry) bool { return !p(e) && !f.quit }, err
	case f.accept("("):
		p, err := f.parseList()
		if err == nil && !f.accept(")") {
			err = command.Failf(1, "invalid expression; I was expecting to find a ')' somewhere but did not see one.")
		}
		return p, err
	}
	return f.parsePrimary()
}

func (f *finder) parsePrimary() (predicate, error) {
	name, previous := f.args[0], f.last
	f.last, f.args = name, f.args[1:]
	if !startsExpression(name) {
		if _, err := f.c.Files.Lstat(name); err == nil {
			f.c.Warnf("paths must precede expression: `%s'", name)
			return nil, command.Failf(1, "possible unquoted pattern after predicate `%s'?", previous)
		}
		return nil, fmt.Errorf("paths must precede expression: `%s'", name)
	}
	if f.setSwitch(name) {
		return always, nil
	}
	if p := f.plainTest(name); p != nil {
		return p, nil
	}
	if p, err := f.action(name); p != nil || err != nil {
		return p, err
	}
	build := f.builder(name)
	switch {
	case strings.Contains(findRefused+" ", name+" ") && build == nil:
		return nil, command.Unsupported(name, map[string]string{"min": "-mmin", "time": "-mtime", "newer": "-newer"}[name[2:]])
	case name == "-help" || name == "--help" || name == "-version" || name == "--version":
		return nil, command.Exit(f.c.Shell.Run(f.c.Invocation("find", "--help")))
	case build == nil:
		f.c.Notice("find: unknown predicate `" + name + "'")
		return nil, command.Exit(1)
	}
	value, err := f.argument(name)
	if err != nil {
		return nil, err
	}
	return build(name, value)
}

func (f *finder) argument(name string) (value string, err error) {
	if len(f.args) == 0 {
		return "", fmt.Errorf("missing argument to `%s'", name)
	}
	value, f.args = f.args[0], f.args[1:]
	return value, nil
}

func always(*files.Entry) bool { return true }
func never(*files.Entry) bool  { return false }

func (f *finder) setSwitch(name string) bool {
	switch name {
	case "-depth", "-d":
		f.walk.Leave = true
	case "-follow":
		f.walk.Follow = files.FollowAll
	case "-daystart":
		f.dayStart = true
	case "-xdev", "-mount", "-noleaf", "-warn", "-nowarn", "-ignore_readdir_race", "-noignore_readdir_race":
	default:
		return false
	}
	return true
}

func (f *finder) setOption(name, value string) (predicate, error) {
	switch name {
	case "-files0-from":
		f.rootsFile = value
	case "-regextype":
		switch value {
		case "emacs", "findutils-default":
			f.dialect = regex.Emacs
		case "posix-basic", "posix-minimal-basic", "ed", "sed", "grep":
			f.dialect = regex.Basic
		case "posix-extended", "posix-egrep", "egrep":
			f.dialect = regex.Extended
		case "awk", "gnu-awk", "posix-awk":
			f.dialect = regex.Awk
		default:
			return nil, command.Failf(1, "Unknown regular expression type %s; use emacs, posix-basic or posix-extended", command.Curly(value))
		}
	default:
		depth, ok := command.ParseCount(value)
		switch {
		case !ok || value[0] == '+':
			return nil, command.Failf(1, "Expected a positive decimal integer argument to %s, but got %s", name, command.Curly(value))
		case name == "-maxdepth":
			f.maxDepth = depth
		default:
			f.minDepth = depth
		}
	}
	return always, nil
}
