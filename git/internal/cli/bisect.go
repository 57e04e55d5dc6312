package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
)

const bisectRefs = "refs/bisect/"

func (g *git) bisect() {
	g.expect(1, many)
	action, args := g.args[0], g.args[1:]
	if action != "start" && action != "reset" && !g.Has("BISECT_START") {
		fail.With(1, `You need to start by "git bisect start"`)
	}
	switch action {
	case "start":
		if len(g.paths) > 0 || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
			fail.Refuse("bisect start with options or paths", "")
		}
		start := cmp.Or(g.State("BISECT_START"), cmp.Or(g.Branch(), g.Head().String())+"\n")
		g.endBisection()
		g.SetState("BISECT_START", start)
		g.SetState("BISECT_TERMS", "bad\ngood\n")
		for i, name := range args {
			g.mark(pick(i == 0, "bad", "good"), name)
		}
		g.logBisection("git bisect start" + quoteWords(args))
		g.narrow()
	case "good", "bad":
		for _, name := range pick(len(args) == 0, []string{"HEAD"}, args) {
			g.judge(action, name)
		}
		g.narrow()
	case "run":
		g.bisectRun(g.operands()[1:])
	case "log":
		g.out.PutString(g.State("BISECT_LOG"))
	case "reset":
		if !g.Has("BISECT_START") {
			g.say("We are not bisecting.")
			return
		}
		g.invoke("checkout", g.arg(1, strings.TrimSpace(g.State("BISECT_START"))), "--")
		g.endBisection()
	default:
		fail.Refuse("bisect "+action, "")
	}
}

func (g *git) endBisection() {
	g.ClearState(bisectRefs, "BISECT_LOG", "BISECT_TERMS", "BISECT_START")
}

func (g *git) logBisection(line string) { g.SetState("BISECT_LOG", g.State("BISECT_LOG")+line+"\n") }

// quoteWords puts each word in single quotes, after a space.
func quoteWords(words []string) (text string) {
	for _, word := range words {
		text += " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(word) + "'"
	}
	return text
}

func (g *git) mark(verdict, name string) object.ID {
	id := g.commit(name, "'%s' does not appear to be a valid revision")
	g.UpdateRef(bisectRefs+verdict+pick(verdict == "bad", "", "-"+id.String()), id, "")
	g.logBisection("# " + verdict + ": [" + id.String() + "] " + g.Commit(id).Subject())
	return id
}

func (g *git) judge(verdict, name string) {
	g.logBisection("git bisect " + verdict + " " + g.mark(verdict, name).String())
}

func (g *git) bisectRun(script []string) {
	if len(script) == 0 || len(g.Refs(bisectRefs)) < 2 {
		fail.Error("bisect run needs a command, a good commit and a bad one")
	}
	for done := false; !done; done = g.narrow() {
		g.say("running %s", quoteWords(script))
		status := g.shell(`"$@"`, script...)
		if status == 125 {
			fail.Refuse("skipping a commit, with status 125,", "")
		} else if status > 125 {
			fail.Error("bisect run failed: exit code %d from '%s'", status, script[0])
		}
		g.judge(pick(status == 0, "good", "bad"), "HEAD")
	}
	g.out.PutString("bisect found first bad commit")
}

// narrow checks out the commit that best halves what is left, or names the first bad one and returns true.
func (g *git) narrow() bool {
	bad := g.Ref(bisectRefs + "bad")
	good := slices.DeleteFunc(g.Tips(bisectRefs), func(id object.ID) bool { return id == bad })
	if bad.IsZero() || len(good) == 0 {
		status := "status: waiting for " + pick(!bad.IsZero(), "good commit(s), bad commit known", pick(len(good) == 0, "both good and bad commits", "bad commit, "+plural(len(good), "good commit")+" known"))
		g.say("%s", status)
		g.logBisection("# " + status)
		return false
	}
	if slices.ContainsFunc(good, func(id object.ID) bool { return !g.IsAncestor(id, bad) }) {
		fail.Refuse("bisecting from a good commit that is not an ancestor of the bad one", "their merge base")
	}
	left := slices.Collect(g.History(repo.Walk{Include: []object.ID{bad}, Exclude: good, Order: repo.Topological}))
	if len(left) == 1 {
		g.say("%s is the first bad commit", bad)
		g.logBisection("# first bad commit: [" + bad.String() + "] " + g.Commit(bad).Subject())
		g.invoke("show", "--stat", "--summary", bad.String())
		return true
	}
	weights, best, balance := make(map[object.ID]int), bad, -1
	for _, c := range slices.Backward(left) {
		if len(c.Parents) == 1 {
			weights[c.ID] = weights[c.Parents[0]] + 1
		} else {
			weights[c.ID] = len(slices.Collect(g.History(repo.Walk{Include: []object.ID{c.ID}, Exclude: good})))
		}
		if even := min(weights[c.ID], len(left)-weights[c.ID]); even > balance || even == balance && len(left) == 3 {
			best, balance = c.ID, even
		}
	}
	steps := 0
	for 2<<steps <= len(left) {
		steps++
	}
	if 1<<steps >= 3*(len(left)-1<<steps) {
		steps--
	}
	g.say("Bisecting: %s left to test after this (roughly %s)", plural(len(left)-weights[best]-1, "revision"), plural(steps, "step"))
	g.invoke("checkout", "-q", best.String(), "--")
	g.say("[%s] %s", best, g.Commit(best).Subject())
	return false
}
