package fileops

import (
	"io"
	"io/fs"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/units"
)

type fileOptions struct {
	brief, mime, encoding, follow, unpadded, strict bool
	separator                                       string
}

// fileKind is what file says: in words, as a media type, and as a character set.
type fileKind struct{ words, mime, charset string }

var file = command.Define(command.Spec[fileOptions]{
	Name:    "file",
	Usage:   "[OPTION]... FILE...",
	Summary: "Tell what kind each file is, of the common kinds of text, image and archive. Any other is data.",
	Refused: "--exclude-quiet -v -m --magic-file -z --uncompress -Z --uncompress-noreport -c --checking-printout -e --exclude -f --files-from --apple " +
		"--extension -k --keep-going -l --list -0 --print0 -p --preserve-date -P --parameter -r --raw -s --special-files -S --no-sandbox -C --compile -d --debug",
	Options: func() []command.Option[fileOptions] {
		return []command.Option[fileOptions]{
			command.Flag("-b --brief", "print no names", func(o *fileOptions) { o.brief = true }),
			command.Flag("-i --mime", "print the media type and the character set", func(o *fileOptions) { o.mime, o.encoding = true, true }),
			command.Flag("--mime-type", "print the media type", func(o *fileOptions) { o.mime = true }),
			command.Flag("--mime-encoding", "print the character set", func(o *fileOptions) { o.encoding = true }),
			command.Flag("-L --dereference", "follow links", func(o *fileOptions) { o.follow = true }),
			command.Flag("-h --no-dereference", "do not", func(o *fileOptions) { o.follow = false }),
			command.Flag("-N --no-pad", "do not align", func(o *fileOptions) { o.unpadded = true }),
			command.Text("-F --separator=TEXT", "put TEXT after names", func(o *fileOptions, v string) { o.separator = v }),
			command.Flag("-E", "fail for a file that cannot be opened", func(o *fileOptions) { o.strict = true }),
			command.NoEffect[fileOptions]("-n --no-buffer", "output is never held back"),
		}
	},
	Run: func(c *command.Call, o *fileOptions) error {
		if len(c.Args) == 0 {
			return errMissingOperand
		}
		if o.separator == "" {
			o.separator = ":"
		}
		width := 0
		for _, name := range c.Args {
			width = max(width, units.Width(name))
		}
		for _, name := range c.Args {
			if name == "-" {
				name = "/dev/stdin"
			}
			if !o.brief {
				if c.Stdout.PutString(name + o.separator + " "); !o.unpadded {
					c.Stdout.Repeat(' ', width-units.Width(name))
				}
			}
			c.Stdout.PutLine(o.describe(c, name))
		}
		return nil
	},
})

func (o *fileOptions) describe(c *command.Call, name string) string {
	kind, err := o.identify(c, name)
	switch {
	case err != nil && o.strict:
		c.Status = 1
		return "ERROR: cannot stat `" + name + "' (" + err.Error() + ")"
	case err != nil:
		return "cannot open `" + name + "' (" + err.Error() + ")"
	case o.mime && o.encoding:
		return kind.mime + "; charset=" + kind.charset
	case o.mime:
		return kind.mime
	case o.encoding:
		return kind.charset
	}
	return kind.words
}

func (o *fileOptions) identify(c *command.Call, name string) (fileKind, error) {
	info, err := statOf(c, name, o.follow)
	switch {
	case err != nil:
		return fileKind{}, err
	case info.IsDir():
		return fileKind{"directory", "inode/directory", "binary"}, nil
	case info.Mode&fs.ModeDevice != 0 && name != "/dev/stdin":
		return fileKind{"character special", "inode/chardevice", "binary"}, nil
	case info.IsSymlink() && !strings.HasPrefix(name, "/dev/"):
		target, _ := c.Files.Readlink(name)
		if _, err := c.Files.Stat(name); err != nil {
			return fileKind{"broken symbolic link to " + target, "inode/symlink", "binary"}, nil
		}
		return fileKind{"symbolic link to " + target, "inode/symlink", "binary"}, nil
	}
	in, err := c.Files.Open(name)
	if err != nil {
		return fileKind{}, err
	}
	defer in.Close()
	defer c.ReleaseTo(c.Held())
	const examined = 1 << 20
	var head []byte
	for len(head) < examined && in.Peek() != nil {
		chunk := in.Peek()
		chunk = chunk[:min(len(chunk), examined-len(head))]
		head = budget.Append(&c.Meter, head, chunk...)
		in.Consume(len(chunk))
	}
	if len(head) == 0 {
		return fileKind{"empty", "inode/x-empty", "binary"}, in.Err()
	}
	c.Step(2 * min(len(head), 64<<10))
	end := append([]byte(nil), head[max(len(head)-4, 0):]...)
	if left, _ := in.Remaining(); left > 0 && in.Skip(left-4) == left-4 {
		_, err = io.ReadFull(in, end)
	}
	if words, mime := binaryKind(stream.String(head), string(end)); words != "" {
		return fileKind{words, mime, "binary"}, err
	}
	return textKind(c, stream.String(head)), err
}
