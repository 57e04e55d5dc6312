package search

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/printf"
)

// field is a text of a format, and the directive that follows it, if its verb is not zero.
type field struct {
	text string
	printf.Directive
	timeFormat string
}

const (
	pathVerbs = "dfhHlpPyYgGuUDF"
	statVerbs = "bikmMnsStT"
)

func (f *finder) formatter(format string, out *command.Writer) (predicate, error) {
	fields, err := f.parseFormat(format)
	zone, needsStat := f.zone(), false
	for _, field := range fields {
		needsStat = needsStat || strings.IndexByte(statVerbs, field.Verb) >= 0
	}
	return func(e *files.Entry) bool {
		if needsStat && !f.stat(e) {
			return true
		}
		f.line = f.line[:0]
		for i := range fields {
			f.c.Step(16)
			f.line = budget.AppendString(&f.c.Meter, f.line, fields[i].text)
			f.appendField(&fields[i], e, zone)
		}
		out.Put(f.line)
		return true
	}, err
}

func (f *finder) parseFormat(format string) (fields []field, err error) {
	f.c.ReserveEach(len(format), 2)
	var text []byte
	for format != "" && !strings.HasPrefix(format, `\c`) {
		f.c.Step(4)
		length := 1
		switch {
		case format[0] == '\\' && len(format) > 1 && strings.IndexByte(`abfnrtv\01234567`, format[1]) >= 0:
			text, length = printf.AppendEscape(text, format, printf.Format)
		case format[0] == '\\' && len(format) > 1:
			f.c.Warnf("warning: unrecognized escape `%s'", format[:2])
			text, length = append(text, format[:2]...), 2
		case strings.HasPrefix(format, "%%"):
			text, length = append(text, '%'), 2
		case format[0] == '%':
			var next field
			if length, err = next.parse(format); err != nil {
				return nil, err
			}
			if strings.IndexByte(pathVerbs+statVerbs, next.Verb) < 0 {
				f.c.Warnf("warning: unrecognized format directive `%%%c'", next.Verb)
				text = append(text, format[:length]...)
				break
			}
			next.text, text = string(text), text[:0]
			fields = budget.Append(&f.c.Meter, fields, next)
		default:
			text = append(text, format[0])
		}
		format = format[length:]
	}
	return budget.Append(&f.c.Meter, fields, field{text: string(text)}), nil
}

// parse reads the directive at the start of format, and returns its length.
func (d *field) parse(format string) (int, error) {
	// find's verbs include C's length modifiers, so only what comes before the verb is C's.
	verb := len(format) - len(strings.TrimLeft(format[1:], "-+ #.0123456789"))
	if verb == len(format) || format[verb:] == "T" {
		return 0, errors.New("error: % at end of format string")
	}
	d.Directive, _ = printf.Parse(format[1:verb] + "s")
	switch d.Verb = format[verb]; d.Verb {
	case 'a', 'A', 'c', 'C', 'B', 'Z':
		return 0, command.Unsupported("-printf %"+format[verb:verb+1], "%t or %T")
	case 't':
		d.timeFormat = "%a %b %e %H:%M:%S.%N0 %Y"
	case 'T':
		verb++
		d.timeFormat = "%" + format[verb:verb+1]
		if i := strings.IndexByte("@+STX", format[verb]); i >= 0 {
			d.timeFormat = [...]string{"%s", "%F+%T", "%S", "%T", "%T"}[i] + ".%N0"
		}
	}
	return verb + 1, nil
}

func (f *finder) appendField(d *field, e *files.Entry, zone *time.Location) {
	m, number := &f.c.Meter, d.Directive
	switch d.Verb {
	case 0:
	case 'd':
		f.line = number.AppendInt(m, f.line, int64(e.Depth))
	case 'm':
		number.Verb = 'o'
		f.line = number.AppendInt(m, f.line, int64(filemode.ToOctal(e.Mode)))
	case 'S':
		sparseness := 1.0
		if number.Verb = 'g'; e.Size > 0 {
			sparseness = float64(kibibytes(e)<<10) / float64(e.Size)
		}
		f.line = number.AppendFloat(m, f.line, sparseness)
	case 't', 'T':
		f.line = d.AppendString(m, f.line, datetime.Format(m, d.timeFormat, e.ModTime.In(zone)))
	default:
		f.line = d.AppendString(m, f.line, f.describe(d.Verb, e))
	}
}

// kibibytes is the room that an entry would take on a disk with blocks of 4 KiB.
func kibibytes(e *files.Entry) int64 {
	if e.IsSymlink() {
		return 0
	}
	return (e.Size + 4095) / 4096 * 4
}

func (f *finder) describe(verb byte, e *files.Entry) string {
	switch verb {
	case 'p':
		return e.Path()
	case 'P':
		return strings.TrimPrefix(e.Path()[len(f.root):], "/")
	case 'H':
		return f.root
	case 'f':
		if name := baseName(e); name != "/" && strings.HasSuffix(e.Path(), "/") {
			return name + "/"
		}
		return baseName(e)
	case 'h':
		if dir, _, found := strings.CutLast(e.Path(), "/"); found {
			return dir
		}
		return "."
	case 'l':
		return f.linkTarget(e)
	case 'y':
		return string(typeLetter(e.Mode))
	case 'Y':
		return string(f.targetLetter(e))
	case 'M':
		return filemode.String(e.Mode)
	case 'u', 'g':
		return ownerName
	case 'F':
		return "whelk"
	case 'i':
		return strconv.FormatUint(e.Inode, 10)
	}
	numbers := [...]int64{e.Size, kibibytes(e), 2 * kibibytes(e), int64(e.Links), ownerID, ownerID, 1}
	return strconv.FormatInt(numbers[strings.IndexByte("skbnUGD", verb)], 10)
}

// lister is -ls.
func (f *finder) lister(out *command.Writer) predicate {
	zone := f.zone()
	now, hasClock := f.c.Shell.Now()
	return func(e *files.Entry) bool {
		if f.c.Step(128); !f.stat(e) {
			return true
		}
		layout := "Jan _2 15:04"
		if age := now.Sub(e.ModTime); !hasClock || age > 180*24*time.Hour || age < -time.Hour {
			layout = "Jan _2  2006"
		}
		name := escapeForListing(e.Path())
		if e.IsSymlink() {
			name += " -> " + escapeForListing(f.linkTarget(e))
		}
		out.Printf("%9d %6d %s %3d %-8s %-8s %8d %s %s\n", e.Inode, kibibytes(e), filemode.String(e.Mode), cmp.Or(e.Links, 1),
			ownerName, ownerName, e.Size, e.ModTime.In(zone).Format(layout), name)
		return true
	}
}

func escapeForListing(name string) string {
	var text []byte
	for _, c := range []byte(name) {
		switch i := strings.IndexByte("\\\n\b\r\t\f \"", c); {
		case i >= 0:
			text = append(text, '\\', `\nbrtf "`[i])
		case c < ' ' || c > '~':
			text = fmt.Appendf(text, `\%03o`, c)
		default:
			text = append(text, c)
		}
	}
	return string(text)
}
