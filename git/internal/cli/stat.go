package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/units"
)

func itoa(n int) string { return strconv.Itoa(n) }

// fileStat counts a change in lines or, for a binary file, in bytes.
type fileStat struct {
	name             string
	added, deleted   int
	binary, unmerged bool
}

// pairName spells a rename with what both paths share outside braces.
func (d *differ) pairName(c repo.Change) string {
	a, b := d.path(c.Old), d.path(c.New)
	if a == b {
		return d.quote(a)
	}
	if d.quote(a) != a || d.quote(b) != b {
		return d.quote(a) + " => " + d.quote(b)
	}
	prefix, suffix := 0, 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		prefix = pick(a[i] == '/', i+1, prefix)
	}
	for n := 1; n <= min(len(a), len(b))-max(prefix-1, 0) && a[len(a)-n] == b[len(b)-n]; n++ {
		suffix = pick(a[len(a)-n] == '/', n, suffix)
	}
	middle := a[prefix:max(len(a)-suffix, prefix)] + " => " + b[prefix:max(len(b)-suffix, prefix)]
	if prefix+suffix == 0 {
		return middle
	}
	return a[:prefix] + "{" + middle + "}" + a[len(a)-suffix:]
}

func (d *differ) measure(c repo.Change) (s fileStat) {
	defer d.M.ReleaseTo(d.M.Held())
	if s.name, s.unmerged = d.pairName(c), c.Status == 'U'; s.unmerged {
		return s
	}
	compared := d.compareSides(c)
	if s.binary = compared.binary; s.binary && c.Old.ID != c.New.ID {
		s.added, s.deleted = compared.newSize, compared.oldSize
	}
	for hunk := range compared.Hunks(d.context) {
		for _, change := range hunk.Changes {
			s.added, s.deleted = s.added+change.New.Len(), s.deleted+change.Old.Len()
		}
	}
	return s
}

func (d *differ) printStats(changes []repo.Change) {
	var stats []fileStat
	for _, c := range changes {
		s := d.measure(c)
		if c.Status == 'M' && c.Old.Mode == c.New.Mode && s.added+s.deleted == 0 && !s.binary {
			continue
		}
		if d.nul && c.Status == 'R' {
			s.name = "\x00" + c.Old.Path + "\x00" + c.New.Path
		}
		stats = append(stats, s)
	}
	d.printCounted(stats)
}

func (d *differ) printCounted(stats []fileStat) {
	var files, added, deleted int
	for _, s := range stats {
		if d.numstat {
			d.record(pick(s.binary, "-\t-", itoa(s.added)+"\t"+itoa(s.deleted)) + "\t" + s.name)
		}
		if files += pick(s.unmerged, 0, 1); !s.binary {
			added, deleted = added+s.added, deleted+s.deleted
		}
	}
	if d.stat {
		d.printBars(stats[:min(len(stats), d.statCount)])
		d.out.PutString(pick(len(stats) > d.statCount, " ...\n", ""))
	}
	total := " " + plural(files, "file") + " changed"
	if files > 0 && (added > 0 || deleted == 0) {
		total += ", " + plural(added, "insertion") + "(+)"
	}
	if files > 0 && (deleted > 0 || added == 0) {
		total += ", " + plural(deleted, "deletion") + "(-)"
	}
	for _, wanted := range []bool{d.stat, d.shortstat} {
		if wanted && len(stats) > 0 {
			d.out.PutLine(total)
		}
	}
}

// layout shares the width between the names, the counts and the bars.
func layout(stats []fileStat, width, nameWidth int) (names, digits, bars, most int) {
	binary := 0
	for _, s := range stats {
		switch names = max(names, units.Width(s.name)); {
		case s.unmerged:
			binary = max(binary, 8)
		case s.binary:
			binary, digits = max(binary, 14+len(itoa(s.added))+len(itoa(s.deleted))), 3
		default:
			most = max(most, s.added+s.deleted)
		}
	}
	names, digits, bars = min(names, nameWidth), max(digits, len(itoa(most))), max(most, binary-4)
	if width = max(width, 22+digits); names+digits+6+bars > width {
		if share := width*3/8 - digits - 6; bars > share {
			bars = max(share, 6)
		}
		if names = min(names, width-digits-6-bars); names < width-digits-6-bars {
			bars = width - digits - 6 - names
		}
	}
	return names, digits, bars, most
}

func (d *differ) printBars(stats []fileStat) {
	names, digits, bars, most := layout(stats, d.width, d.nameWidth)
	scale := func(n int) int { return pick(n == 0, 0, 1+n*(bars-1)/most) }
	for _, s := range stats {
		name := s.name
		if units.Width(name) > names {
			for name != "" && units.Width(name) > names-3 {
				_, size := utf8.DecodeRuneInString(name)
				name = name[size:]
			}
			name = "..." + name[max(strings.IndexByte(name, '/'), 0):]
		}
		d.out.PutString(" " + name + strings.Repeat(" ", max(names-units.Width(name), 0)) + " | ")
		switch added, deleted := s.added, s.deleted; {
		case s.unmerged:
			d.out.PutLine("Unmerged")
		case s.binary:
			d.out.Printf("%*s%s\n", digits, "Bin", pick(added+deleted == 0, "", fmt.Sprintf(" %d -> %d bytes", deleted, added)))
		default:
			if bars <= most && most > 0 {
				total := max(scale(added+deleted), min(added, 1)+min(deleted, 1))
				if added < deleted {
					added = scale(added)
				} else {
					added = total - scale(deleted)
				}
				deleted = total - added
			}
			d.out.Printf("%*d%s%s%s\n", digits, s.added+s.deleted, pick(added+deleted > 0, " ", ""), strings.Repeat("+", added), strings.Repeat("-", deleted))
		}
	}
}
