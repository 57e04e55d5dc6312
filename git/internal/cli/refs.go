package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/glob"
)

const refOptions = "--contains[=COMMIT], --no-contains[=COMMIT], --merged[=COMMIT], --no-merged[=COMMIT], --points-at[=OBJECT], --sort=KEY, --format=FORMAT"

// refFilters take the next argument as their value, if there is one.
var refFilters = []string{"--contains", "--no-contains", "--merged", "--no-merged", "--points-at"}

func attachFilters(args []string) (attached []string) {
	for _, arg := range args {
		if last := len(attached) - 1; last >= 0 && slices.Contains(refFilters, attached[last]) && !strings.HasPrefix(arg, "-") {
			attached[last] += "=" + arg
		} else {
			attached = append(attached, arg)
		}
	}
	return attached
}

func (g *git) matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		defer g.M.ReleaseTo(g.M.Held())
		g.M.ReserveEach(len(pattern), glob.SizeFactor)
		return glob.Compile(pattern, 0).Match(g.M, name)
	})
}

// selectRefs filters and sorts a listing as the options and patterns say.
func (g *git) selectRefs(refs []repo.Ref, defaultOrder string) []repo.Ref {
	for _, filter := range refFilters {
		if !g.has(filter) {
			continue
		}
		target := g.commit(cmp.Or(g.value(filter), "HEAD"), "malformed object name %s")
		refs = slices.DeleteFunc(refs, func(ref repo.Ref) bool {
			id, ok := g.PeelTo(ref.ID, object.KindCommit)
			if !ok || filter == "--points-at" {
				return id != target
			}
			merged := strings.HasSuffix(filter, "merged")
			return g.IsAncestor(pick(merged, id, target), pick(merged, target, id)) == strings.HasPrefix(filter, "--no-")
		})
	}
	if patterns := g.operands(); len(patterns) > 0 {
		refs = slices.DeleteFunc(refs, func(ref repo.Ref) bool {
			if g.name != "for-each-ref" {
				return !g.matchesAny(patterns, repo.ShortRef(ref.Name))
			}
			return !slices.ContainsFunc(patterns, func(p string) bool {
				return strings.HasPrefix(ref.Name+"/", strings.TrimSuffix(p, "/")+"/") || glob.CompilePath(p, 0).Match(g.M, ref.Name)
			})
		})
	}
	for _, key := range pick(g.has("--sort"), g.values("--sort"), strings.Fields(defaultOrder)) {
		key, descending := strings.CutPrefix(key, "-")
		name := strings.TrimPrefix(strings.TrimPrefix(key, "version:"), "v:")
		numeric, keys := name != key || strings.HasSuffix(name, "date"), make(map[string]string)
		for _, ref := range refs {
			if keys[ref.Name] = g.field(ref, name+pick(strings.HasSuffix(name, "date"), ":unix", "")); numeric {
				keys[ref.Name] = padNumbers(keys[ref.Name])
			}
		}
		slices.SortStableFunc(refs, func(a, b repo.Ref) int {
			g.M.Step(16)
			return strings.Compare(keys[a.Name], keys[b.Name]) * pick(descending, -1, 1)
		})
	}
	return refs
}

// padNumbers puts its length before each run of digits, so that numbers sort by value.
func padNumbers(text string) (padded string) {
	for text != "" {
		digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
		padded += pick(digits > 0, "0"+string(rune(digits)), "") + text[:max(digits, 1)]
		text = text[max(digits, 1):]
	}
	return padded
}

// printFormatted prints the refs if there is a --format.
func (g *git) printFormatted(refs []repo.Ref) bool {
	format := g.value("--format")
	if format == "" && g.name == "for-each-ref" {
		format = "%(objectname) %(objecttype)%09%(refname)"
	}
	for _, ref := range pick(format == "", nil, refs) {
		for rest, more := format, true; more; {
			var literal string
			literal, rest, more = strings.Cut(rest, "%")
			g.out.PutString(literal)
			if atom, after, closed := strings.Cut(rest, ")"); closed && rest[0] == '(' {
				g.out.PutString(g.field(ref, atom[1:]))
				rest = after
			} else if b, err := strconv.ParseUint(rest[:min(len(rest), 2)], 16, 8); err == nil && len(rest) >= 2 {
				g.out.PutByte(byte(b))
				rest = rest[2:]
			} else if more {
				g.out.PutByte('%')
				rest = strings.TrimPrefix(rest, "%")
			}
		}
		g.out.PutByte('\n')
	}
	return format != ""
}

// field is the value of a %(atom) for a ref.
func (g *git) field(ref repo.Ref, atom string) string {
	g.M.Step(64)
	name, modifier, _ := strings.Cut(atom, ":")
	if inner, ok := strings.CutPrefix(atom, "*"); ok {
		if g.Kind(ref.ID) != object.KindTag {
			return ""
		}
		return g.field(repo.Ref{Name: ref.Name, ID: g.Tag(ref.ID).Target}, inner)
	}
	branch := strings.TrimPrefix(ref.Name, repo.Heads)
	switch {
	case atom == "upstream:track":
		return enclose("[", g.tracking(branch).brief(), "]")
	case atom == "upstream:track,nobracket":
		return g.tracking(branch).brief()
	case name == "refname" || name == "upstream" || name == "symref":
		full := pick(name == "refname", ref.Name, pick(name == "symref", ref.Target, g.Upstream(branch)))
		if n, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(modifier, "l"), "strip=")); err == nil && n >= 0 {
			parts := strings.Split(full, "/")
			return strings.Join(parts[min(n, len(parts)):], "/")
		} else if modifier == "" || modifier == "short" {
			return pick(modifier == "", full, repo.ShortRef(full))
		}
	case atom == "objectname" || atom == "objectname:short":
		return pick(modifier == "", ref.ID.String(), g.Short(ref.ID))
	case atom == "objecttype":
		return g.Kind(ref.ID).String()
	case atom == "tag":
		if g.Kind(ref.ID) != object.KindTag {
			return ""
		}
		return g.Tag(ref.ID).Name
	case atom == "HEAD":
		return pick(ref.Name == repo.Heads+g.Branch(), "*", " ")
	case name == "color":
		return ""
	}
	return g.objectField(ref.ID, atom)
}

func (g *git) objectField(id object.ID, atom string) string {
	message, people := "", make(map[string]object.Signature)
	switch g.Kind(id) {
	case object.KindCommit:
		c := g.Commit(id)
		message, people["author"], people["committer"], people["creator"] = c.Message, c.Author, c.Committer, c.Committer
	case object.KindTag:
		t := g.Tag(id)
		message, people["tagger"], people["creator"] = t.Message, t.Tagger, t.Tagger
	}
	switch subject, body := object.SplitMessage(message); atom {
	case "contents":
		return message
	case "subject", "contents:subject":
		return subject
	case "body", "contents:body":
		return body
	}
	for _, role := range []string{"author", "committer", "tagger", "creator"} {
		who, known := people[role]
		switch part, ok := strings.CutPrefix(atom, role); {
		case ok && (part == "name" || part == "email"):
			return pick(part == "name", who.Name, enclose("<", who.Email, ">"))
		case ok && strings.HasPrefix(part+":", "date:"):
			return pick(known, g.date(who, strings.TrimPrefix(part[4:], ":")), "")
		}
	}
	fail.Refuse("the field %("+atom+")", "")
	return ""
}

func (g *git) forEachRef() {
	refs := g.selectRefs(g.Refs("refs/"), "")
	g.printFormatted(refs[:min(max(g.number("--count", many), 0), len(refs))])
}

func (g *git) showRef() {
	found := false
	for _, ref := range g.Refs("refs/") {
		kind := !g.has("--heads", "--tags") || g.has("--heads") && strings.HasPrefix(ref.Name, repo.Heads) || g.has("--tags") && strings.HasPrefix(ref.Name, repo.Tags)
		if kind && (len(g.args) == 0 || slices.ContainsFunc(g.args, func(p string) bool { return p == ref.Name || !g.has("--verify") && strings.HasSuffix(ref.Name, "/"+p) })) {
			found = true
			if g.say("%s%s", ref.ID, pick(g.has("--hash"), "", " "+ref.Name)); g.has("--dereference") && g.Peel(ref.ID) != ref.ID {
				g.say("%s %s^{}", g.Peel(ref.ID), ref.Name)
			}
		}
	}
	if !found && g.has("--verify") && !g.quiet {
		fail.Fatal("'%s' - not a valid ref", g.arg(0, ""))
	} else if !found {
		fail.With(1, "")
	}
}

func (g *git) symbolicRef() {
	g.expect(1, 2)
	name, target := g.arg(0, ""), g.arg(1, "")
	if target != "" {
		if !repo.ValidRef(name) || !repo.ValidRef(target) || !strings.HasPrefix(target, "refs/") {
			fail.Fatal("Refusing to point %s outside of refs/", name)
		}
		g.SetSymbolic(name, target)
		return
	}
	if target, _ = g.Follow(name); target == name && g.quiet {
		fail.With(1, "")
	} else if target == name {
		fail.Fatal("ref %s is not a symbolic ref", name)
	}
	g.out.PutLine(pick(g.has("--short"), repo.ShortRef(target), target))
}

func (g *git) updateRef() {
	if g.has("-d") {
		g.expect(1, 1)
		name, _ := g.Follow(g.arg(0, ""))
		g.DeleteRef(name)
		return
	}
	g.expect(2, 3)
	id, ok := g.Resolve(g.arg(1, ""))
	if !ok || !g.HasObject(id) {
		fail.Fatal("%s: not a valid SHA1", g.arg(1, ""))
	}
	if old, _ := g.Resolve(g.arg(2, "")); len(g.args) == 3 && old != g.Ref(g.args[0]) {
		fail.Fatal("update_ref failed for ref '%[1]s': cannot lock ref '%[1]s': is at %s but expected %s", g.args[0], g.Ref(g.args[0]), old)
	}
	g.UpdateRef(g.arg(0, ""), id, g.value("-m"))
}

func (g *git) mergeBase() {
	g.expect(2, pick(g.has("--is-ancestor"), 2, many))
	var ids []object.ID
	for _, name := range g.args {
		ids = append(ids, g.commit(name, notAnObject))
	}
	bases := g.MergeBases(ids[0], ids[1:]...)
	if bases == nil || g.has("--is-ancestor") && bases[0] != ids[0] {
		fail.With(1, "")
	}
	for _, id := range bases[:pick(g.has("--all"), len(bases), pick(g.has("--is-ancestor"), 0, 1))] {
		g.out.PutLine(id.String())
	}
}

// revParse answers its arguments in order.
func (g *git) revParse() {
	var verify, quiet, abbreviated bool
	var revisions []string
	spell := func(r revision) string { return r.id.String() }
	for _, arg := range g.args {
		option, value, _ := strings.Cut(arg, "=")
		switch option {
		case "--verify", "-q", "--quiet":
			verify, quiet = verify || option == "--verify", quiet || option != "--verify"
		case "--short":
			digits, _ := strconv.Atoi(value)
			verify, spell = true, func(r revision) string { return g.Abbreviate(r.id, digits) }
		case "--abbrev-ref", "--symbolic-full-name":
			abbreviated = abbreviated || option == "--abbrev-ref"
			spell = func(r revision) string {
				full, _ := g.Follow(g.FullRef(g.Interpret(r.name)))
				return pick(abbreviated, repo.ShortRef(full), full)
			}
		default:
			if strings.HasPrefix(arg, "-") {
				g.out.PutLine(g.repositoryFact(option))
			} else if revisions = append(revisions, arg); !verify {
				g.printRevision(arg, spell)
			}
		}
	}
	if id, ok := g.Resolve(strings.Join(revisions, " ")); verify && ok {
		g.out.PutLine(spell(revision{name: revisions[0], id: id}))
	} else if verify {
		fail.With(pick(quiet, 1, 128), "%s", pick(quiet, "", "fatal: Needed a single revision"))
	}
}

func (g *git) printRevision(arg string, spell func(revision) string) {
	found := g.parseRange(arg)
	if found == nil {
		g.out.PutLine(arg)
		g.requirePath(arg)
	} else if strings.Contains(arg, "..") && len(found) > 1 {
		found[0], found[1] = found[1], found[0]
	}
	for _, r := range found {
		g.out.PutString(enclose(pick(r.excluded, "^", ""), spell(r), "\n"))
	}
}

func (g *git) repositoryFact(option string) string {
	switch option {
	case "--show-toplevel":
		if g.Root == "" {
			fail.Fatal("this operation must be run in a work tree")
		}
		return cmp.Or(strings.TrimSuffix(g.Root, "/"), "/")
	case "--git-dir":
		return pick(g.Dir == g.Files.Dir, ".", pick(g.Dir == g.Files.Dir+"/.git", ".git", g.Dir))
	case "--absolute-git-dir":
		return g.Dir
	case "--git-common-dir":
		return pick(g.Dir == g.Root+".git", g.Relative(".git"), g.Dir)
	case "--show-prefix":
		return g.Prefix
	case "--show-cdup":
		return strings.Repeat("../", strings.Count(g.Prefix, "/"))
	case "--is-inside-work-tree":
		return strconv.FormatBool(g.Root != "")
	case "--is-inside-git-dir":
		return strconv.FormatBool(g.Root == "")
	case "--is-bare-repository":
		return strconv.FormatBool(g.Config.Bool("core.bare", false))
	case "--is-shallow-repository":
		return strconv.FormatBool(len(g.Shallow()) > 0)
	}
	fail.Refuse("rev-parse "+option, "")
	return ""
}
