package interp

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/vars"
)

// option is a set of the options of set and shopt.
type option uint64

const (
	optAllexport option = 1 << iota
	optBraceexpand
	optErrexit
	optErrtrace
	optFunctrace
	optHashall
	optMonitor
	optNoclobber
	optNoexec
	optNoglob
	optNotify
	optNounset
	optPhysical
	optPipefail
	optXtrace
	optVerbose
	optEmacs
	optVi

	optDotglob
	optExpandAliases
	optExtglob
	optFailglob
	optGlobskipdots
	optGlobstar
	optInheritErrexit
	optLastpipe
	optNocaseglob
	optNocasematch
	optNullglob
	optPatsubReplacement
	optShiftVerbose
	optSourcepath
	optXpgEcho
	optCheckwinsize
	optHistappend

	// optInline marks a script that was given with -c.
	optInline

	setOptions     = optDotglob - 1
	defaultOptions = optBraceexpand | optHashall | optGlobskipdots | optPatsubReplacement | optSourcepath | optCheckwinsize
)

func (sh *Shell) has(o option) bool { return sh.options&o != 0 }

// namedOption is an option as set or shopt knows it. One without a bit cannot be changed from its fixed state.
type namedOption struct {
	name   string
	bit    option
	letter byte
	fixed  bool
}

func (o *namedOption) isOn(sh *Shell) bool { return o.fixed || sh.has(o.bit) }

var setOptionTable = [...]namedOption{
	{name: "allexport", bit: optAllexport, letter: 'a'}, {name: "braceexpand", bit: optBraceexpand, letter: 'B'},
	{name: "emacs", bit: optEmacs}, {name: "errexit", bit: optErrexit, letter: 'e'}, {name: "errtrace", bit: optErrtrace, letter: 'E'},
	{name: "functrace", bit: optFunctrace, letter: 'T'}, {name: "hashall", bit: optHashall, letter: 'h'}, {name: "histexpand", letter: 'H'},
	{name: "history"}, {name: "ignoreeof"}, {name: "interactive-comments", fixed: true}, {name: "keyword", letter: 'k'},
	{name: "monitor", bit: optMonitor, letter: 'm'}, {name: "noclobber", bit: optNoclobber, letter: 'C'},
	{name: "noexec", bit: optNoexec, letter: 'n'}, {name: "noglob", bit: optNoglob, letter: 'f'}, {name: "nolog"},
	{name: "notify", bit: optNotify, letter: 'b'}, {name: "nounset", bit: optNounset, letter: 'u'}, {name: "onecmd", letter: 't'},
	{name: "physical", bit: optPhysical, letter: 'P'}, {name: "pipefail", bit: optPipefail}, {name: "posix"},
	{name: "privileged", letter: 'p'}, {name: "verbose", bit: optVerbose, letter: 'v'}, {name: "vi", bit: optVi}, {name: "xtrace", bit: optXtrace, letter: 'x'},
}

var shoptTable = [...]namedOption{
	{name: "autocd"}, {name: "assoc_expand_once"}, {name: "cdable_vars"}, {name: "cdspell"}, {name: "checkhash"}, {name: "checkjobs"},
	{name: "checkwinsize", bit: optCheckwinsize}, {name: "cmdhist", fixed: true}, {name: "compat31"}, {name: "compat32"}, {name: "compat40"},
	{name: "compat41"}, {name: "compat42"}, {name: "compat43"}, {name: "compat44"}, {name: "complete_fullquote", fixed: true},
	{name: "direxpand"}, {name: "dirspell"}, {name: "dotglob", bit: optDotglob}, {name: "execfail"},
	{name: "expand_aliases", bit: optExpandAliases}, {name: "extdebug"}, {name: "extglob", bit: optExtglob}, {name: "extquote", fixed: true},
	{name: "failglob", bit: optFailglob}, {name: "force_fignore", fixed: true}, {name: "globasciiranges", fixed: true},
	{name: "globskipdots", bit: optGlobskipdots}, {name: "globstar", bit: optGlobstar}, {name: "gnu_errfmt"},
	{name: "histappend", bit: optHistappend}, {name: "histreedit"}, {name: "histverify"}, {name: "hostcomplete", fixed: true},
	{name: "huponexit"}, {name: "inherit_errexit", bit: optInheritErrexit}, {name: "interactive_comments", fixed: true},
	{name: "lastpipe", bit: optLastpipe}, {name: "lithist"}, {name: "localvar_inherit"}, {name: "localvar_unset"}, {name: "login_shell"},
	{name: "mailwarn"}, {name: "no_empty_cmd_completion"}, {name: "nocaseglob", bit: optNocaseglob}, {name: "nocasematch", bit: optNocasematch},
	{name: "noexpand_translation"}, {name: "nullglob", bit: optNullglob}, {name: "patsub_replacement", bit: optPatsubReplacement},
	{name: "progcomp", fixed: true}, {name: "progcomp_alias"}, {name: "promptvars", fixed: true}, {name: "restricted_shell"},
	{name: "shift_verbose", bit: optShiftVerbose}, {name: "sourcepath", bit: optSourcepath}, {name: "varredir_close"}, {name: "xpg_echo", bit: optXpgEcho},
}

func findOption(table []namedOption, name string) *namedOption {
	if i := slices.IndexFunc(table, func(o namedOption) bool { return o.name == name }); i >= 0 {
		return &table[i]
	}
	return nil
}

func optionWithLetter(letter byte) *namedOption {
	if i := slices.IndexFunc(setOptionTable[:], func(o namedOption) bool { return o.letter == letter }); i >= 0 {
		return &setOptionTable[i]
	}
	return nil
}

// turn sets or clears an option, and returns the status of the command that asked.
func (sh *Shell) turn(command string, o *namedOption, on bool) int {
	switch {
	case o.bit == 0 && on != o.fixed:
		return sh.refuse(command, "changing the option "+o.name, "")
	case on:
		if sh.options |= o.bit; o.bit == optErrexit && sh.conditions == sh.lenientNegations {
			sh.conditions, sh.lenientNegations = 0, 0
		}
	default:
		sh.options &^= o.bit
	}
	return 0
}

// optionLetters is $-.
func (sh *Shell) optionLetters() string {
	var letters []byte
	for _, letter := range []byte("abefhmnuvxBCEPT") {
		if optionWithLetter(letter).isOn(sh) {
			letters = append(letters, letter)
		}
	}
	if sh.has(optInline) {
		letters = append(letters, 'c')
	}
	return string(letters)
}

func (sh *Shell) enabledOptions(table []namedOption) string {
	var names []string
	for i := range table {
		if table[i].isOn(sh) {
			names = append(names, table[i].name)
		}
	}
	return strings.Join(names, ":")
}

// printOption shows an option's state or, given the words that turn it on and off, the command that restores it.
func (sh *Shell) printOption(o *namedOption, commands [2]string) {
	state := statusOf(o.isOn(sh))
	if commands[0] != "" {
		sh.stdout().PutLine(commands[state] + " " + o.name)
	} else {
		sh.stdout().Printf("%-15s\t%s\n", o.name, [...]string{"on", "off"}[state])
	}
}

var setCommands = [2]string{"set -o", "set +o"}

// setOptionWord applies one argument of set or bash, such as -euo, and returns the arguments that it leaves. Other
// takes a letter that is not an option of set.
func (sh *Shell) setOptionWord(command string, args []string, other func(letter byte) bool) (rest []string, status int) {
	word, args := args[0], args[1:]
	for _, letter := range []byte(word[1:]) {
		o := optionWithLetter(letter)
		switch {
		case letter == 'o' && (len(args) == 0 || args[0] == "" || args[0][0] == '-' || args[0][0] == '+'):
			for i := range setOptionTable {
				sh.printOption(&setOptionTable[i], [2][2]string{{}, setCommands}[statusOf(word[0] == '-')])
			}
			continue
		case letter == 'o' || letter == 'O' && other != nil && len(args) > 0:
			if o = findOption(setOptionTable[:], args[0]); letter == 'O' {
				o = findOption(shoptTable[:], args[0])
			}
			if o == nil {
				sh.complain("%s: %s: invalid option name", command, args[0])
				return nil, 2
			}
			args = args[1:]
		case o != nil:
		case other != nil && other(letter):
			continue
		default:
			sh.notice(command + ": " + word[:1] + string(letter) + ": invalid option")
			return nil, sh.usage(command)
		}
		if status := sh.turn(command, o, word[0] == '-'); status != 0 {
			return nil, status
		}
	}
	return args, 0
}

func set(sh *Shell, _ *flags, args []string) (status int) {
	if len(args) == 0 {
		sh.listVariables()
		return 0
	}
	for len(args) > 0 && args[0] != "" && (args[0][0] == '-' || args[0][0] == '+') && status == 0 {
		if args[0] == "--" {
			sh.setParams(args[1:])
			return 0
		}
		if args[0] == "-" {
			sh.options, args = sh.options&^(optXtrace|optVerbose), args[1:]
			break
		}
		args, status = sh.setOptionWord("set", args, nil)
	}
	if len(args) > 0 {
		sh.setParams(args)
	}
	if sh.has(optNoexec) {
		sh.flow = exiting
	}
	return status
}

func (sh *Shell) listVariables() {
	for _, v := range sh.vars.All(0) {
		if v.Is(vars.Computed) {
			v = sh.compute(v)
		}
		if v.IsSet() {
			sh.stdout().PutLine(v.Name.Text + "=" + sh.literal(v, func(text string) string {
				if text != "" && (hasSpecial(text) || sh.needsEscapes(text)) {
					return sh.quote(text)
				}
				return text
			}))
		}
	}
	sh.listFunctions(nil, func(*function) bool { return true }, false)
}

func shopt(sh *Shell, f *flags, names []string) (status int) {
	if f.has('s') && f.has('u') {
		return sh.complain("shopt: cannot set and unset shell options simultaneously")
	}
	table, commands, invalid := shoptTable[:], [2]string{"shopt -s", "shopt -u"}, "invalid shell option name"
	if f.has('o') {
		table, commands, invalid = setOptionTable[:], setCommands, "invalid option name"
	}
	if !f.has('p') {
		commands = [2]string{}
	}
	for i := 0; i < len(table) && len(names) == 0 && !f.has('q'); i++ {
		if on := table[i].isOn(sh); on && !f.has('u') || !on && !f.has('s') {
			sh.printOption(&table[i], commands)
		}
	}
	for _, name := range names {
		switch o := findOption(table, name); {
		case o == nil:
			status = sh.complain("shopt: %s: %s", name, invalid)
		case f.has('s') || f.has('u'):
			status = max(status, sh.turn("shopt", o, f.has('s')))
		default:
			if status = max(status, statusOf(o.isOn(sh))); !f.has('q') {
				sh.printOption(o, commands)
			}
		}
	}
	return status
}
