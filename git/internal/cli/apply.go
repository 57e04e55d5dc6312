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
	"github.com/whelk-sh/whelk/internal/diff"
)

// patched is a file as the patches so far leave it. Nothing is written until all of them apply.
type patched struct {
	path string
	mode object.Mode
	data []byte
}

func (g *git) apply() {
	if action := g.value("--whitespace"); action != "" && action != "nowarn" && action != "warn" {
		fail.Refuse("apply --whitespace="+action, "")
	}
	if g.Root == "" {
		if g.has("--index", "--cached") {
			fail.With(128, "error: '%s' outside a repository", g.last("--index", "--cached"))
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

func (g *git) applyPatches(patches []text.Patch) {
	files, complaints := make(map[string]*patched), ""
	var order []*patched
	load := func(name string) *patched {
		if files[name] == nil {
			side := g.Working(name)
			if staged := g.Index().File(name, 0); g.has("--cached") {
				side.File, side.OnDisk = staged, false
			} else if g.has("--index") && side.File != staged {
				fail.Error("%s: does not match index", name)
			}
			files[name] = &patched{name, side.Mode, g.Content(side)}
			order = append(order, files[name])
		}
		return files[name]
	}
	for _, p := range patches {
		if g.has("--verbose") {
			g.warn("Checking patch %s...", p.Name())
		}
		source, where := &patched{mode: object.Regular}, pick(g.has("--cached"), "index", "working directory")
		if p.Old != "" {
			source = load(p.Old)
		}
		data, failedAt := p.Apply(g.M, diff.Lines(g.M, source.data), g.has("--unidiff-zero"))
		switch {
		case source.mode == 0:
			complaints += "\nerror: " + p.Old + pick(g.has("--cached"), ": does not exist in index", ": No such file or directory")
		case p.New != "" && p.New != p.Old && load(p.New).mode != 0:
			complaints += "\nerror: " + p.New + ": already exists in " + where
		case failedAt >= 0:
			complaints += "\nerror: patch failed: " + p.Old + ":" + itoa(failedAt) + "\nerror: " + p.Old + ": patch does not apply"
		case p.New == "" && len(data) > 0:
			complaints += "\nerror: removal patch leaves file contents\nerror: " + p.Old + ": patch does not apply"
		default:
			mode := pick(p.NewMode == 0, source.mode, p.NewMode)
			if !p.Copy {
				source.mode, source.data = 0, nil
			}
			if p.New != "" {
				load(p.New).mode, load(p.New).data = mode, data
			}
		}
	}
	if complaints != "" {
		fail.With(1, "%s", complaints[1:])
	}
	if !g.has("--check") {
		g.writePatched(order)
	}
	for _, p := range pick(g.has("--verbose") && !g.has("--check"), patches, nil) {
		g.warn("Applied patch %s cleanly.", p.Name())
	}
}

func (g *git) writePatched(files []*patched) {
	for _, f := range pick(g.has("--cached"), nil, files) {
		g.RequirePermitted(f.path, f.mode, func() []byte { return f.data })
	}
	var updates []repo.Staged
	slices.SortStableFunc(files, func(a, b *patched) int { return int(min(a.mode, 1)) - int(min(b.mode, 1)) })
	for _, f := range files {
		e := repo.Staged{Entry: object.Entry{Path: f.path}}
		if f.mode != 0 && g.has("--index", "--cached") {
			e.File = object.File{Mode: f.mode, ID: g.Write(object.KindBlob, f.data)}
		}
		switch updates = append(updates, e); {
		case g.has("--cached"):
		case f.mode == 0:
			g.RemoveFile(f.path)
		default:
			g.WriteFile(f.path, f.mode, f.data)
		}
	}
	if g.has("--index", "--cached") {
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
