package interp

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// meaning is one thing that a name could run.
type meaning struct {
	kind        string // as type -t prints it
	short, long string // as command -v and type print it
	function    *function
}

// meanings lists what a name stands for, in the order in which the shell would choose.
func (sh *Shell) meanings(name string, functions, onlyFiles bool) (all []meaning) {
	if !onlyFiles {
		if a, ok := sh.tables.aliases[name]; ok && sh.has(optExpandAliases) {
			all = append(all, meaning{kind: "alias", short: "alias " + name + "=" + sh.singleQuote(a.value), long: "aliased to `" + a.value + "'"})
		}
		if syntax.IsKeyword(name) {
			all = append(all, meaning{kind: "keyword", short: name, long: "a shell keyword"})
		}
		if f := sh.tables.functions[name]; f != nil && functions {
			all = append(all, meaning{kind: "function", short: name, long: "a function", function: f})
		}
		if b := builtinNamed(name); b != nil && b.place != programOnly {
			all = append(all, meaning{kind: "builtin", short: name, long: "a shell builtin"})
		}
	}
	if strings.Contains(name, "/") {
		if sh.resolvePath(name).kind != KindNotFound {
			all = append(all, meaning{kind: "file", short: name, long: name})
		}
		return all
	}
	if _, isProgram := sh.program(name); !isProgram && sh.run.Host.Capability(name) != nil {
		all = append(all, meaning{kind: "file", short: name, long: "a capability"})
	}
	for t := range sh.searchPath(name) {
		if t.kind != KindNotFound {
			all = append(all, meaning{kind: "file", short: t.location(), long: t.location()})
		}
	}
	return all
}

func (sh *Shell) explain(name string, m meaning) {
	if sh.stdout().PutLine(name + " is " + m.long); m.function != nil {
		sh.printFunction(m.function)
	}
}

func showType(sh *Shell, f *flags, names []string) (status int) {
	for _, name := range names {
		all := sh.meanings(name, !f.has('f'), f.has('P'))
		if len(all) == 0 {
			if status = 1; !f.has('t') && !f.has('p') && !f.has('P') {
				sh.complain("type: %s: not found", name)
			}
		} else if !f.has('a') {
			all = all[:1]
		}
		for _, m := range all {
			switch {
			case f.has('t'):
				sh.stdout().PutLine(m.kind)
			case !f.has('p') && !f.has('P'):
				sh.explain(name, m)
			case m.kind == "file":
				sh.stdout().PutLine(m.short)
			}
		}
	}
	return status
}

func runCommandBuiltin(sh *Shell, f *flags, args []string) int {
	if len(args) == 0 {
		return 0
	}
	if !f.has('v') && !f.has('V') {
		if _, standard := sh.program(args[0]); f.has('p') && standard {
			args = append([]string{"/usr/bin/" + args[0]}, args[1:]...)
		}
		return sh.dispatchNested(args, noFunctions)
	}
	status := 1
	for _, name := range args {
		switch all := sh.meanings(name, true, false); {
		case len(all) == 0:
			if f.has('V') {
				sh.complain("command: %s: not found", name)
			}
			continue
		case f.has('V'):
			sh.explain(name, all[0])
		default:
			sh.stdout().PutLine(all[0].short)
		}
		status = 0
	}
	return status
}

func which(sh *Shell, f *flags, names []string) int {
	status := statusOf(len(names) > 0)
	for _, name := range names {
		all := sh.meanings(name, false, true)
		if len(all) == 0 {
			status = 1
		}
		for i := 0; i < len(all) && (i == 0 || f.has('a')) && !f.has('s'); i++ {
			sh.stdout().PutLine(all[i].short)
		}
	}
	return status
}

func hash(sh *Shell, f *flags, names []string) (status int) {
	if f.has('r') {
		clear(sh.editTables(0).hashed)
	} else if len(names) == 0 {
		if len(sh.tables.hashed) == 0 {
			sh.stdout().PutLine("hash: hash table empty")
		} else if !f.has('l') {
			sh.stdout().PutLine("hits\tcommand")
		}
		for _, name := range sortedKeys(sh, sh.tables.hashed) {
			if f.has('l') {
				sh.stdout().PutLine("builtin hash -p " + sh.tables.hashed[name] + " " + name)
			} else {
				sh.stdout().PutLine("   0\t" + sh.tables.hashed[name])
			}
		}
	}
	for _, name := range names {
		location, known := sh.tables.hashed[name]
		switch all := sh.meanings(name, true, false); {
		case f.has('p'):
			sh.editTables(len(name) + len(f.value('p'))).hashed[strings.Clone(name)] = strings.Clone(f.value('p'))
		case len(all) == 0 || !known && (f.has('d') || f.has('t')):
			status = sh.complain("hash: %s: not found", name)
		case f.has('d'):
			delete(sh.editTables(0).hashed, name)
		case f.has('t'):
			sh.stdout().PutLine(location)
		case all[0].kind == "file" && !known && all[0].short != name:
			sh.editTables(len(name) + len(all[0].short)).hashed[strings.Clone(name)] = all[0].short
		}
	}
	return status
}

func builtinNames(wanted func(Builtin) bool) (names []string) {
	for _, b := range Builtins() {
		if wanted(b) {
			names = append(names, b.Name)
		}
	}
	return names
}

func (sh *Shell) commandNames() []string {
	names := append(builtinNames(func(Builtin) bool { return true }), sh.run.Host.CommandNames()...)
	slices.Sort(names)
	return slices.Compact(names)
}

func help(sh *Shell, _ *flags, names []string) (status int) {
	out := sh.stdout()
	if len(names) == 0 {
		out.PutLine("This is Bash in a sandbox. `help NAME` or `NAME --help` shows how to use a command.\n")
		for _, name := range sh.commandNames() {
			if c := sh.run.Host.Command(name); c != nil {
				out.Printf("%-12s%s\n", name, c.Manual().Summary)
			} else {
				out.Printf("%-12s%s\n", name, builtinNamed(name).summary)
			}
		}
	}
	for _, name := range names {
		if b := builtinNamed(name); b != nil && b.summary != "" {
			out.PutString(b.help())
		} else if c := sh.run.Host.Command(name); c != nil {
			out.PutString(c.Manual().Help(name))
		} else {
			status = sh.complain("help: no help topics match `%s'.  Try `help'.", name)
		}
	}
	return status
}

var compgenActions = map[byte]string{'a': "alias", 'b': "builtin", 'c': "command", 'd': "directory", 'e': "export", 'f': "file", 'k': "keyword", 'v': "variable"}

func compgen(sh *Shell, f *flags, args []string) int {
	prefix := strings.Join(args[:min(len(args), 1)], "")
	var actions, words []string
	for _, letter := range []byte("abcdefkv") {
		if f.has(letter) {
			actions = append(actions, compgenActions[letter])
		}
	}
	for _, option := range f.values {
		if option.letter == 'A' {
			actions = append(actions, option.value)
		}
	}
	for _, action := range actions {
		found, ok := sh.completions(action, prefix)
		if !ok {
			return sh.refuse("compgen", "-A "+action, "")
		}
		words = append(words, found...)
	}
	start := len(sh.words)
	if w, err := syntax.ParseWord(&sh.meter, f.value('W'), syntax.AsQuoted, sh.line); err == nil {
		options := sh.options
		sh.options |= optNoglob
		sh.splitFields(sh.expandText(w))
		sh.options, words = options, append(words, sh.words[start:]...)
	}
	if words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) }); f.has('G') {
		words = append(words, sh.glob(f.value('G'))...)
	}
	if filter, keep := strings.CutPrefix(f.value('X'), "!"); f.has('X') {
		pattern := sh.compile(filter, sh.globOptions(""))
		words = slices.DeleteFunc(words, func(word string) bool { return pattern.Match(&sh.meter, word) != keep })
	}
	for _, word := range words {
		sh.stdout().PutLine(f.value('P') + word + f.value('S'))
	}
	return statusOf(len(words) > 0)
}

func (sh *Shell) completions(action, prefix string) (words []string, ok bool) {
	switch action {
	case "alias":
		words = sortedKeys(sh, sh.tables.aliases)
	case "function":
		words = sortedKeys(sh, sh.tables.functions)
	case "builtin":
		words = builtinNames(func(b Builtin) bool { return builtinNamed(b.Name).place != programOnly })
	case "command":
		words = slices.Concat(sortedKeys(sh, sh.tables.aliases), sortedKeys(sh, sh.tables.functions), sh.commandNames())
	case "keyword":
		words = strings.Fields("if then else elif fi case esac for select while until do done in function time { } ! [[ ]] coproc")
	case "variable":
		words = sh.namesWithPrefix(prefix)
	case "export", "arrayvar":
		for _, v := range sh.vars.All([...]vars.Attributes{vars.Exported, vars.Indexed | vars.Associative}[statusOf(action == "export")]) {
			if v.IsSet() {
				words = append(words, v.Name.Text)
			}
		}
	case "file", "directory":
		options := sh.options
		sh.options |= optDotglob
		words = sh.glob(string(glob.AppendQuoted(nil, prefix)) + "*/"[:1+statusOf(action == "file")])
		sh.options, words = options, sh.mapEach(words, func(path string) string { return strings.TrimSuffix(path, "/") })
	default:
		return nil, false
	}
	return words, true
}
