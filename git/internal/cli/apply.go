package cli

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
)

// patched is a file as the patches so far leave it. Nothing is written until all of them apply.
type patched struct {
	path string
	mode object.Mode
	data []byte
	// stages are those of a conflict, with --3way.
	stages []repo.Staged
}

func (g *git) apply() {
	if action := g.value("--whitespace"); action != "" && action != "nowarn" && action != "warn" {
		fail.Refuse("apply --whitespace="+action, "")
	}
	if g.has("--3way") && g.has("--reject") {
		fail.With(128, "error: options '--reject' and '--3way' cannot be used together")
	}
	if g.Root == "" {
		if g.has("--index", "--cached", "--3way") {
			fail.With(128, "error: '%s' outside a repository", g.last("--index", "--cached", "--3way"))
		}
		g.Root, g.Dir = strings.TrimSuffix(g.Files.Dir, "/")+"/", g.Files.Dir+"/.git"
	}
	var patches []text.Patch
	for _, name := range pick(len(g.operands()) == 0, []string{"-"}, g.operands()) {
		patches = append(patches, text.ParsePatches(g.M, g.input(name), g.number("-p", 1), g.has("--recount"))...)
	}
	if patches == nil && !g.has("--allow-empty") {
		fail.With(128, `error: No valid patches in input (allow with "--allow-empty")`)
	}
	for i := range patches {
		p := &patches[i]
		for _, name := range []*string{&p.Old, &p.New} {
			if *name != "" {
				*name = path.Join(pick(p.Git, "", g.Prefix), g.value("--directory"), *name)
				repo.RequireSafe(*name)
			}
		}
	}
	patches = slices.DeleteFunc(patches, func(p text.Patch) bool { return !strings.HasPrefix(p.Name(), g.Prefix) })
	if g.has("--reverse") {
		slices.Reverse(patches)
		for i := range patches {
			patches[i].Reverse()
		}
	}
	if !g.has("--stat", "--numstat") || g.has("--check") {
		g.applyPatches(patches)
	}
	if g.has("--stat", "--numstat") {
		g.printPatchStats(patches)
	}
}

// patching is what some patches make of the files that they name.
type patching struct {
	files      []*patched
	rejections [][]int // of each patch, with --reject
	clean      bool
}

// patchFiles works in memory, on the versions that current gives. Each complaint starts with a newline.
func (g *git) patchFiles(patches []text.Patch, current func(name string) repo.Side) (result patching, complaints string) {
	files, verbose, clean := make(map[string]*patched), g.has("--verbose", "--reject"), true
	load := func(name string) *patched {
		if files[name] == nil {
			side := current(name)
			files[name] = &patched{path: name, mode: side.Mode, data: g.Content(side)}
			result.files = append(result.files, files[name])
		}
		return files[name]
	}
	rejections := make([][]int, len(patches))
	for i, p := range patches {
		if verbose {
			g.warn("Checking patch %s...", p.Name())
		}
		source, where := &patched{mode: object.Regular}, pick(g.has("--cached"), "index", "working directory")
		if p.Old != "" {
			source = load(p.Old)
		}
		data, stages, merged := g.applyThreeWay(&p, source)
		if !merged {
			data, rejections[i] = p.Apply(g.M, diff.Lines(g.M, source.data), g.has("--unidiff-zero"))
		}
		clean = clean && stages == nil && rejections[i] == nil
		switch {
		case source.mode == 0:
			complaints += "\nerror: " + p.Old + pick(g.has("--cached"), ": does not exist in index", ": No such file or directory")
		case p.New != "" && p.New != p.Old && load(p.New).mode != 0:
			complaints += "\nerror: " + p.New + ": already exists in " + where
		case rejections[i] != nil && (!g.has("--reject") || p.New == ""):
			complaints += "\nerror: patch failed: " + p.Old + ":" + itoa(p.Hunks[rejections[i][0]].OldStart) + "\nerror: " + p.Old + ": patch does not apply"
		case p.New == "" && len(data) > 0:
			complaints += "\nerror: removal patch leaves file contents\nerror: " + p.Old + ": patch does not apply"
		default:
			mode := pick(p.NewMode == 0, source.mode, p.NewMode)
			if !p.Copy {
				source.mode, source.data = 0, nil
			}
			if p.New != "" {
				*load(p.New) = patched{p.New, mode, data, stages}
			}
		}
	}
	return patching{result.files, rejections, clean}, complaints
}

func (g *git) applyPatches(patches []text.Patch) {
	result, complaints := g.patchFiles(patches, func(name string) repo.Side {
		side := g.Working(name)
		if staged := g.Index().File(name, 0); g.has("--cached") {
			side.File, side.OnDisk = staged, false
		} else if g.has("--index", "--3way") && side.File != staged {
			fail.Error("%s: does not match index", name)
		}
		return side
	})
	if complaints != "" && g.has("--reject") && len(patches) > 1 {
		fail.Refuse("apply --reject of several files, one of which cannot be patched at all ("+firstLine(complaints[1:])+"),", "")
	} else if complaints != "" {
		fail.With(1, "%s", complaints[1:])
	}
	if g.has("--check") {
		return
	}
	g.writePatched(result.files)
	for i, p := range pick(g.has("--verbose", "--reject"), patches, nil) {
		g.reportRejections(&p, result.rejections[i])
	}
	for _, f := range result.files {
		if f.stages != nil {
			g.tell("U %s", f.path)
		}
	}
	if !result.clean {
		fail.With(1, "")
	}
}

// applyThreeWay merges a patch's change to the version that it was made from, if that is asked for and at hand.
func (g *git) applyThreeWay(p *text.Patch, ours *patched) (data []byte, stages []repo.Staged, ok bool) {
	if !g.has("--3way") || p.Old == "" || p.New == "" || !ours.mode.IsRegular() || len(p.Hunks) == 0 {
		return nil, nil, false
	}
	id, known := g.Resolve(p.Base)
	if !known || !g.HasObject(id) || g.Kind(id) != object.KindBlob {
		g.warn("error: repository lacks the necessary blob to perform 3-way merge.\nFalling back to direct application...")
		return nil, nil, false
	}
	base := g.Blob(object.File{Mode: object.Regular, ID: id})
	theirs, rejected := p.Apply(g.M, diff.Lines(g.M, base), g.has("--unidiff-zero"))
	if rejected != nil {
		return nil, nil, false
	}
	data, clean := g.merger("", "ours", "theirs").Merge(g.M, base, ours.data, theirs)
	g.tell("Applied patch to '%s' %s.", p.New, pick(clean, "cleanly", "with conflicts"))
	for i, version := range pick(clean || g.has("--check"), nil, [][]byte{base, ours.data, theirs}) {
		stages = append(stages, repo.Staged{Path: p.New, Mode: ours.mode, ID: g.Write(object.KindBlob, version), Stage: uint8(i + 1)})
	}
	return data, stages, true
}

// reportRejections leaves the hunks that were not found in a file beside the patched one.
func (g *git) reportRejections(p *text.Patch, rejected []int) {
	if rejected == nil {
		g.warn("Applied patch %s cleanly.", p.Name())
		return
	}
	g.warn("Applying patch %s with %s...", p.Name(), plural(len(rejected), "reject"))
	left := []byte("diff a/" + p.New + " b/" + p.New + "\t(rejected hunks)\n")
	for i, h := range p.Hunks {
		if _, found := slices.BinarySearch(rejected, i); found {
			left = budget.Append(g.M, left, bytes.Join(h.Text, nil)...)
			g.warn("Rejected hunk #%d.", i+1)
		} else {
			g.warn("Hunk #%d applied cleanly.", i+1)
		}
	}
	g.WriteFile(p.New+".rej", object.Regular, left)
}

func (g *git) writePatched(files []*patched) {
	for _, f := range pick(g.has("--cached"), nil, files) {
		g.RequirePermitted(f.path, f.mode, func() []byte { return f.data })
	}
	var updates []repo.Staged
	slices.SortStableFunc(files, func(a, b *patched) int { return int(min(a.mode, 1)) - int(min(b.mode, 1)) })
	for _, f := range files {
		e := repo.Staged{Path: f.path}
		if f.mode != 0 && g.has("--index", "--cached", "--3way") {
			e.File = object.File{Mode: f.mode, ID: g.Write(object.KindBlob, f.data)}
		}
		switch updates = append(updates, pick(f.stages == nil, []repo.Staged{e}, f.stages)...); {
		case g.has("--cached"):
		case f.mode == 0:
			g.RemoveFile(f.path)
		default:
			g.WriteFile(f.path, f.mode, f.data)
		}
	}
	if g.has("--index", "--cached", "--3way") {
		g.Index().Update(updates)
		g.Index().Save()
	}
}

func (g *git) printPatchStats(patches []text.Patch) {
	var stats []fileStat
	names, most := 0, 1
	for _, p := range patches {
		s := fileStat{name: g.quote(p.Name())}
		for _, h := range p.Hunks {
			s.added, s.deleted = s.added+len(h.New)-h.Context, s.deleted+len(h.Old)-h.Context
		}
		stats, names, most = append(stats, s), min(max(names, len(s.name)), 50), max(most, s.added+s.deleted)
	}
	room := min(most, 70-names)
	for _, s := range pick(g.has("--stat"), stats, nil) {
		total, added := ((s.added+s.deleted)*room+most/2)/most, (s.added*room+most/2)/most
		if len(s.name) > names {
			tail := s.name[len(s.name)+3-names:]
			s.name = "..." + tail[max(strings.IndexByte(tail, '/'), 0):]
		}
		g.out.Printf(" %-*s |%5d %s%s\n", names, s.name, s.added+s.deleted, bytes.Repeat([]byte("+"), added), bytes.Repeat([]byte("-"), total-added))
	}
	d := g.plainDiffer()
	d.shortstat, d.numstat = g.has("--stat"), g.has("--numstat")
	d.printCounted(stats)
}
