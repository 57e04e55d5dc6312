package edit

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/printf"
)

// The kinds of line and of group, in the order of mergeKinds.
const (
	unchangedKind = iota
	oldKind
	newKind
	changedKind
)

var mergeKinds = [...]string{"unchanged", "old", "new", "changed"}

// mergeFormats are the formats that have been given for each kind of line and group.
type mergeFormats struct {
	lines  [3]*string
	groups [4]*string
}

func mergeOptionList() []command.Option[diffOptions] {
	option := func(spelling, help string, set func(f *mergeFormats, v string)) command.Option[diffOptions] {
		return command.Value(spelling, help, func(o *diffOptions, v string) error {
			o.setFormat(mergedFormat)
			if set(&o.merge, v); strings.Contains(v, "%(") {
				return command.Unsupported("%( in a format", "")
			}
			return nil
		})
	}
	options := []command.Option[diffOptions]{
		option("-D --ifdef=NAME", "print one file with #ifdef NAME", func(f *mergeFormats, v string) {
			name := strings.ReplaceAll(v, "%", "%%")
			end := "#endif /* " + name + " */\n"
			f.groups = [...]*string{
				new("%="), new("#ifndef " + name + "\n%<#endif /* ! " + name + " */\n"), new("#ifdef " + name + "\n%>" + end),
				new("#ifndef " + name + "\n%<#else /* " + name + " */\n%>" + end),
			}
		}),
		option("--line-format=FORMAT", "print every line so: %L, %l, %dn", func(f *mergeFormats, v string) { f.lines = [...]*string{&v, &v, &v} }),
	}
	for kind, name := range mergeKinds {
		if kind != changedKind {
			options = append(options, option("--"+name+"-line-format=FORMAT", "print "+name+" lines so",
				func(f *mergeFormats, v string) { f.lines[kind] = &v }))
		}
		options = append(options, option("--"+name+"-group-format=FORMAT", "print groups of "+name+" lines so: %<, %>, %=",
			func(f *mergeFormats, v string) { f.groups[kind] = &v }))
	}
	return options
}

func (d *differ) printMerged(p *diff.Printer, changes []diff.Change) {
	given := d.merge.groups
	groups := [...]string{
		*cmp.Or(given[unchangedKind], new("%=")),
		*cmp.Or(given[oldKind], given[changedKind], new("%<")),
		*cmp.Or(given[newKind], given[changedKind], new("%>")),
		"",
	}
	groups[changedKind] = *cmp.Or(given[changedKind], new(groups[oldKind]+groups[newKind]))
	eachGroup(p.Pair, changes, func(g diff.Change, common bool) {
		kind := oldKind + strings.Index("dac", g.Letter())
		if common {
			kind = unchangedKind
		}
		numbers := [...]int{
			g.Old.Start, g.Old.Start + 1, g.Old.End, g.Old.End + 1, g.Old.Len(),
			g.New.Start, g.New.Start + 1, g.New.End, g.New.End + 1, g.New.Len(),
		}
		d.expand(groups[kind], "eflmnEFLMN", numbers[:], func(verb byte) bool {
			switch verb {
			case '=':
				d.printMergedLines(unchangedKind, p.Old, g.Old)
			case '<':
				d.printMergedLines(oldKind, p.Old, g.Old)
			case '>':
				d.printMergedLines(newKind, p.New, g.New)
			default:
				return false
			}
			return true
		})
	})
}

func (d *differ) printMergedLines(kind int, lines [][]byte, span diff.Span) {
	format := *cmp.Or(d.merge.lines[kind], new("%l\n"))
	for i := span.Start; i < span.End; i++ {
		d.expand(format, "n", []int{i + 1}, func(verb byte) bool {
			switch verb {
			case 'L':
				d.c.Stdout.Put(lines[i])
			case 'l':
				d.c.Stdout.Put(command.Chomp(lines[i], '\n'))
			}
			return verb|0x20 == 'l'
		})
	}
}

// expand prints a format in which each of the letters stands for a number, and special prints its own verbs.
func (d *differ) expand(format, letters string, numbers []int, special func(verb byte) bool) {
	out := d.c.Stdout
	for d.c.Step(4); format != ""; d.c.Step(8) {
		text, rest, found := strings.Cut(format, "%")
		if out.PutString(text); !found {
			return
		}
		directive, length := printf.Parse(rest)
		quoted, after, closed := strings.Cut(strings.TrimPrefix(rest, "c'"), "'")
		code, err := strconv.ParseUint(strings.TrimPrefix(quoted, `\`), 8, 8)
		switch {
		case rest != "" && special(rest[0]):
			format = rest[1:]
		case strings.HasPrefix(rest, "c'") && closed && len(quoted) == 1:
			out.PutString(quoted)
			format = after
		case strings.HasPrefix(rest, `c'\`) && closed && err == nil:
			out.PutByte(byte(code))
			format = after
		case strings.IndexByte("doxX", directive.Verb) >= 0 && length < len(rest) && strings.IndexByte(letters, rest[length]) >= 0:
			mark := d.c.Held()
			out.Put(directive.AppendInt(&d.c.Meter, nil, int64(numbers[strings.IndexByte(letters, rest[length])])))
			d.c.ReleaseTo(mark)
			format = rest[length+1:]
		default:
			out.PutByte('%')
			format = strings.TrimPrefix(rest, "%")
		}
	}
}
