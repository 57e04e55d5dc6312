package fileops

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/filemode"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/vfs"
)

type statOptions struct {
	format                  string
	custom, escapes, follow bool
}

const statFormat = `  File: %N
  Size: %-10s	Blocks: %-10b IO Block: %-6o %F
Device: 0,1	Inode: %-11i Links: %h
Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)
Access: %x
Modify: %y
Change: %z
 Birth: %w
`

var stat = command.Define(command.Spec[statOptions]{
	Name:    "stat",
	Usage:   "[OPTION]... FILE...",
	Summary: "Describe files.",
	Notes: "A FORMAT has %n name, %N quoted name, %s size, %F type, %a and %A mode, %y and %Y time, %h links, %i inode, and GNU's\n" +
		"other conversions. Access and change times are the modification time, and the time of birth is unknown.",
	Refused: "-f --file-system --cached",
	Options: func() []command.Option[statOptions] {
		return []command.Option[statOptions]{
			command.Text("-c --format=FORMAT", "print FORMAT and a newline", func(o *statOptions, v string) { o.format, o.custom, o.escapes = v+"\n", true, false }),
			command.Text("--printf=FORMAT", "print FORMAT, with backslash escapes", func(o *statOptions, v string) { o.format, o.custom, o.escapes = v, true, true }),
			command.Flag("-t --terse", "print one line of figures", func(o *statOptions) {
				o.format, o.custom = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n", true
			}),
			command.Flag("-L --dereference", "follow links", func(o *statOptions) { o.follow = true }),
		}
	},
	Run: func(c *command.Call, o *statOptions) error {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		if !o.custom {
			o.format = statFormat
		}
		for _, name := range c.Args {
			info, err := statOf(c, name, o.follow)
			if name == "-" {
				info, err = c.Files.Stat("/dev/stdin")
			}
			if info.Name = name; err == nil {
				o.put(c, &info)
			}
			c.Report(failure("cannot statx", name, err))
		}
		return nil
	},
})

func typeName(info *vfs.Info) string {
	if info.IsRegular() && info.Size == 0 {
		return "regular empty file"
	}
	return [...]string{"regular file", "directory", "symbolic link", "character special file", "block special file", "fifo", "socket"}[typeIndex(info.Mode)]
}

func typeIndex(mode fs.FileMode) int { return strings.IndexByte("-dlcbps", filemode.TypeLetter(mode)) }

func (o *statOptions) put(c *command.Call, info *vfs.Info) {
	defer c.ReleaseTo(c.Held())
	var out []byte
	var escape [8]byte
	for format := o.format; format != ""; {
		length := 1
		switch c.Step(4); {
		case format[0] == '\\' && o.escapes:
			var text []byte
			text, length = printf.AppendEscape(escape[:0], format, printf.Format)
			c.Stdout.Put(text)
		case strings.HasPrefix(format, "%%"):
			c.Stdout.PutByte('%')
			length = 2
		case format[0] == '%' && len(format) > 1 && format[1] != '\n':
			// The verb is set apart, since some of stat's are length modifiers to printf.
			flags := len(format) - len(strings.TrimLeft(format[1:], "#0123456789+- '."))
			d, _ := printf.Parse(format[1:flags] + "d")
			if length = min(flags+1, len(format)); format[flags-1] == '.' {
				d.Precision = 9
			}
			out = o.appendField(c, out[:0], &d, format[length-1], info)
			c.Stdout.Put(out)
		default:
			c.Stdout.PutByte(format[0])
		}
		format = format[length:]
	}
}

func (o *statOptions) appendField(c *command.Call, out []byte, d *printf.Directive, verb byte, info *vfs.Info) []byte {
	var n int64
	switch verb {
	case 'a':
		n, d.Verb = int64(filemode.ToOctal(info.Mode)), 'o'
	case 'f':
		n, d.Verb = [...]int64{8, 4, 10, 2, 6, 1, 12}[typeIndex(info.Mode)]<<12|int64(filemode.ToOctal(info.Mode)), 'x'
	case 'i':
		n, d.Verb = int64(info.Inode), 'u'
	case 's':
		n = info.Size
	case 'b':
		n = allocated(info) / 512
	case 'h':
		n = int64(info.Links)
	case 'B', 'o', 'u', 'g', 'd', 'D', 'r', 'R', 't', 'T', 'W':
		n = [...]int64{0, 512, 4096, 1000, 1000, 1, 1}[strings.IndexByte("BougdD", verb)+1]
	case 'X', 'Y', 'Z':
		if n = info.ModTime.Unix(); d.Precision > 0 {
			text := datetime.Format(&c.Meter, "%s.%"+strconv.Itoa(d.Precision)+"N", info.ModTime)
			d.Precision = -1
			return d.AppendString(&c.Meter, out, text)
		}
	default:
		return d.AppendString(&c.Meter, out, o.text(c, verb, info))
	}
	return d.AppendInt(&c.Meter, out, n)
}

func (o *statOptions) text(c *command.Call, verb byte, info *vfs.Info) string {
	switch verb {
	case 'n':
		return info.Name
	case 'N':
		quote := command.Quote
		if !o.custom {
			quote = strings.Clone
		}
		if target, err := c.Files.Readlink(info.Name); info.IsSymlink() && err == nil {
			return quote(info.Name) + " -> " + quote(target)
		}
		return quote(info.Name)
	case 'A':
		return filemode.String(info.Mode)
	case 'F':
		return typeName(info)
	case 'U', 'G':
		return ownerName
	case 'x', 'y', 'z':
		return datetime.Format(&c.Meter, fullTime, info.ModTime.In(localZone(c)))
	case 'w':
		return "-"
	case 'm':
		return "/"
	}
	return "?"
}
