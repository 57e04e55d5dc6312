package fileops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/vfs"
)

type treeOptions struct {
	listing                         lsOptions // sorts, and formats times
	directoriesOnly, fullPath, flat bool
	marks, noReport, prune, sums    bool
	modes, owners, groups, times    bool
	sizes, human, fold, matchDirs   bool
	raw                             bool
	charset                         string
	depth, limit                    int64
	ignore, match                   []string

	ignored, matched   []treePattern
	lines              [3]string
	directories, files int
}

var tree = command.Define(command.Spec[treeOptions]{
	Name:    "tree",
	Usage:   "[OPTION]... [DIRECTORY]...",
	Summary: "Draw directories and what is in them.",
	Syntax:  command.Exact,
	Refused: "--acl --opt-toggle --selinux -l -R -o -q -Q -c -U -A -S -C -X -J -H -T --gitignore --gitfile --metafirst --info --infofile --si --timefmt --inodes " +
		"--device --filesfirst --nolinks --hintro --houtro --hyperlink --scheme --authority --fromfile --fromtabfile --fflinks --condense --compress",
	Options: treeOptionList,
	Run: func(c *command.Call, o *treeOptions) error {
		o.start(c)
		var used int64
		for _, name := range c.Args {
			used += o.putRoot(c, name)
		}
		if o.noReport {
			return nil
		}
		c.Stdout.PutByte('\n')
		if o.sums && o.human {
			c.Stdout.PutString(" " + o.size(used) + " used in ")
		} else if o.sums {
			c.Stdout.PutString(" " + o.size(used) + " bytes used in ")
		}
		if c.Stdout.PutString(counted(o.directories, "directory", "directories")); !o.directoriesOnly {
			c.Stdout.PutString(", " + counted(o.files, "file", "files"))
		}
		c.Stdout.PutByte('\n')
		return nil
	},
})

func treeOptionList() []command.Option[treeOptions] {
	return []command.Option[treeOptions]{
		command.Flag("-a", "include names that start with a dot", func(o *treeOptions) { o.listing.all = true }),
		command.Flag("-d", "list only directories", func(o *treeOptions) { o.directoriesOnly = true }),
		command.Value("-L=N", "go N levels down", func(o *treeOptions, v string) error {
			if o.depth, _ = command.ParseCount(v); o.depth == 0 {
				return errors.New("Invalid level, must be greater than 0.") //nolint:staticcheck,revive // tree's wording
			}
			return nil
		}),
		command.Text("-I=GLOBS", "leave out what matches; | separates", func(o *treeOptions, v string) { o.ignore = append(o.ignore, v) }),
		command.Text("-P=GLOBS", "list only the files that match", func(o *treeOptions, v string) { o.match = append(o.match, v) }),
		command.Flag("--matchdirs", "list all that is in a directory that -P matches", func(o *treeOptions) { o.matchDirs = true }),
		command.Flag("--ignore-case", "match in either case", func(o *treeOptions) { o.fold = true }),
		command.Flag("--prune", "leave out directories that show nothing", func(o *treeOptions) { o.prune = true }),
		command.Value("--filelimit=N", "do not open directories of more than N entries", func(o *treeOptions, v string) error {
			limit, ok := command.ParseCount(v)
			if o.limit = limit; !ok {
				return fmt.Errorf("invalid limit %s", command.Curly(v))
			}
			return nil
		}),
		command.Flag("-f", "print whole paths", func(o *treeOptions) { o.fullPath = true }),
		command.Flag("-i", "draw no lines", func(o *treeOptions) { o.flat = true }),
		command.Flag("-F", "put / after directories and * after programs", func(o *treeOptions) { o.marks = true }),
		command.Flag("-N", "do not escape odd characters", func(o *treeOptions) { o.raw = true }),
		command.Flag("-p", "show modes", func(o *treeOptions) { o.modes = true }),
		command.Flag("-u", "show owners", func(o *treeOptions) { o.owners = true }),
		command.Flag("-g", "show groups", func(o *treeOptions) { o.groups = true }),
		command.Flag("-s", "show sizes", func(o *treeOptions) { o.sizes = true }),
		command.Flag("-h", "show sizes such as 1.5K", func(o *treeOptions) { o.sizes, o.human = true, true }),
		command.Flag("--du", "a directory's size is that of all it shows", func(o *treeOptions) { o.sizes, o.sums = true, true }),
		command.Flag("-D", "show times", func(o *treeOptions) { o.times = true }),
		command.Flag("--dirsfirst", "put directories before files", func(o *treeOptions) { o.listing.directoriesFirst = true }),
		command.Flag("-r", "reverse the order", func(o *treeOptions) { o.listing.reverse = true }),
		command.Flag("-t", "sort by time, oldest first", func(o *treeOptions) { o.listing.order = "mtime" }),
		command.Flag("-v", "sort by the numbers within names", func(o *treeOptions) { o.listing.order = "version" }),
		command.Value("--sort=WORD", "name, version, size or mtime", func(o *treeOptions, v string) (err error) {
			o.listing.order, err = command.Choose("--sort", v, "name", "version", "size", "mtime")
			return err
		}),
		command.Flag("--noreport", "print no counts", func(o *treeOptions) { o.noReport = true }),
		command.Text("--charset=NAME", "draw in utf-8, or else in ASCII", func(o *treeOptions, v string) { o.charset = v }),
		command.NoEffect[treeOptions]("-n", "there is no colour"),
		command.NoEffect[treeOptions]("-x", "the sandbox is one device"),
	}
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func (o *treeOptions) compile(c *command.Call, lists []string) (patterns []treePattern) {
	var options glob.Options
	if o.fold {
		options = glob.Fold
	}
	for _, list := range lists {
		c.ReserveEach(len(list)+1, glob.SizeFactor)
		for pattern := range strings.SplitSeq(list, "|") {
			pattern, ofDirectory := strings.CutSuffix(pattern, "/")
			patterns = append(patterns, treePattern{glob.Compile(pattern, options), strings.Contains(pattern, "/"), ofDirectory})
		}
	}
	return patterns
}

func (o *treeOptions) start(c *command.Call) {
	if len(c.Args) == 0 {
		c.Args = []string{"."}
	}
	o.ignored, o.matched = o.compile(c, o.ignore), o.compile(c, o.match)
	if o.marks || o.modes || o.sizes || o.times || o.listing.order != "" {
		o.listing.layout = "long"
		o.listing.start(c)
	}
	switch {
	case o.flat:
	case o.charset == "" && c.UTF8() || command.IsUTF8Locale("."+o.charset):
		o.lines = [3]string{"├── ", "└── ", "│\u00a0\u00a0 "}
	default:
		o.lines = [3]string{"|-- ", "`-- ", "|   "}
	}
}

// treeNode is an entry. Its children are read when it is drawn, unless --prune or --du needs them sooner.
type treeNode struct {
	vfs.Info
	path, note  string
	children    []treeNode
	isDirectory bool // or a link to one
	read, whole bool // whole is set where -P has matched a directory
}

type treePattern struct {
	*glob.Pattern
	ofPath, ofDirectory bool
}

func (n *treeNode) matches(c *command.Call, patterns []treePattern) bool {
	return slices.ContainsFunc(patterns, func(p treePattern) bool {
		return (n.isDirectory || !p.ofDirectory) && (p.Match(&c.Meter, n.Name) || p.ofPath && p.MatchTail(&c.Meter, n.path))
	})
}

func (o *treeOptions) expand(c *command.Call, n *treeNode, depth int64) {
	if n.read || !n.IsDir() || depth == o.depth && depth > 0 {
		return
	}
	n.read = true
	entries, err := o.listing.read(c, n.path)
	if err != nil {
		n.note, c.Status = "  [error opening dir]", 2
	}
	c.ReserveEach(len(entries), 256+len(n.path))
	for _, info := range entries {
		child := treeNode{Info: info, path: vfs.Join(n.path, info.Name)}
		child.isDirectory = child.IsDir() || child.IsSymlink() && isDirectory(c, child.path)
		matched := n.whole || len(o.matched) == 0 || child.matches(c, o.matched)
		if child.matches(c, o.ignored) || !child.isDirectory && o.directoriesOnly || !child.IsDir() && !matched {
			continue
		}
		if child.whole = o.matchDirs && len(o.matched) > 0 && matched; o.prune || o.sums {
			o.expand(c, &child, depth+1)
		}
		if o.prune && !o.directoriesOnly && child.IsDir() && len(child.children) == 0 && !child.whole {
			continue
		}
		if n.children = append(n.children, child); o.sums {
			n.Size += child.Size
		}
	}
	if o.limit > 0 && int64(len(n.children)) > o.limit {
		n.note, n.children = fmt.Sprintf("  [%d entries exceeds filelimit, not opening dir]", len(n.children)), nil
	}
}

// putRoot returns the size of what it drew.
func (o *treeOptions) putRoot(c *command.Call, name string) int64 {
	if o.fullPath {
		name = trimSlashes(name)
	}
	info, err := c.Files.Stat(name)
	root := treeNode{Info: info, path: name, isDirectory: info.IsDir()}
	if root.Name = name; err != nil {
		c.Stdout.PutLine(name + "  [error opening dir]")
		c.Status = 2
		return 0
	}
	if !root.IsDir() {
		root.note = "  [error opening dir]"
	}
	if o.put(c, &root, "", "", 0); root.IsDir() && len(root.children) == 0 && root.note == "" {
		o.directories--
	}
	return root.Size
}

func (o *treeOptions) put(c *command.Call, n *treeNode, lead, indent string, depth int64) {
	defer c.ReleaseTo(c.Held())
	c.Reserve(2 * len(indent))
	if o.expand(c, n, depth); n.isDirectory {
		o.directories++
	} else {
		o.files++
	}
	c.Step(16)
	c.Stdout.PutLine(lead + o.details(c, n) + o.label(c, n) + n.note)
	for i := 0; i < len(n.children) && c.Stdout.Wanted(); i++ {
		switch {
		case o.flat:
			o.put(c, &n.children[i], "", "", depth+1)
		case i+1 < len(n.children):
			o.put(c, &n.children[i], indent+o.lines[0], indent+o.lines[2], depth+1)
		default:
			o.put(c, &n.children[i], indent+o.lines[1], indent+"    ", depth+1)
		}
		n.children[i].children = nil
	}
}

func (o *treeOptions) size(size int64) string {
	if !o.human {
		return fmt.Sprintf("%11d", size)
	} else if size < 1024 {
		return fmt.Sprintf("%4d", size)
	}
	value, suffixes := float64(size)/1024, "KMGTPE"
	for ; value >= 1024; value /= 1024 {
		suffixes = suffixes[1:]
	}
	if value >= 9.95 {
		return fmt.Sprintf("%3.0f%c", value, suffixes[0])
	}
	return fmt.Sprintf("%3.1f%c", value, suffixes[0])
}

func (o *treeOptions) details(c *command.Call, n *treeNode) string {
	var details []string
	if o.modes {
		details = append(details, filemode.String(n.Mode))
	}
	for _, shown := range [...]bool{o.owners, o.groups} {
		if shown {
			details = append(details, ownerName+"   ")
		}
	}
	if o.sizes {
		details = append(details, o.size(n.Size))
	}
	if o.times {
		details = append(details, o.listing.time(c, n.ModTime))
	}
	if len(details) == 0 {
		return ""
	}
	return "[" + strings.Join(details, " ") + "]  "
}

func (o *treeOptions) label(c *command.Call, n *treeNode) string {
	label, mode := n.Name, n.Mode
	if o.fullPath {
		label = n.path
	}
	if n.IsSymlink() {
		target, _ := c.Files.Readlink(n.path)
		info, _ := c.Files.Stat(n.path)
		label, mode = label+" -> "+target, info.Mode
	}
	if o.marks && !o.directoriesOnly {
		label += typeMark(mode)
	}
	if o.raw || !strings.ContainsFunc(label, func(r rune) bool { return r < ' ' || r >= 0x7F }) {
		return label
	}
	var text []byte
	for _, b := range []byte(label) {
		if b < ' ' || b == 0x7F || b > 0x7F && !c.UTF8() {
			text = fmt.Appendf(text, `\%03o`, b)
		} else {
			text = append(text, b)
		}
	}
	return string(text)
}
