package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
)

// arguments are a subcommand's, parsed. An option is asked for by any of its names.
type arguments struct {
	given []given
	// args are the operands before any "--", and paths those after it.
	args, paths []string
	negated     []string // what follows --not
	dashes      bool
	quiet, nul  bool
}

type given struct {
	names []string
	value string
}

// negation stands for --not among the operands, where its place matters.
const negation = "\x00"

func (s *subcommand) parse(args []string) (a arguments) {
	if at := slices.Index(args, "--"); at >= 0 {
		args, a.paths, a.dashes = args[:at], args[at+1:], true
	}
	if at := slices.Index(args, "--not"); at >= 0 && strings.Contains(s.options, "--not") {
		args, a.negated = slices.Concat(args[:at], []string{negation}, args[at+1:]), args[at+1:]
	}
	if at := slices.Index(args, "--pretty"); at >= 0 && strings.Contains(s.options, "--pretty") { // unlike an empty value
		args = slices.Concat(args[:at], []string{"--pretty=medium"}, args[at+1:])
	}
	if strings.HasPrefix(s.options, refOptions) {
		args = attachFilters(args)
	}
	if s.raw || !slices.ContainsFunc(args, func(arg string) bool { return len(arg) > 1 && arg[0] == '-' }) {
		a.args = args
		return a
	}
	var options []command.Option[arguments]
	for spelling := range strings.SplitSeq(s.options+", "+s.inert, ",") {
		options = append(options, command.Text(strings.TrimSpace(spelling), "", func(a *arguments, value string) {
			names, _, _ := strings.Cut(spelling, "=")
			a.given = append(a.given, given{strings.Fields(strings.TrimSuffix(names, "[")), value})
		}))
	}
	var err error
	if a.args, err = command.Parse(args, &a, options, command.Exact, ""); err != nil {
		if before, name, _ := strings.Cut(err.Error(), "'"); strings.HasPrefix(before, "invalid") || strings.HasPrefix(before, "unrecognized") {
			name, _, _ = strings.Cut(strings.TrimSuffix(name, "'"), "=")
			fail.Refuse(s.name+" "+pick(len(name) == 1, "-", "")+name, "an option that git "+s.name+" -h lists")
		}
		fail.With(129, "error: %v", err)
	}
	if color := a.value("--color"); a.has("--color") && color != "never" && color != "auto" {
		fail.Refuse(s.name+" --color", "")
	}
	a.quiet, a.nul = a.has("--quiet"), a.has("-z")
	return a
}

// last returns whichever of some options was given last, or nothing.
func (a *arguments) last(names ...string) string {
	for _, option := range slices.Backward(a.given) {
		for _, name := range names {
			if slices.Contains(option.names, name) {
				return name
			}
		}
	}
	return ""
}

// has reports whether any of some options was given.
func (a *arguments) has(names ...string) bool { return a.last(names...) != "" }

// enabled reads a pair of options, --NAME and --no-NAME.
func (a *arguments) enabled(name string, otherwise bool) bool {
	if last := a.last(name, "--no"+name[1:]); last != "" {
		return last == name
	}
	return otherwise
}

func (a *arguments) values(name string) (values []string) {
	for _, option := range a.given {
		if slices.Contains(option.names, name) {
			values = append(values, option.value)
		}
	}
	return values
}

func (a *arguments) value(name string) string {
	if values := a.values(name); values != nil {
		return values[len(values)-1]
	}
	return ""
}

func (a *arguments) number(name string, otherwise int) int {
	if a.value(name) == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(a.value(name), 10, 32)
	if err != nil {
		fail.With(129, "error: option `%s' expects a numerical value", strings.TrimLeft(name, "-"))
	}
	return int(n)
}

// operands are all of them, on both sides of any "--".
func (a *arguments) operands() []string { return slices.Concat(a.args, a.paths) }

// arg returns an operand, or a default.
func (a *arguments) arg(i int, otherwise string) string {
	if operands := a.operands(); i < len(operands) {
		return operands[i]
	}
	return otherwise
}

// expect checks the number of operands.
func (g *git) expect(least, most int) {
	if n := len(g.operands()); n < least || n > most {
		fail.With(129, "%s", strings.TrimSpace(find(g.name).help()))
	}
}

const many = 1 << 30

func unknownRevision(name string) {
	fail.Fatal("ambiguous argument '%s': unknown revision or path not in the working tree.\n"+
		"Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'", name)
}

// commit resolves a revision, or ends with a complaint that has %s for it.
func (g *git) commit(name, complaint string) object.ID {
	id, ok := g.ResolveAs(name, object.KindCommit)
	if !ok {
		fail.Fatal(complaint, name)
	}
	return id
}

const notAnObject = "Not a valid object name %s"

func (g *git) treeNamed(name string) object.ID {
	id, ok := g.ResolveAs(name, object.KindTree)
	if !ok {
		fail.Fatal(notAnObject, name)
	}
	return id
}

// revision is one end of what the operands select.
type revision struct {
	name     string
	id       object.ID
	excluded bool
	// left marks the first side of A...B, and base one of their merge bases.
	left, base bool
}

// parseRange reads a revision, or a range of them. It returns nil for anything else.
func (g *git) parseRange(arg string) []revision {
	if from, to, ok := strings.Cut(arg, ".."); ok {
		to, symmetric := strings.CutPrefix(to, ".")
		a, okA := g.Resolve(pick(from == "", "HEAD", from))
		b, okB := g.Resolve(pick(to == "", "HEAD", to))
		if okA && okB && arg != ".." {
			revisions := []revision{{name: from, id: a, excluded: !symmetric, left: symmetric}, {name: to, id: b}}
			if symmetric {
				for _, base := range g.MergeBases(g.Peel(a), g.Peel(b)) {
					revisions = append(revisions, revision{id: base, excluded: true, base: true})
				}
			}
			return revisions
		}
	}
	name, excluded := strings.CutPrefix(arg, "^")
	name, alone := strings.CutSuffix(name, "^!")
	name, parents := strings.CutSuffix(name, "^@")
	id, ok := g.Resolve(name)
	if !ok {
		return nil
	}
	revisions := []revision{{name: name, id: id, excluded: excluded}}[:pick(parents, 0, 1)]
	if alone || parents {
		for _, parent := range g.Commit(g.Peel(id)).Parents {
			revisions = append(revisions, revision{id: parent, excluded: excluded != alone})
		}
	}
	return revisions
}

// revisionsAndPaths divides the operands as git does when "--" may be missing.
func (g *git) revisionsAndPaths() (revisions []revision, paths []string) {
	negated := false
	for i, arg := range g.args {
		if arg == negation {
			negated = !negated
			continue
		}
		found := g.parseRange(arg)
		if found == nil && g.dashes {
			fail.Fatal("bad revision '%s'", arg)
		}
		if found == nil {
			for _, path := range g.args[i:] {
				g.requirePath(path)
			}
			return revisions, g.args[i:]
		}
		if !g.dashes && g.Root != "" && g.Exists(arg) {
			fail.Fatal("ambiguous argument '%s': both revision and filename\n"+
				"Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'", arg)
		}
		for _, r := range found {
			r.excluded = r.excluded != negated
			revisions = append(revisions, r)
		}
	}
	return revisions, g.paths
}

func (g *git) requirePath(arg string) {
	if g.Exists(arg) || strings.ContainsAny(arg, "*?[") || len(arg) > 1 && arg[0] == ':' && strings.Contains("!^/(", arg[1:2]) {
		return
	}
	if revision, path, ok := strings.Cut(arg, ":"); ok && revision != "" {
		if _, known := g.Resolve(revision); !known {
			fail.Fatal("invalid object name '%s'.", revision)
		}
		fail.Fatal("path '%s' %s in '%s'", path, pick(g.Exists(path), "exists on disk, but not", "does not exist"), revision)
	}
	unknownRevision(arg)
}
