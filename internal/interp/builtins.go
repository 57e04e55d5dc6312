package interp

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

// builtin is a command that needs the shell's own state.
type builtin struct {
	name, usage, summary string
	// options are as getopts spells them, after a + if that may also start one, or unparsed.
	options string
	place   availability
	run     func(sh *Shell, f *flags, args []string) int
}

// unparsed leaves all arguments to a builtin.
const unparsed = "*"

type availability uint8

const (
	shellOnly   availability = iota
	both                     // also a program in /usr/bin
	programOnly              // such as bash, which Bash would not call a builtin
)

func builtinTable() []builtin {
	const declareUsage, mapfileUsage = "[-aAfFgiIlnprtux] [name[=value] ...]", "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]"
	const shellUsage = "[-aefnuxCE] [-o option] [-O shopt] [-c script [name] | file | -s] [arg ...]"
	return []builtin{
		{".", "filename [arguments]", "Run a file's commands in this shell.", "", shellOnly, source},
		{":", "", "Do nothing, successfully.", unparsed, shellOnly, succeed},
		{"[", "arg... ]", "Evaluate a condition.", unparsed, both, bracket},
		{"alias", "[-p] [name[=value] ... ]", "Define or show aliases, which apply after shopt -s expand_aliases.", "p", shellOnly, defineAlias},
		{"bash", shellUsage, "Run a script in a new shell.", unparsed, programOnly, bash},
		{"break", "[n]", "Leave loops.", unparsed, shellOnly, breakLoop},
		{"builtin", "[shell-builtin [arg ...]]", "Run a builtin, whatever functions there are.", "", shellOnly, runBuiltin},
		{"caller", "[expr]", "Show where the running function was called.", "", shellOnly, showCaller},
		{"cd", "[-L|[-P [-e]] [-@]] [dir]", "Change the working directory.", "LPe", shellOnly, cd},
		{"command", "[-pVv] command [arg ...]", "Run a command, passing over functions, or say what it is.", "pvV", shellOnly, runCommandBuiltin},
		{"compgen", "[-abcdefkv] [-A action] [-G globpat] [-W wordlist] [-X filterpat] [-P prefix] [-S suffix] [word]", "List names that start with a word.", "abcdefkvA:G:W:X:P:S:", shellOnly, compgen},
		{"continue", "[n]", "Go on with a loop's next turn.", unparsed, shellOnly, continueLoop},
		{"declare", declareUsage, "Set or show variables and their attributes.", "+aAfFgiIlnprtux", shellOnly, declare},
		{"dirs", "[-clpv] [+N] [-N]", "Show the directory stack.", unparsed, shellOnly, dirs},
		{"disown", "[-h] [-ar] [jobspec ... | pid ...]", "Take jobs off the list. The run still waits for them.", "har", shellOnly, disown},
		{"echo", "[-neE] [arg ...]", "Print the arguments.", unparsed, both, echo},
		{"eval", "[arg ...]", "Run the arguments as a script.", "", shellOnly, eval},
		{"exec", "[-c] [-a name] [command [argument ...]] [redirection ...]", "Keep redirections, or end the shell with a command.", "ca:", shellOnly, execBuiltin},
		{"exit", "[n]", "End the shell.", unparsed, shellOnly, exit},
		{"export", "[-fn] [name[=value] ...] or export -p", "Pass variables or functions to commands.", "fnpaA", shellOnly, export},
		{"false", "", "Do nothing, unsuccessfully.", unparsed, both, fail},
		{"getopts", "optstring name [arg ...]", "Read the next option.", "", shellOnly, getopts},
		{"hash", "[-lr] [-p pathname] [-dt] [name ...]", "Remember or show where commands are.", "lrp:dt", shellOnly, hash},
		{"help", "[name ...]", "List the commands, or show how to use one.", "dms", shellOnly, help},
		{"jobs", "[-lprs] [jobspec ...]", "List the jobs.", "lprs", shellOnly, listJobs},
		{"kill", "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]", "Send a signal to this shell or its jobs.", unparsed, both, kill},
		{"let", "arg [arg ...]", "Evaluate arithmetic.", unparsed, shellOnly, let},
		{"local", "[option] name[=value] ...", "Declare variables of the running function.", "+aAfFgiIlnprtux", shellOnly, local},
		{"mapfile", mapfileUsage, "Read lines into an array.", "d:n:O:s:tu:C:c:", shellOnly, mapfile},
		{"popd", "[-n] [+N | -N]", "Leave a directory of the stack.", unparsed, shellOnly, popd},
		{"printf", "[-v var] format [arguments]", "Format and print the arguments.", "v:", both, printFormatted},
		{"pushd", "[-n] [+N | -N | dir]", "Change directory and remember the old one.", unparsed, shellOnly, pushd},
		{"pwd", "[-LP]", "Print the working directory.", "LP", both, pwd},
		{"read", "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...]", "Read a line into variables.", "ersa:d:i:n:N:p:t:u:", shellOnly, read},
		{"readarray", mapfileUsage, "Read lines into an array.", "d:n:O:s:tu:C:c:", shellOnly, mapfile},
		{"readonly", "[-aAf] [name[=value] ...] or readonly -p", "Make variables or functions unchangeable.", "aAfp", shellOnly, readonly},
		{"return", "[n]", "Leave a function or a sourced file.", unparsed, shellOnly, returnBuiltin},
		{"set", "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]", "Set options and positional parameters.", unparsed, shellOnly, set},
		{"sh", shellUsage, "Run a script in a new shell, whose echo reads escapes.", unparsed, programOnly, bash},
		{"shift", "[n]", "Drop positional parameters.", unparsed, shellOnly, shift},
		{"shopt", "[-pqsu] [-o] [optname ...]", "Set or show options.", "pqsuo", shellOnly, shopt},
		{"source", "filename [arguments]", "Run a file's commands in this shell.", "", shellOnly, source},
		{"test", "[expr]", "Evaluate a condition.", unparsed, both, test},
		{"trap", "[-lp] [[arg] signal_spec ...]", "Run commands on EXIT, ERR, RETURN, DEBUG or a signal.", "lp", shellOnly, setTrap},
		{"true", "", "Do nothing, successfully.", unparsed, both, succeed},
		{"type", "[-afptP] name [name ...]", "Say what a name would run.", "afptP", shellOnly, showType},
		{"typeset", declareUsage, "Set or show variables and their attributes.", "+aAfFgiIlnprtux", shellOnly, declare},
		{"umask", "[-p] [-S] [mode]", "Set or show the mask of new files' modes.", "pS", shellOnly, umask},
		{"unalias", "[-a] name [name ...]", "Remove aliases.", "a", shellOnly, unalias},
		{"unset", "[-f] [-v] [-n] [name ...]", "Remove variables or functions.", "fvn", shellOnly, unset},
		{"wait", "[-fn] [-p var] [id ...]", "Wait for jobs.", "fnp:", shellOnly, wait},
		{"which", "[-as] name ...", "Print where commands are.", "as", programOnly, which},
	}
}

// refusedForGood names what a builtin of Bash is for, if that has no place in a sandbox.
func refusedForGood(name string) string {
	switch name {
	case "fg", "bg", "suspend":
		return "job control"
	case "history", "fc":
		return "history"
	case "complete", "compopt", "bind":
		return "completion and line editing"
	}
	return ""
}

var refusedBuiltins = [...]string{"fg", "bg", "suspend", "history", "fc", "complete", "compopt", "bind", "enable", "logout", "times", "ulimit"}

func refusedBuiltin(sh *Shell, f *flags, _ []string) int {
	what := refusedForGood(f.name)
	if what == "" {
		what = "this builtin"
	}
	return sh.refuse(f.name, what, "")
}

// builtinsByHash is set in init, since builtins that run commands refer back to it.
var builtinsByHash [256][]*builtin

func init() {
	table := builtinTable()
	for _, name := range refusedBuiltins {
		table = append(table, builtin{name: name, options: unparsed, run: refusedBuiltin})
	}
	for i := range table {
		bucket := &builtinsByHash[hashOf(table[i].name)]
		*bucket = append(*bucket, &table[i])
	}
}

func hashOf(name string) byte { return name[0] + 29*byte(len(name)) }

func builtinNamed(name string) *builtin {
	if name != "" {
		for _, b := range builtinsByHash[hashOf(name)] {
			if b.name == name {
				return b
			}
		}
	}
	return nil
}

// Builtin documents a command that is part of the interpreter.
type Builtin struct {
	Name string
	// Program tells that it is also found in /usr/bin.
	Program bool
	command.Manual
}

// IsBuiltin reports whether the interpreter itself has a command.
func IsBuiltin(name string) bool { return builtinNamed(name) != nil }

// Builtins lists them in order of name.
func Builtins() (all []Builtin) {
	for _, b := range builtinTable() {
		all = append(all, Builtin{b.name, b.place != shellOnly, command.Manual{Usage: b.usage, Summary: b.summary}})
	}
	return all
}

// flags are the options of one call of a builtin.
type flags struct {
	name        string
	minus, plus uint64
	values      []flagValue
	first       [2]flagValue
}

type flagValue struct {
	letter byte
	value  string
}

func letterBit(letter byte) uint64 { return 1 << (letter - 'A') }

func (f *flags) has(letter byte) bool { return f.minus&letterBit(letter) != 0 }

func (f *flags) value(letter byte) string {
	for _, v := range slices.Backward(f.values) {
		if v.letter == letter {
			return v.value
		}
	}
	return ""
}

func (b *builtin) invoke(sh *Shell, args []string) int {
	// Builtins call each other, so each call's options are a level of a stack.
	if sh.flagDepth == len(sh.flags) {
		sh.flags = append(sh.flags, new(flags))
	}
	f := sh.flags[sh.flagDepth]
	f.name, f.minus, f.plus, f.values = b.name, 0, 0, f.first[:0]
	if b.options != unparsed {
		if len(args) > 0 && args[0] == "--help" {
			sh.stdout().PutString(b.help())
			return 2 * statusOf(b.place == programOnly)
		}
		var ok bool
		if args, ok = b.parse(sh, f, args); !ok {
			return sh.usage(b.name)
		}
	}
	depth := sh.flagDepth
	sh.flagDepth++
	status := b.run(sh, f, args)
	sh.flagDepth = depth
	return status
}

func (b *builtin) help() string {
	return command.Manual{Usage: b.usage, Summary: b.summary}.Help(b.name)
}

func (b *builtin) parse(sh *Shell, f *flags, args []string) (operands []string, ok bool) {
	for len(args) > 0 && len(args[0]) > 1 && (args[0][0] == '-' || args[0][0] == '+' && strings.HasPrefix(b.options, "+")) {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		}
		for i := 1; i < len(word); i++ {
			letter := word[i]
			at := strings.IndexByte(b.options, letter)
			switch {
			case at < 0 || letter < 'A':
				sh.notice(b.name + ": " + word[:1] + word[i:i+1] + ": invalid option")
				return nil, false
			case word[0] == '+':
				f.plus |= letterBit(letter)
				continue
			}
			if f.minus |= letterBit(letter); !strings.HasPrefix(b.options[at+1:], ":") {
				continue
			}
			value := word[i+1:]
			if value == "" {
				if len(args) == 0 {
					sh.complain("%s: -%c: option requires an argument", b.name, letter)
					return nil, false
				}
				value, args = args[0], args[1:]
			}
			f.values = append(f.values, flagValue{letter, value})
			break
		}
	}
	return args, true
}

func (sh *Shell) usage(name string) int {
	sh.stderr().PutLine(name + ": usage: " + name + " " + builtinNamed(name).usage)
	return 2
}

func succeed(*Shell, *flags, []string) int { return 0 }
func fail(*Shell, *flags, []string) int    { return 1 }
