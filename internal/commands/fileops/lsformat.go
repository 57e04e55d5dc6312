package fileops

import (
	"cmp"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/units"
	"github.com/whelk-sh/whelk/vfs"
)

// lsFormat is how ls prints its entries.
type lsFormat struct {
	lineEnd
	layout, marks, quoting     string
	inodes, blocks, maskOdd    bool
	noOwner, noGroup, numeric  bool
	scale                      units.Scale
	width                      int64
	oldTime, recentTime, stamp string

	zone *time.Location
	now  time.Time
}

func lsFormats() []command.Option[lsOptions] {
	layout := func(word string) func(*lsOptions) { return func(o *lsOptions) { o.layout = word } }
	marks := func(word string) func(*lsOptions) { return func(o *lsOptions) { o.marks = word } }
	quoting := func(word string) func(*lsOptions) { return func(o *lsOptions) { o.quoting = word } }
	return []command.Option[lsOptions]{
		command.Flag("-l", "show mode, links, owner, size and time", layout("long")),
		command.Flag("-g", "-l without the owner", func(o *lsOptions) { o.layout, o.noOwner = "long", true }),
		command.Flag("-o", "-l without the group", func(o *lsOptions) { o.layout, o.noGroup = "long", true }),
		command.Flag("-n --numeric-uid-gid", "-l with numeric ids", func(o *lsOptions) { o.layout, o.numeric = "long", true }),
		command.Flag("-G --no-group", "leave the group out of -l", func(o *lsOptions) { o.noGroup = true }),
		command.Flag("-1", "one name on each line", func(o *lsOptions) {
			if o.layout != "long" {
				o.layout = ""
			}
		}),
		command.Flag("-C", "names down columns", layout("vertical")),
		command.Flag("-x", "names across columns", layout("across")),
		command.Flag("-m", "names between commas", layout("commas")),
		command.Value("--format=WORD", "long, single-column, vertical, across or commas", func(o *lsOptions, v string) (err error) {
			v = strings.NewReplacer("verbose", "long", "horizontal", "across").Replace(v)
			o.layout, err = command.Choose("--format", v, "long", "commas", "across", "vertical", "single-column")
			return err
		}),
		command.Value("-w --width=COLUMNS", "the width for -C, -x and -m; 0 is no limit", func(o *lsOptions, v string) error {
			width, ok := command.ParseCount(v)
			if o.width = cmp.Or(width, 1<<30); !ok {
				return fmt.Errorf("invalid line width: %s", command.Curly(v))
			}
			return nil
		}),
		command.Flag("--zero", "lines end in NUL", func(o *lsOptions) { o.zero = true }),
		command.Flag("-h --human-readable", "sizes such as 1.5K", func(o *lsOptions) { o.scale = units.Binary }),
		command.Flag("--si", "-h in powers of 1000", func(o *lsOptions) { o.scale = units.Decimal }),
		command.Value("--block-size=SIZE", "sizes in units of SIZE", func(o *lsOptions, v string) error { return o.scale.Set(v) }),
		command.NoEffect[lsOptions]("-k --kibibytes", "it is the default"),
		command.Flag("-s --size", "show sizes in blocks", func(o *lsOptions) { o.blocks = true }),
		command.Flag("-i --inode", "show inode numbers", func(o *lsOptions) { o.inodes = true }),
		command.Flag("-p", "put / after directories", marks("slash")),
		command.Flag("--file-type", "-p, and @ after links", marks("file-type")),
		command.Flag("-F --classify", "--file-type, and * after programs", marks("classify")),
		command.Value("--indicator-style=WORD", "none, slash, file-type or classify", func(o *lsOptions, v string) (err error) {
			o.marks, err = command.Choose("--indicator-style", v, "none", "slash", "file-type", "classify")
			return err
		}),
		command.Value("--time-style=STYLE", "full-iso, long-iso, iso, locale or +FORMAT", (*lsOptions).setTimeStyle),
		command.Flag("--full-time", "-l --time-style=full-iso", func(o *lsOptions) {
			o.layout, o.stamp, o.oldTime, o.recentTime = "long", "full-iso", fullTime, fullTime
		}),
		command.Flag("-N --literal", "print names as they are", quoting("literal")),
		command.Flag("-b --escape", "escape odd characters with backslashes", quoting("escape")),
		command.Flag("-Q --quote-name", "-b in double quotes", quoting("c")),
		command.Value("--quoting-style=WORD", "literal, shell-escape, shell-escape-always, c or escape", func(o *lsOptions, v string) (err error) {
			o.quoting, err = command.Choose("--quoting-style", v, "literal", "shell", "shell-always", "shell-escape", "shell-escape-always", "c", "escape")
			return err
		}),
		command.Flag("-q --hide-control-chars", "print ? for control characters", func(o *lsOptions) { o.maskOdd = true }),
		command.Flag("--show-control-chars", "print them as they are", func(o *lsOptions) { o.maskOdd = false }),
		command.Value("--color[=WHEN]", "never or auto, which is the same here", func(_ *lsOptions, v string) error {
			v, err := command.Choose("--color", cmp.Or(v, "always"), "always", "yes", "force", "never", "no", "none", "auto", "tty", "if-tty")
			if v == "always" || v == "yes" || v == "force" {
				return command.Unsupported("--color=always", "-F")
			}
			return err
		}),
	}
}

const fullTime = "%F %T.%N %z"

func (o *lsOptions) setTimeStyle(style string) error {
	if formats, ok := strings.CutPrefix(style, "+"); ok {
		old, recent, both := strings.Cut(formats, "\n")
		if o.stamp, o.oldTime, o.recentTime = style, old, old; both {
			o.recentTime = recent
		}
		return nil
	}
	style, err := command.Choose("time style", style, "full-iso", "long-iso", "iso", "locale")
	switch o.stamp = style; style {
	case "full-iso":
		o.oldTime, o.recentTime = fullTime, fullTime
	case "long-iso":
		o.oldTime, o.recentTime = "%F %R", "%F %R"
	case "iso":
		o.oldTime, o.recentTime = "%F ", "%m-%d %R"
	default:
		o.oldTime, o.recentTime = "%b %e  %Y", "%b %e %H:%M"
	}
	return err
}

func (o *lsOptions) start(c *command.Call) {
	if o.layout != "long" {
		return
	}
	if o.stamp == "" {
		c.Report(o.setTimeStyle(cmp.Or(c.Getenv("TIME_STYLE"), "locale")))
	}
	o.zone, o.now = localZone(c), c.Files.Now()
}

func (f *lsFormat) quote(name string) string {
	switch f.quoting {
	case "shell", "shell-escape":
		return command.QuoteIfNeeded(name)
	case "shell-always", "shell-escape-always":
		return command.Quote(name)
	case "c":
		return `"` + strings.ReplaceAll(escaped(name), `"`, `\"`) + `"`
	case "escape":
		return strings.ReplaceAll(escaped(name), " ", `\ `)
	}
	if !f.maskOdd {
		return name
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == unicode.ReplacementChar {
			return '?'
		}
		return r
	}, name)
}

// escaped spells backslashes and odd characters as C does.
func escaped(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(command.Curly(name), "‘"), "’")
}

// typeMark is what ls -F puts after a name.
func typeMark(mode fs.FileMode) string {
	if mode.IsRegular() && mode&0o111 != 0 {
		return "*"
	}
	return [...]string{"", "/", "@", "|", "="}[strings.IndexByte("dlps", filemode.TypeLetter(mode))+1]
}

func (f *lsFormat) mark(mode fs.FileMode) string {
	if f.marks == "classify" || f.marks == "file-type" && !mode.IsRegular() || f.marks == "slash" && mode.IsDir() {
		return typeMark(mode)
	}
	return ""
}

func (f *lsFormat) putTotal(c *command.Call, entries []vfs.Info) {
	if f.layout != "long" && !f.blocks {
		return
	}
	var total int64
	for i := range entries {
		total += allocated(&entries[i])
	}
	f.putLine(c, "total "+f.scale.Format(total, 1024))
}

// figures are an entry's inode, blocks, links and size, which are aligned on the right, or their widths.
type figures[T any] [4]T

func (f *lsFormat) figures(info *vfs.Info) (texts figures[string]) {
	if f.inodes {
		texts[0] = strconv.FormatUint(info.Inode, 10)
	}
	if f.blocks {
		texts[1] = f.scale.Format(allocated(info), 1024)
	}
	if f.layout == "long" {
		texts[2], texts[3] = strconv.Itoa(int(info.Links)), f.scale.Format(info.Size, 1)
	}
	return texts
}

func aligned(text string, width int) string {
	if text == "" {
		return ""
	}
	return strings.Repeat(" ", max(width-len(text), 0)) + text + " "
}

// put lists the entries of dir, or operands if dir is empty. Its columns also make room for those of others.
func (f *lsFormat) put(c *command.Call, dir string, entries, others []vfs.Info) {
	var widths figures[int]
	for _, group := range [...][]vfs.Info{entries, others} {
		for i := 0; i < len(group) && f.layout != "commas"; i++ {
			for column, text := range f.figures(&group[i]) {
				widths[column] = max(widths[column], len(text))
			}
		}
	}
	var cells []string
	for i := range entries {
		c.Step(16)
		info := &entries[i]
		texts := f.figures(info)
		line := aligned(texts[0], widths[0]) + aligned(texts[1], widths[1])
		switch f.layout {
		case "long":
			f.putLine(c, line+filemode.String(info.Mode)+" "+aligned(texts[2], widths[2])+f.owners()+
				aligned(texts[3], widths[3])+f.time(c, info.ModTime)+" "+f.longName(c, dir, info))
		case "", "single-column":
			f.putLine(c, line+f.quote(info.Name)+f.mark(info.Mode))
		default:
			c.Reserve(4*len(info.Name) + 96)
			cells = append(cells, line+f.quote(info.Name)+f.mark(info.Mode))
		}
	}
	if len(cells) > 0 {
		f.putCells(c, cells)
	}
}

func (f *lsFormat) owners() (columns string) {
	name := ownerName + " "
	if f.numeric {
		name = ownerID + " "
	}
	if !f.noOwner {
		columns = name
	}
	if !f.noGroup {
		columns += name
	}
	return columns
}

func (f *lsFormat) time(c *command.Call, t time.Time) string {
	const halfYear = 31556952 / 2 * time.Second
	format := f.oldTime
	if age := f.now.Sub(t); -time.Second < age && age < halfYear {
		format = f.recentTime
	}
	return datetime.Format(&c.Meter, format, t.In(f.zone))
}

func (f *lsFormat) longName(c *command.Call, dir string, info *vfs.Info) string {
	if !info.IsSymlink() {
		return f.quote(info.Name) + f.mark(info.Mode)
	}
	link := info.Name
	if dir != "" {
		link = vfs.Join(dir, link)
	}
	target, _ := c.Files.Readlink(link)
	text := f.quote(info.Name) + " -> " + f.quote(target)
	if f.marks == "classify" || f.marks == "file-type" {
		if target, err := c.Files.Stat(link); err == nil {
			text += f.mark(target.Mode)
		}
	}
	return text
}

func (f *lsFormat) putCells(c *command.Call, cells []string) {
	columns, _ := command.ParseCount(c.Getenv("COLUMNS"))
	width := int(min(cmp.Or(f.width, columns, 80), 1<<30))
	if f.layout == "commas" {
		putBetweenCommas(c, cells, width)
		return
	}
	g := grid{cells: cells, across: f.layout == "across"}
	g.columns = min(len(cells), max(width/3, 1))
	for !g.fits(c, width) && g.columns > 1 {
		g.columns--
	}
	g.put(c)
}

func putBetweenCommas(c *command.Call, cells []string, width int) {
	at := 0
	for i, cell := range cells {
		switch {
		case i == 0:
		case at+units.Width(cell)+2 < width:
			c.Stdout.PutString(", ")
			at += 2
		default:
			c.Stdout.PutString(",\n")
			at = 0
		}
		c.Stdout.PutString(cell)
		at += units.Width(cell)
	}
	c.Stdout.PutByte('\n')
}

type grid struct {
	cells         []string
	widths        []int
	columns, rows int
	across        bool
}

func (g *grid) cell(row, column int) (string, bool) {
	i := column*g.rows + row
	if g.across {
		i = row*g.columns + column
	}
	if column >= g.columns || i >= len(g.cells) {
		return "", false
	}
	return g.cells[i], true
}

func (g *grid) fits(c *command.Call, width int) bool {
	c.Step(8 * len(g.cells))
	g.rows, g.widths = (len(g.cells)+g.columns-1)/g.columns, g.widths[:0]
	for column := range g.columns {
		widest := 3
		for row := range g.rows {
			cell, _ := g.cell(row, column)
			widest = max(widest, units.Width(cell)+2*min(g.columns-1-column, 1))
		}
		g.widths, width = append(g.widths, widest), width-widest
	}
	return width > 0
}

func (g *grid) put(c *command.Call) {
	for row := range g.rows {
		at, start := 0, 0
		for column, width := range g.widths {
			cell, ok := g.cell(row, column)
			if !ok {
				break
			}
			for ; start/8 > (at+1)/8; at += 8 - at%8 {
				c.Stdout.PutByte('\t')
			}
			c.Stdout.Repeat(' ', start-at)
			c.Stdout.PutString(cell)
			at, start = start+units.Width(cell), start+width
		}
		c.Stdout.PutByte('\n')
	}
}
