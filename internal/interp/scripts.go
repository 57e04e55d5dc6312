package interp

import (
	"bytes"
	"errors"
	"path"
	"strings"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
	"github.com/whelk-sh/whelk/vfs"
)

func eval(sh *Shell, _ *flags, args []string) int {
	sh.descend()
	sh.traceLevel++
	defer func() { sh.depth, sh.traceLevel = sh.depth-1, sh.traceLevel-1 }()
	sh.runText(sh.join(args, " "), "eval", sh.line)
	return sh.status
}

func (sh *Shell) readScript(name string) (string, error) {
	f := sh.files()
	defer f.CloseAll()
	data, err := f.ReadFile(&sh.meter, name)
	if first, _, _ := bytes.Cut(data[:min(len(data), 80)], []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return "", errBinary
	}
	return stream.String(withoutNULs(data)), err
}

var errBinary = errors.New("cannot execute binary file")

// findScript looks in PATH for a file that need not be executable.
func (sh *Shell) findScript(name string) string {
	if !strings.Contains(name, "/") {
		for t := range sh.searchPath(name) {
			if t.kind != KindCommand {
				return t.path
			}
		}
	}
	return name
}

func source(sh *Shell, f *flags, args []string) int {
	if len(args) == 0 {
		sh.complain("%s: filename argument required", f.name)
		return sh.usage(f.name)
	}
	name := args[0]
	if sh.has(optSourcepath) {
		name = sh.findScript(name)
	}
	text, err := sh.readScript(name)
	if errors.Is(err, vfs.ErrIsDir) {
		return sh.complain("%s: %s: is a directory", f.name, name)
	}
	if err != nil {
		return sh.complain("%s: %v", name, err)
	}
	sh.descend()
	call := &frame{parent: sh.frame, shell: sh, file: sh.file, line: sh.line}
	params, given := sh.params, args[1:]
	if sh.frame, sh.file, sh.traceLevel = call, strings.Clone(name), sh.traceLevel+1; len(given) > 0 {
		sh.params = given
	}
	defer func() {
		sh.frame, sh.file, sh.line, sh.depth, sh.traceLevel = call.parent, call.file, call.line, sh.depth-1, sh.traceLevel-1
		if len(given) > 0 && (!call.setParams || sh.functionFrame() != nil) {
			sh.params = params
		}
	}()
	sh.runText(text, name, 1)
	sh.finishCall()
	return sh.status
}

// newProcess returns a new shell that has only what this one exports.
func (sh *Shell) newProcess() *Shell {
	environ := (*host)(sh).Environ()
	child := sh.fork()
	functions := child.tables.functions
	child.inherited = inherited{
		run: sh.run, options: defaultOptions, std: sh.std, extra: sh.extra, dir: sh.dir, logicalDir: sh.logicalDir, umask: sh.umask, span: sh.span,
		depth: sh.depth, mainPID: child.pid, name: "bash", scope: 1,
	}
	child.vars.Restart(bareVariables())
	child.importEnvironment(environ)
	child.importEnvironment([]string{"SHLVL=" + child.nextLevel(), "PWD=" + child.workingDirectory()})
	for name, f := range functions {
		if sh.meter.Step(2); f.exported && len(environ) > 0 {
			child.editTables(0).functions[name] = f
		}
	}
	sh.register(child)
	return child
}

func bash(sh *Shell, f *flags, args []string) int {
	child := sh.newProcess()
	name := f.name
	if child.name = name; name == "sh" {
		child.options |= optXpgEcho
	}
	if sh.execName != "" {
		child.name = sh.execName
	}
	if sh.soleDepth > 0 && sh.frame == sh.parent.frame && sh.depth <= sh.soleDepth {
		sh.successor, child.mainPID = child, sh.pid
		defer func() { sh.successor = nil }()
	}
	return child.contain(func() {
		child.descend()
		child.status = child.start(name, args)
	})
}

// start is the life of a new bash with a command line.
func (sh *Shell) start(name string, args []string) (status int) {
	fromStdin := false
	letter := func(letter byte) bool {
		if letter == 'c' {
			sh.options |= optInline
		}
		fromStdin = fromStdin || letter == 's'
		return letter == 'c' || letter == 's' || letter == 'l' // there is no profile for a login shell to read
	}
	for len(args) > 0 && args[0] != "" && (args[0][0] == '-' || args[0][0] == '+') && status == 0 {
		word := args[0]
		if word == "-" || word == "--" {
			args = args[1:]
			break
		}
		switch {
		case word == "--version":
			sh.stdout().PutLine("GNU bash, version " + sh.text(vars.NameOf("BASH_VERSION")) + " (as whelk implements it)")
			return 0
		case word == "--help":
			sh.stdout().PutString(builtinNamed(name).help())
			return 0
		case word == "--norc" || word == "--noprofile" || word == "--login" || word == "--noediting":
			args = args[1:]
		case strings.HasPrefix(word, "--") || strings.ContainsAny(word, "ir"):
			return sh.refuse(name, word, "")
		default:
			args, status = sh.setOptionWord(name, args, letter)
		}
	}
	var text string
	switch {
	case status != 0:
		return status
	case sh.has(optInline) && len(args) == 0:
		sh.stderr().PutLine(name + ": -c: option requires an argument")
		return 2
	case sh.has(optInline):
		if text, sh.inlineText, args = args[0], args[0], args[1:]; len(args) > 0 {
			sh.name, args = args[0], args[1:]
		}
	case fromStdin || len(args) == 0:
		text = stream.String(withoutNULs(sh.stdin().All(&sh.meter)))
	default:
		var err error
		if text, err = sh.readScript(args[0]); vfs.Missing(err) {
			text, err = sh.readScript(sh.findScript(args[0]))
		}
		if err != nil {
			sh.stderr().Printf("%s: %s: %v\n", name, args[0], err)
			return 126 + statusOf(!vfs.Missing(err))
		}
		sh.name, sh.file, args = args[0], args[0], args[1:]
	}
	sh.params = args
	sh.runScript(sh.parse(text, sh.file, 1, nil), true)
	return sh.status
}

// runExecutable runs a file of the sandbox with the interpreter that its first line names.
func (sh *Shell) runExecutable(file string, args []string) int {
	f := sh.files()
	defer f.CloseAll()
	r, err := f.Open(file)
	if err != nil {
		sh.notice(file + ": " + err.Error())
		return 126
	}
	start := r.Peek()
	first, _, _ := strings.Cut(string(start[:min(len(start), 256)]), "\n")
	r.Close()
	interpreter := []string{"/bin/bash"}
	if line, ok := strings.CutPrefix(first, "#!"); ok && strings.Trim(line, " \t") != "" {
		line = strings.Trim(line, " \t")
		if interpreter = []string{line}; strings.ContainsAny(line, " \t") {
			end := strings.IndexAny(line, " \t")
			interpreter = []string{line[:end], strings.TrimLeft(line[end:], " \t")}
		}
	} else if strings.IndexByte(first, 0) >= 0 {
		sh.notice(file + ": " + errBinary.Error() + ": running machine code is not supported")
		return 126
	}
	if path.Base(interpreter[0]) == "env" && len(interpreter) == 2 {
		if interpreter = interpreter[1:]; strings.HasPrefix(interpreter[0], "-S ") {
			interpreter = strings.Fields(interpreter[0])[1:]
		}
	}
	if name := path.Base(interpreter[0]); sh.resolve(interpreter[0], programs).kind == KindNotFound {
		switch {
		case strings.HasSuffix(name, "\r") || name == "bash" || name == "sh":
			sh.notice(file + ": cannot execute: required file not found")
			return 127
		case name != "dash":
			return sh.refuse(file, "the interpreter "+name, "bash, awk, sed or jq")
		}
		interpreter[0] = "/bin/sh"
	}
	return sh.dispatchNested(append(append(interpreter, file), args[1:]...), programs)
}

// alias is a name's replacement. It applies to the lines after the one that defined it, which Bash had already read.
type alias struct {
	value string
	file  string
	line  int
}

// runAlias runs a command whose first word is an alias, and reports false for any other.
func (sh *Shell) runAlias(c *syntax.Simple) bool {
	var pieces []string
	words, expanding := c.Words, sh.aliasesInUse
	for more := true; more && len(words) > 0; {
		a, ok := sh.tables.aliases[words[0].Text]
		if !ok || strings.Contains(expanding, " "+words[0].Text+" ") || a.file == sh.file && a.line >= c.Line && sh.depth == 0 {
			break
		}
		pieces, sh.aliasesInUse = append(pieces, a.value), sh.aliasesInUse+" "+words[0].Text+" "
		words, more = words[1:], strings.HasSuffix(a.value, " ")
	}
	if pieces == nil {
		return false
	}
	defer func() { sh.aliasesInUse = expanding }()
	for _, w := range words {
		pieces = append(pieces, w.Text)
	}
	if len(c.Assignments) > 0 {
		pieces = append([]string{syntax.Text(&syntax.Simple{Assignments: c.Assignments})}, pieces...)
	}
	sh.withRedirections(c.Redirects, func() { eval(sh, nil, pieces) })
	return true
}

func defineAlias(sh *Shell, _ *flags, args []string) (status int) {
	if len(args) == 0 {
		args = sortedKeys(sh, sh.tables.aliases)
	}
	for _, arg := range args {
		name, value, defines := strings.Cut(arg, "=")
		switch old, exists := sh.tables.aliases[name]; {
		case defines && (name == "" || strings.ContainsAny(name, " \t\n'\"\\|&;()<>$`/")):
			status = sh.complain("alias: `%s': invalid alias name", name)
		case defines:
			t := sh.editTables(len(arg) + 4*wordSize - len(old.value))
			t.aliases[strings.Clone(name)] = alias{strings.Clone(value), sh.file, sh.line}
		case exists:
			sh.stdout().PutLine("alias " + name + "=" + sh.singleQuote(old.value))
		default:
			status = sh.complain("alias: %s: not found", name)
		}
	}
	return status
}

func unalias(sh *Shell, f *flags, names []string) (status int) {
	if f.has('a') {
		names = sortedKeys(sh, sh.tables.aliases)
	} else if len(names) == 0 {
		return sh.usage("unalias")
	}
	for _, name := range names {
		if old, exists := sh.tables.aliases[name]; exists {
			delete(sh.editTables(-len(name)-len(old.value)-4*wordSize).aliases, name)
		} else {
			status = sh.complain("unalias: %s: not found", name)
		}
	}
	return status
}
