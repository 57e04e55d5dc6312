package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/glob"
)

type tarOptions struct {
	mode                               byte
	conflict, gzipped, bzipped, auto   bool
	toStdout, keep, skip, touch        bool
	permissions, follow, flat, removes bool
	absolute, wildcards, null, numeric bool
	listed                             bool
	verbose, strip                     int
	archive, dir, time, owner, group   string
	excluded                           []*glob.Pattern
	members                            []tarMember
	pending                            []tarMember // lists of names, from -T
	exclusionLists                     []string
}

// tarMember is an operand, with the positional options that were in force.
type tarMember struct {
	name, dir string
	excluded  int
	pattern   *glob.Pattern
	found     bool
}

const tarRefused = "--add-file --atime-preserve --block-number --check-device --check-links --clamp-mtime --confirmation " +
	"--delay-directory-restore --exclude-caches-all --exclude-caches-under --exclude-ignore --exclude-ignore-recursive " +
	"--exclude-tag --exclude-tag-all --exclude-tag-under --force-local --group-map --hard-dereference --hole-detection " +
	"--ignore-command-error --index-file --info-script --interactive --keep-directory-symlink --label --level --new-volume-script " +
	"--no-acls --no-anchored --no-auto-compress --no-check-device --no-delay-directory-restore --no-ignore-case " +
	"--no-ignore-command-error --no-null --no-overwrite-dir --no-quote-chars --no-seek --no-selinux --no-unquote " +
	"--no-verbatim-files-from --no-wildcards --no-wildcards-match-slash --no-xattrs --old-archive --one-file-system " +
	"--overwrite-dir --owner-map --pax-option --portability --preserve-order --quote-chars --quoting-style --read-full-records " +
	"--record-size --recursion --recursive-unlink --restrict --rmt-command --rsh-command --same-order --seek --show-defaults " +
	"--show-omitted-dirs --show-snapshot-field-ranges --show-stored-names --show-transformed-names --sparse-version " +
	"--starting-file --suffix --tape-length --uncompress --unlink-first --unquote --usage --verbatim-files-from --volno-file " +
	"--wildcards-match-slash --xattrs-exclude --xattrs-include -B -F -K -L -R -U -V -l -n -s -w " +
	"-A --catenate --concatenate -d --diff --compare --delete -u --update --test-label -J --xz --zstd --lzip --lzma --lzop " +
	"-Z --compress -I --use-compress-program --transform --xform -g --listed-incremental -G --incremental -S --sparse -W --verify " +
	"-M --multi-volume -N --newer --after-date --newer-mtime --keep-newer-files --to-command --checkpoint --checkpoint-action --totals " +
	"--one-top-level --mode -H --format --posix --exclude-vcs-ignores --exclude-caches --exclude-backups --anchored --ignore-case " +
	"-b --blocking-factor -i --ignore-zeros --ignore-failed-read --warning --acls --xattrs --selinux --same-owner --backup --full-time --utc --occurrence"

var tarCommand = command.Define(command.Spec[tarOptions]{
	Name:    "tar",
	Usage:   "-c|-x|-t|-r [OPTION]... [FILE]...",
	Summary: "Create, extract or list an archive. The first options need no dash.",
	Notes:   "Extraction makes nothing outside its directory, whatever names and links the archive holds.",
	Syntax:  command.Raw,
	Failure: 2,
	Refused: tarRefused,
	Options: tarOptionList,
	Run: func(c *command.Call, o *tarOptions) error {
		defer c.Stdout.Persist(c.Stdout.Persist(false))
		err := o.parse(c)
		late := o.lateOption()
		switch {
		case err != nil:
			return err
		case o.conflict:
			return command.Usagef("You may not specify more than one '-Acdtrux', '--delete' or  '--test-label' option")
		case o.mode == 0:
			return command.Usagef("You must specify one of the '-Acdtrux', '--delete' or '--test-label' options")
		case o.mode == 'c' || o.mode == 'r':
			err = o.create(c)
		default:
			err = o.read(c)
		}
		if late != "" && err == nil {
			c.Errorf("%s after the last name has no effect: it holds only for the names that follow it", late)
		}
		if _, worded := errors.AsType[*command.Error](err); err != nil && !worded {
			c.Report(err)
			return errors.New("Error is not recoverable: exiting now") //nolint:staticcheck // GNU's wording
		} else if err == nil && c.Status != 0 {
			return errors.New("Exiting with failure status due to previous errors") //nolint:staticcheck // GNU's wording
		}
		return err
	},
})

func tarOptionList() []command.Option[tarOptions] {
	mode := func(spelling, help string) command.Option[tarOptions] {
		return command.Flag(spelling, help, func(o *tarOptions) { o.conflict, o.mode = o.mode != 0 && o.mode != spelling[1], spelling[1] })
	}
	return []command.Option[tarOptions]{
		mode("-c --create", "create an archive"),
		mode("-x --extract --get", "extract members"),
		mode("-t --list", "list them"),
		mode("-r --append", "add to an archive that is not compressed"),
		command.Text("-f --file=ARCHIVE", "the archive, instead of stdin or stdout", func(o *tarOptions, v string) { o.archive = v }),
		command.Flag("-z --gzip --gunzip --ungzip", "compress with gzip; reading needs no option", func(o *tarOptions) { o.gzipped = true }),
		command.Flag("-j --bzip2", "bzip2, only for reading", func(o *tarOptions) { o.bzipped = true }),
		command.Flag("-a --auto-compress", "compress as the archive's name says", func(o *tarOptions) { o.auto = true }),
		command.Flag("-v --verbose", "name each member; with -t or twice, describe it", func(o *tarOptions) { o.verbose++ }),
		command.Text("-C --directory=DIR", "take the names that follow from DIR", func(o *tarOptions, v string) { o.dir = under(o.dir, v) }),
		command.Text("-T --files-from=FILE", "read names from FILE", func(o *tarOptions, v string) { o.pending = append(o.pending, o.member(v)) }),
		command.Flag("--null", "those names end in NUL", func(o *tarOptions) { o.null = true }),
		command.Text("--exclude=GLOB", "leave out what matches", (*tarOptions).exclude),
		command.Text("-X --exclude-from=FILE", "--exclude for each line", func(o *tarOptions, v string) { o.exclusionLists = append(o.exclusionLists, v) }),
		command.Flag("--exclude-vcs", "leave out the files of version control", func(o *tarOptions) {
			for name := range strings.FieldsSeq(".git .gitignore .gitattributes .gitmodules .hg .hgignore .hgtags .svn .bzr .bzrignore CVS .cvsignore") {
				o.exclude(name)
			}
		}),
		command.Flag("--wildcards", "the names to extract or list are patterns", func(o *tarOptions) { o.wildcards = true }),
		command.Value("--strip-components=N", "extract without the first N parts of each name", func(o *tarOptions, v string) error {
			n, ok := command.ParseCount(v)
			if o.strip = int(min(n, 1<<20)); !ok {
				return command.Usagef("%s: Invalid number of elements", v)
			}
			return nil
		}),
		command.Flag("-O --to-stdout", "extract to stdout", func(o *tarOptions) { o.toStdout = true }),
		command.Flag("-k --keep-old-files", "replace no file, and fail", func(o *tarOptions) { o.keep = true }),
		command.Flag("--skip-old-files", "replace no file", func(o *tarOptions) { o.skip = true }),
		command.Flag("--overwrite", "replace files", func(o *tarOptions) { o.keep, o.skip = false, false }),
		command.Flag("-m --touch", "do not restore times", func(o *tarOptions) { o.touch = true }),
		command.Flag("-p --preserve-permissions --same-permissions", "restore modes without the umask", func(o *tarOptions) { o.permissions = true }),
		command.Flag("--no-same-permissions", "apply the umask", func(o *tarOptions) { o.permissions = false }),
		command.Flag("-h --dereference", "store what links lead to", func(o *tarOptions) { o.follow = true }),
		command.Flag("--no-recursion", "store directories without what is in them", func(o *tarOptions) { o.flat = true }),
		command.Flag("--remove-files", "remove what was stored", func(o *tarOptions) { o.removes = true }),
		command.Flag("-P --absolute-names", "store names with their leading slashes", func(o *tarOptions) { o.absolute = true }),
		command.Text("--mtime=DATE", "store DATE as every time", func(o *tarOptions, v string) { o.time = v }),
		command.Text("--owner=NAME", "store this owner", func(o *tarOptions, v string) { o.owner = v }),
		command.Text("--group=NAME", "store this group", func(o *tarOptions, v string) { o.group = v }),
		command.Flag("--numeric-owner", "store and list ids without names", func(o *tarOptions) { o.numeric = true }),
		command.NoEffect[tarOptions]("--sort=ORDER", "members are in order of name"),
		command.NoEffect[tarOptions]("-o --no-same-owner", "there is one owner"),
	}
}

// under is a name as seen from a directory, which may be empty.
func under(dir, name string) string {
	if dir == "" || path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func (o *tarOptions) exclude(pattern string) {
	o.excluded = append(o.excluded, glob.Compile(pattern, 0))
}

func (o *tarOptions) member(name string) tarMember {
	return tarMember{name: name, dir: o.dir, excluded: len(o.excluded)}
}

// lateOption names a positional option that no name follows.
func (o *tarOptions) lateOption() string {
	if len(o.members) == 0 || o.mode != 'c' {
		return ""
	}
	switch last := o.members[len(o.members)-1]; {
	case last.dir != o.dir:
		return "-C"
	case last.excluded < len(o.excluded):
		return "--exclude"
	}
	return ""
}

// withDashes respells a first argument such as czf, whose letters take their values from the arguments after it.
func withDashes(args []string) []string {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args
	}
	var spelled []string
	rest := args[1:]
	for _, letter := range args[0] {
		if spelled = append(spelled, "-"+string(letter)); strings.ContainsRune("fCTX", letter) && len(rest) > 0 {
			spelled, rest = append(spelled, rest[0]), rest[1:]
		}
	}
	return append(spelled, rest...)
}

// parse takes options and operands in turn, since -C and --exclude hold for what follows them.
func (o *tarOptions) parse(c *command.Call) error {
	options, ended := tarOptionList(), false
	for args := withDashes(c.Args); len(args) > 0; {
		if ended || len(args[0]) < 2 || args[0][0] != '-' {
			c.Reserve(96)
			o.members, args = append(o.members, o.member(args[0])), args[1:]
			continue
		}
		c.Step(2048)
		rest, err := command.Parse(args, o, options, command.OptionsFirst, tarRefused)
		if err != nil {
			return err
		}
		ended, args = args[len(args)-len(rest)-1] == "--", rest
		o.readLists(c)
	}
	return nil
}

func (o *tarOptions) readLists(c *command.Call) {
	each := func(list string, delimiter byte, add func(string)) {
		for in := range c.Inputs([]string{list}, command.Complaints{Open: "%s: Cannot stat"}) {
			for line := in.Line(delimiter); line != nil; line = in.Line(delimiter) {
				if line = command.Chomp(line, delimiter); len(line) > 0 {
					c.Reserve(len(line) + 128)
					add(string(line))
				}
			}
		}
	}
	for _, list := range o.exclusionLists {
		each(list, '\n', func(pattern string) {
			c.ReserveEach(len(pattern), glob.SizeFactor)
			o.exclude(pattern)
		})
	}
	delimiter := byte('\n')
	if o.null {
		delimiter = 0
	}
	for _, list := range o.pending {
		each(list.name, delimiter, func(name string) {
			o.members = append(o.members, tarMember{name: name, dir: list.dir, excluded: len(o.excluded)})
		})
		o.listed = true
	}
	o.exclusionLists, o.pending = nil, nil
}

// matchesLeading reports whether a test passes for a name or a directory above it.
func matchesLeading(name string, test func(string) bool) bool {
	for name = strings.TrimRight(name, "/"); !test(name); {
		slash := strings.LastIndexByte(name, '/')
		if slash < 0 {
			return false
		}
		name = name[:slash]
	}
	return true
}

func excludes(c *command.Call, patterns []*glob.Pattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p *glob.Pattern) bool {
		return matchesLeading(name, func(name string) bool { return p.MatchTail(&c.Meter, name) })
	})
}

func cannot(name, action string, err error) error {
	return fmt.Errorf("%s: Cannot %s: %w", name, action, err)
}

// tarLister prints members.
type tarLister struct {
	to      *command.Writer
	detail  int
	numeric bool
	width   int // of the owner and the size, which only grows
}

func (l *tarLister) put(c *command.Call, h *tar.Header) {
	name := strings.TrimSuffix(strings.TrimPrefix(command.Curly(h.Name), "‘"), "’")
	if l.detail == 1 {
		l.to.PutLine(name)
	}
	if l.detail < 2 {
		return
	}
	mode, owner, size := filemode.String(h.FileInfo().Mode()), h.Uname+"/"+h.Gname, strconv.FormatInt(h.Size, 10)
	if l.numeric || h.Uname == "" {
		owner = fmt.Sprint(h.Uid, "/", h.Gid)
	}
	switch h.Typeflag {
	case tar.TypeSymlink:
		name += " -> " + h.Linkname
	case tar.TypeLink:
		mode, name = "h"+mode[1:], name+" link to "+h.Linkname
	}
	l.width = max(l.width, 19, len(owner)+1+len(size))
	l.to.PutString(mode + " " + owner)
	l.to.Repeat(' ', l.width-len(owner)-len(size))
	l.to.PutLine(size + datetime.Format(&c.Meter, " %F %R ", h.ModTime.In(datetime.Zone(c.Getenv("TZ")))) + name)
}
