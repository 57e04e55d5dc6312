package search

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// Every file belongs to the sandbox's one user and group.
const (
	ownerName = "agent"
	ownerID   = 1000
)

// plainTest returns a test that takes no argument, or nil.
func (f *finder) plainTest(name string) predicate {
	permits := func(bit fs.FileMode) predicate {
		return func(e *files.Entry) bool {
			info, err := f.c.Files.Stat(e.RealPath())
			return err == nil && info.Mode&bit != 0
		}
	}
	switch name {
	case "-true":
		return always
	case "-false", "-nouser", "-nogroup":
		return never
	case "-readable":
		return permits(0o400)
	case "-writable":
		return permits(0o200)
	case "-executable":
		return permits(0o100)
	case "-empty":
		return f.isEmpty
	}
	return nil
}

func (f *finder) isEmpty(e *files.Entry) bool {
	if !e.IsDir() {
		return e.IsRegular() && f.stat(e) && e.Size == 0
	}
	empty, err := f.c.Files.IsEmptyDir(&f.c.Meter, e.RealPath())
	if err != nil {
		f.c.Errorf("%s: %w", command.Curly(e.Path()), err)
	}
	return empty
}

// builder returns what makes a predicate of one argument, or nil.
func (f *finder) builder(name string) func(name, value string) (predicate, error) {
	switch name {
	case "-maxdepth", "-mindepth", "-regextype", "-files0-from":
		return f.setOption
	case "-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename", "-lname", "-ilname":
		return f.globTest
	case "-regex", "-iregex":
		return f.regexTest
	case "-type", "-xtype":
		return f.typeTest
	case "-size":
		return f.sizeTest
	case "-links", "-inum", "-uid", "-gid":
		return f.numberTest
	case "-user", "-group":
		return ownerTest
	case "-mtime", "-mmin":
		return f.ageTest
	case "-perm":
		return f.modeTest
	case "-samefile":
		return f.sameFileTest
	}
	if strings.HasPrefix(name, "-newer") && (len(name) == len("-newer") || len(name) == len("-newerXY")) {
		return f.newerTest
	}
	return nil
}

// baseName is the last name of the path as it is shown.
func baseName(e *files.Entry) string {
	if e.Depth > 0 {
		return e.Name
	}
	path := strings.TrimRight(e.Path(), "/")
	return cmp.Or(path[strings.LastIndexByte(path, '/')+1:], "/")
}

func (f *finder) globTest(name, value string) (predicate, error) {
	var options glob.Options
	kind, fold := strings.CutPrefix(name[1:], "i")
	if fold {
		options = glob.Fold
	}
	if !f.c.UTF8() {
		options |= glob.Bytes
	}
	f.c.ReserveEach(len(value), glob.SizeFactor)
	pattern, m := glob.Compile(value, options), &f.c.Meter
	switch kind {
	case "name":
		return func(e *files.Entry) bool { return pattern.Match(m, baseName(e)) }, nil
	case "lname":
		return func(e *files.Entry) bool { return e.IsSymlink() && pattern.Match(m, f.linkTarget(e)) }, nil
	}
	if len(value) > 1 && strings.HasSuffix(value, "/") {
		f.c.Warnf("warning: %s %s will not match anything because it ends with /.", name, value)
	}
	return func(e *files.Entry) bool { return pattern.Match(m, e.Path()) }, nil
}

func (f *finder) linkTarget(e *files.Entry) (target string) {
	if e.IsSymlink() {
		var err error
		if target, err = f.c.Files.Readlink(e.RealPath()); err != nil {
			f.c.Errorf("%s: %w", command.Curly(e.Path()), err)
		}
	}
	return target
}

func (f *finder) regexTest(name, value string) (predicate, error) {
	options := regex.Options{Dialect: f.dialect, IgnoreCase: name == "-iregex", Whole: true, Bytes: !f.c.UTF8()}
	re, err := regex.Compile(&f.c.Meter, value, options)
	if err != nil {
		return nil, refusalOr(err, fmt.Errorf("failed to compile regular expression '%s': %w", value, err))
	}
	return func(e *files.Entry) bool { return re.Match(&f.c.Meter, stream.Bytes(e.Path())) }, nil
}

func typeLetter(mode fs.FileMode) byte {
	if mode.IsRegular() {
		return 'f'
	}
	return filemode.TypeLetter(mode)
}

// targetLetter is the type of what an entry leads to: N if that is missing, and L for a loop.
func (f *finder) targetLetter(e *files.Entry) byte {
	if !e.IsSymlink() {
		return typeLetter(e.Mode)
	}
	switch info, err := f.c.Files.Stat(e.RealPath()); {
	case err == nil:
		return typeLetter(info.Mode)
	case errors.Is(err, vfs.ErrLoop):
		return 'L'
	}
	return 'N'
}

func (f *finder) typeTest(name, value string) (predicate, error) {
	for i, c := range []byte(value) {
		switch {
		case i%2 == 1 && c != ',':
			return nil, command.Failf(1, "Must separate multiple arguments to %s using: ','", name)
		case i%2 == 1:
		case strings.IndexByte("bcdpfls", c) < 0:
			return nil, command.Failf(1, "Unknown argument to %s: %c", name, c)
		case strings.IndexByte(value, c) < i:
			return nil, command.Failf(1, "Duplicate file type '%c' in the argument list to %s.", c, name)
		}
	}
	if len(value)%2 == 0 {
		return nil, command.Failf(1, "Last file type in list argument to %s is missing, i.e., list is ending on: ','", name)
	}
	return func(e *files.Entry) bool {
		letter := typeLetter(e.Mode)
		switch {
		case name == "-type":
		case f.walk.Follow == files.FollowAll:
			if info, err := f.c.Files.Lstat(e.Path()); err == nil {
				letter = typeLetter(info.Mode)
			}
		case f.targetLetter(e) >= 'a':
			letter = f.targetLetter(e)
		}
		return strings.IndexByte(value, letter) >= 0
	}, nil
}

// cutSign splits +N, -N or N into what cmp.Compare should say of a value and N, and the digits.
func cutSign(value string) (sign int, digits string) {
	if digits, ok := strings.CutPrefix(value, "+"); ok {
		return 1, digits
	}
	if digits, ok := strings.CutPrefix(value, "-"); ok {
		return -1, digits
	}
	return 0, value
}

func badArgument(name, value string) error {
	return fmt.Errorf("invalid argument `%s' to `%s'", value, name)
}

func (f *finder) sizeTest(name, value string) (predicate, error) {
	sign, digits := cutSign(value)
	unit := int64(512)
	if last := len(digits) - 1; last >= 0 && (digits[last] < '0' || digits[last] > '9') {
		i := strings.IndexByte("bcwkMG", digits[last])
		if i < 0 {
			return nil, fmt.Errorf("invalid -size type `%s'", digits[last:])
		}
		digits, unit = digits[:last], [...]int64{512, 1, 2, 1 << 10, 1 << 20, 1 << 30}[i]
	}
	n, ok := command.ParseCount(digits)
	if !ok {
		return nil, badArgument(name, value)
	}
	return func(e *files.Entry) bool { return f.stat(e) && cmp.Compare((e.Size+unit-1)/unit, n) == sign }, nil
}

func (f *finder) numberTest(name, value string) (predicate, error) {
	sign, digits := cutSign(value)
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return nil, badArgument(name, value)
	}
	return func(e *files.Entry) bool {
		switch name {
		case "-links":
			return f.stat(e) && cmp.Compare(uint64(e.Links), n) == sign
		case "-inum":
			return f.stat(e) && cmp.Compare(e.Inode, n) == sign
		}
		return cmp.Compare(ownerID, n) == sign
	}, nil
}

func ownerTest(name, value string) (predicate, error) {
	switch id, numeric := command.ParseCount(value); {
	case value == ownerName, id == ownerID:
		return always, nil
	case value == "root", numeric:
		return never, nil
	case name == "-user":
		return nil, fmt.Errorf("%s is not the name of a known user", command.Curly(value))
	}
	return nil, fmt.Errorf("%s is not the name of an existing group", command.Curly(value))
}

func (f *finder) zone() *time.Location { return datetime.Zone(f.c.Getenv("TZ")) }

func (f *finder) ageTest(name, value string) (predicate, error) {
	sign, digits := cutSign(value)
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsNaN(n) {
		return nil, badArgument(name, value)
	}
	now, ok := f.c.Shell.Now()
	if !ok {
		return nil, command.Unsupported(name+" without a clock", "-newer")
	}
	if f.dayStart {
		year, month, day := now.In(f.zone()).Date()
		now = time.Date(year, month, day+1, 0, 0, 0, 0, f.zone())
	}
	// An age in days is rounded down, and one in minutes up.
	unit, low, high := time.Minute, n-1, n
	if name == "-mtime" {
		unit, low, high = 24*time.Hour, n, n+1
	}
	return func(e *files.Entry) bool {
		if !f.stat(e) {
			return false
		}
		switch age := float64(now.Sub(e.ModTime)) / float64(unit); sign {
		case 1:
			return age > high
		case -1:
			return age < n
		default:
			return low <= age && age < high
		}
	}, nil
}

// reference describes a file that is named in the expression.
func (f *finder) reference(path string) (vfs.Info, error) {
	info, err := f.c.Files.Stat(path)
	if err != nil || f.walk.Follow == files.FollowNone {
		info, err = f.c.Files.Lstat(path)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", command.Curly(path), err)
	}
	return info, err
}

func (f *finder) newerTest(name, value string) (predicate, error) {
	var since vfs.Info
	var err error
	switch name {
	case "-newer", "-newermm":
		since, err = f.reference(value)
	case "-newermt":
		since.ModTime, err = datetime.Parse(value, f.zone(), f.c.Shell.Now)
		if errors.Is(err, datetime.ErrInvalid) {
			err = command.Failf(1, "I cannot figure out how to interpret %s as a date or time", command.Curly(value))
		}
	default:
		err = command.Unsupported(name, "-newer or -newermt")
	}
	return func(e *files.Entry) bool { return f.stat(e) && e.ModTime.After(since.ModTime) }, err
}

func (f *finder) sameFileTest(_, value string) (predicate, error) {
	other, err := f.reference(value)
	return func(e *files.Entry) bool { return f.stat(e) && e.Inode == other.Inode }, err
}

func (f *finder) modeTest(_, value string) (predicate, error) {
	text, all := strings.CutPrefix(value, "-")
	text, some := strings.CutPrefix(text, "/")
	change, ok := filemode.Parse(text)
	if !ok || all && some || len(text) > 1 && text[0] == '+' && text[1] <= '9' {
		return nil, fmt.Errorf("invalid mode %s", command.Curly(value))
	}
	return func(e *files.Entry) bool {
		if f.c.Step(len(change)); !f.stat(e) {
			return false
		}
		have, want := e.Mode&files.ModeBits, change.Apply(e.Mode&fs.ModeDir, 0)&files.ModeBits
		return have == want || all && have&want == want || some && (want == 0 || have&want != 0)
	}, nil
}
