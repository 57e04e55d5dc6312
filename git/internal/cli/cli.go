// Package cli is git's command line: one function for each subcommand, listed in subcommands.go. Start with [Run].
package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/remote"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

// git is one subcommand at work. Outside a repository, Repo has only its session and settings.
type git struct {
	*repo.Repo
	arguments
	name    string
	out     *command.Writer
	network *remote.Network
}

// Run runs the git command line in c.Args. With no network, only repositories in the sandbox can be remotes.
func Run(c *command.Call, network *remote.Network) error {
	session := repo.NewSession(c)
	defer session.Close()
	g := &git{Repo: &repo.Repo{Session: session}, out: c.Stdout, network: network}
	var failure *fail.Failure
	c.Files.Exempt(func() { failure = fail.Catch(func() { g.start(c.Args) }) })
	switch {
	case failure == nil:
		return nil
	case failure.Loud:
		c.Notice(failure.Text)
	case failure.Text != "":
		c.Stderr.PutLine(failure.Text)
	}
	return command.Exit(failure.Status)
}

func (g *git) start(args []string) {
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG_COUNT", "GIT_EXTERNAL_DIFF"} {
		if g.Call.Getenv(name) != "" {
			fail.Refuse("the variable "+name, "")
		}
	}
	args = g.globalOptions(args)
	if len(args) == 0 {
		g.out.PutString(overview())
		fail.With(1, "")
	}
	if found := g.Find(); found != nil {
		g.Repo = found
	} else {
		g.Config = g.ReadConfig()
	}
	if alias := g.Config.Get("alias." + args[0]); find(args[0]) == nil && alias != "" {
		if script, ok := strings.CutPrefix(alias, "!"); ok {
			fail.With(g.shell(script+pick(len(args) > 1, ` "$@"`, ""), args[1:]...), "")
		}
		args = append(splitAlias(args[0], alias), args[1:]...)
	}
	sub := find(args[0])
	if sub == nil {
		fail.Refuse("the subcommand '"+args[0]+"'", "one that git --help lists")
	}
	if len(args) == 2 && (args[1] == "--help" || args[1] == "-h") {
		g.out.PutString(sub.help())
		return
	}
	if sub.needs >= repository && g.Dir == "" {
		fail.Fatal("not a git repository (or any of the parent directories): .git")
	}
	if sub.needs == workTree && g.Root == "" {
		fail.Fatal("this operation must be run in a work tree")
	}
	if sub.reads { // it may stop when its reader has gone
		defer g.out.Persist(g.out.Persist(false))
	}
	g.requireKnownSettings(sub.name)
	g.invoke(args...)
}

// splitAlias divides an alias into words, by its quotes and backslashes.
func splitAlias(name, alias string) (words []string) {
	var word []byte
	var quote byte
	for i := 0; i < len(alias); i++ {
		switch c := alias[i]; {
		case quote == 0 && strings.IndexByte(blanks, c) >= 0:
			if i > 0 && strings.IndexByte(blanks, alias[i-1]) < 0 || word != nil {
				words, word = append(words, string(word)), nil
			}
		case c == quote || quote == 0 && (c == '\'' || c == '"'):
			quote ^= c
		case c == '\\' && quote != '\'' && i+1 < len(alias):
			i++
			word = append(word, alias[i])
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		fail.Fatal("bad alias.%s string: unclosed quote", name)
	}
	return append(words, string(word))
}

// invoke runs a subcommand in the same repository.
func (g *git) invoke(args ...string) {
	sub, inner := find(args[0]), *g
	inner.name, inner.arguments = sub.name, sub.parse(args[1:])
	sub.run(&inner)
}

func (g *git) globalOptions(args []string) []string {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		switch option := args[0]; option {
		case "--no-pager", "-P", "-p", "--paginate", "--no-optional-locks", "--no-replace-objects":
		case "--version", "-v":
			return []string{"version"}
		case "--help", "-h":
			return []string{"help"}
		case "-C", "-c":
			if args = args[1:]; len(args) == 0 {
				fail.With(129, "error: option %s needs a value", option)
			}
			if key, value, assigned := strings.Cut(args[0], "="); option == "-c" {
				g.Overrides = append(g.Overrides, repo.Setting{Key: repo.CanonicalKey(key), Value: value, Bare: !assigned})
			} else if err := g.Files.Chdir(cmp.Or(args[0], ".")); err != nil {
				fail.Fatal("cannot change to '%s': %v", args[0], err)
			}
		default:
			name, _, _ := strings.Cut(option, "=")
			fail.Refuse("the option "+name, "")
		}
	}
	return args
}

// lackedSettings would change what the subcommands after each do, unless they are false.
const lackedSettings = `include.path *
core.worktree *
core.sparsecheckout add checkout switch reset merge rebase pull cherry-pick revert stash
core.attributesfile add status diff checkout switch commit
core.commentchar commit merge rebase
commit.gpgsign commit merge rebase cherry-pick revert pull
commit.cleanup commit
tag.gpgsign tag
merge.log merge pull
merge.renormalize merge pull rebase
merge.autostash merge pull
rebase.updaterefs rebase pull
rebase.rebasemerges rebase pull
rerere.enabled merge rebase cherry-pick pull
diff.external diff
diff.mnemonicprefix diff
diff.relative diff
diff.orderfile diff show log
diff.interhunkcontext diff show log
diff.suppressblankempty diff show log
grep.patterntype grep log
grep.extendedregexp grep log
branch.autosetuprebase branch checkout switch clone
log.follow log
log.showsignature log show
status.showstash status
blame.ignorerevsfile blame
apply.whitespace apply
apply.ignorewhitespace apply
`

func (g *git) requireKnownSettings(subcommand string) {
	for line := range strings.Lines(lackedSettings) {
		key, where, _ := strings.Cut(line, " ")
		setting, ok := g.Config.Lookup(key)
		if ok && setting.Value != "false" && subcommand != "config" && (where == "*\n" || slices.Contains(strings.Fields(where), subcommand)) {
			fail.Refuse("the setting "+key, "git -c "+key+"=false to go on without it")
		}
	}
}

// say prints a line on stdout, unless the subcommand is to be quiet.
func (g *git) say(format string, args ...any) {
	if !g.quiet {
		g.out.Printf(format+"\n", args...)
	}
}

// tell is say for stderr.
func (g *git) tell(format string, args ...any) {
	if !g.quiet {
		g.warn(format, args...)
	}
}

func (g *git) warn(format string, args ...any) { g.Call.Stderr.Printf(format+"\n", args...) }

// quote spells a path as git prints it.
func (g *git) quote(path string) string {
	odd := func(c byte) bool {
		return c < ' ' || c == '"' || c == '\\' || c == 0x7f || c > 0x7f && g.Config.Bool("core.quotepath", true)
	}
	if g.nul || !slices.ContainsFunc([]byte(path), odd) {
		return path
	}
	quoted := []byte{'"'}
	for _, c := range []byte(path) {
		if i := strings.IndexByte("\a\b\t\n\v\f\r\"\\", c); i >= 0 {
			quoted = append(quoted, '\\', `abtnvfr"\`[i])
		} else if odd(c) {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// shown is a path from the top of the work tree as it is printed from the working directory.
func (g *git) shown(path string) string { return g.quote(g.Relative(path)) }

// record prints text that ends in a newline or, with -z, a NUL.
func (g *git) record(text string) {
	g.out.PutString(text)
	g.out.PutString(pick(g.nul, "\x00", "\n"))
}

// input returns the content of a file operand, where "-" is stdin.
func (g *git) input(name string) []byte {
	in, err := g.Call.Open(name)
	if err != nil {
		fail.Fatal("could not read '%s': %v", name, err)
	}
	defer g.Call.Close(in)
	data := in.All(g.M)
	repo.Check(in.Err(), "read", name)
	return data
}

// shell runs a script at the top of the work tree, and returns its status.
func (g *git) shell(script string, args ...string) int {
	invocation := g.Call.Invocation(append([]string{"sh", "-c", script, "sh"}, args...)...)
	invocation.Dir = cmp.Or(strings.TrimSuffix(g.Root, "/"), g.Dir)
	defer g.Reload()
	return g.Call.Shell.Run(invocation)
}

// skipHooks says which of some hooks git would have run.
func (g *git) skipHooks(names ...string) {
	dir := g.Path("hooks")
	if custom := g.Config.Get("core.hookspath"); custom != "" {
		dir = pick(strings.HasPrefix(custom, "/"), custom, g.Root+custom)
	}
	for _, name := range names {
		if info, err := g.Files.Stat(dir + "/" + name); err == nil && info.Mode&0o100 != 0 {
			g.Call.Notice("git: the " + name + " hook was not run: hooks are not supported")
		}
	}
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func plural(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, pick(n == 1, "", "s")) }
