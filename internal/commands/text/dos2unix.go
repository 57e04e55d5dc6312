package text

import (
	"bytes"
	"slices"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/vfs"
)

type lineEndOptions struct {
	quiet, force, keepTime, pairs bool
	keepMark, addMark, markChosen bool
	ending                        string
}

var (
	dos2unix = defineLineEnds("dos2unix", "Unix", "\n", "Turn CRLF into LF and remove a byte order mark, in place or from stdin.")
	unix2dos = defineLineEnds("unix2dos", "DOS", "\r\n", "Turn LF into CRLF, in place or from stdin.")
)

func defineLineEnds(name, format, ending, summary string) *command.Command {
	return command.Define(command.Spec[lineEndOptions]{
		Name:    name,
		Usage:   "[OPTION]... [FILE]...",
		Summary: summary,
		Refused: "--allow-chown --no-allow-chown --assume-utf16be --assume-utf16le --license --skip-symlink -L -S -V -h -c --convmode -i --info -l --newline -e --add-eol -u --keep-utf16 -F --follow-symlink -R --replace-symlink -v --verbose -7 -a -O --to-stdout",
		Options: func() []command.Option[lineEndOptions] {
			return []command.Option[lineEndOptions]{
				command.Flag("-n --newfile", "the operands are pairs of an input and an output", func(o *lineEndOptions) { o.pairs = true }),
				command.Flag("-o --oldfile", "convert in place", func(o *lineEndOptions) { o.pairs = false }),
				command.Flag("-q --quiet", "print no messages", func(o *lineEndOptions) { o.quiet = true }),
				command.Flag("-k --keepdate", "keep the modification time", func(o *lineEndOptions) { o.keepTime = true }),
				command.Flag("-f --force", "convert binary files too", func(o *lineEndOptions) { o.force = true }),
				command.Flag("-s --safe", "skip them", func(o *lineEndOptions) { o.force = false }),
				command.Flag("-b --keep-bom", "keep a byte order mark", func(o *lineEndOptions) { o.keepMark, o.markChosen = true, true }),
				command.Flag("-r --remove-bom", "remove it", func(o *lineEndOptions) { o.keepMark, o.markChosen = false, true }),
				command.Flag("-m --add-bom", "add one", func(o *lineEndOptions) { o.addMark = true }),
			}
		},
		Run: func(c *command.Call, o *lineEndOptions) error {
			if o.ending = ending; !o.markChosen {
				o.keepMark = format == "DOS"
			}
			if len(c.Args) == 0 {
				converted, err := o.convert(c, c.Stdout, c.Stdin, "stdin")
				if err == nil && !converted {
					err = command.Exit(1)
				}
				return err
			}
			step := 1
			if o.pairs {
				if step = 2; len(c.Args)%2 != 0 {
					return command.Failf(1, "target of file %s not specified in new-file mode", c.Args[len(c.Args)-1])
				}
			}
			for names := range slices.Chunk(c.Args, step) {
				if err := o.convertFile(c, names[0], names[step-1], format); err != nil {
					c.Report(fileError(names[0], err))
					c.Status = 2
				}
			}
			return nil
		},
	})
}

func (o *lineEndOptions) sayf(c *command.Call, format string, args ...any) {
	if !o.quiet {
		c.Warnf(format, args...)
	}
}

func (o *lineEndOptions) convertFile(c *command.Call, from, to, format string) error {
	info, err := c.Files.Lstat(from)
	if o.pairs {
		info, err = c.Files.Stat(from)
	}
	if err != nil {
		return err
	} else if !info.IsRegular() {
		o.sayf(c, "Skipping %s, not a regular file.", from)
		return nil
	}
	in, err := c.Files.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := c.Files.Create(to, vfs.Replace, info.Mode&files.ModeBits)
	if err != nil {
		return err
	}
	if converted, err := o.convert(c, out.Writer, in, from); !converted || err != nil {
		out.Discard()
		return err
	}
	if o.pairs {
		o.sayf(c, "converting file %s to file %s in %s format...", from, to, format)
	} else {
		o.sayf(c, "converting file %s to %s format...", from, format)
	}
	if err := out.Close(); err != nil || !o.keepTime {
		return err
	}
	return c.Files.Chtimes(to, info.ModTime, true)
}

const byteOrderMark = "\uFEFF"

// convert returns false for a binary file.
func (o *lineEndOptions) convert(c *command.Call, w *command.Writer, in *command.Reader, name string) (bool, error) {
	for number, line := 1, in.Line('\n'); line != nil; number, line = number+1, in.Line('\n') {
		if c.Step(len(line) / 2); number == 1 {
			if bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff")) {
				return false, command.Unsupported("UTF-16", "iconv -f UTF-16 -t UTF-8 first")
			}
			var marked bool
			if line, marked = bytes.CutPrefix(line, []byte(byteOrderMark)); marked && o.keepMark || o.addMark {
				w.PutString(byteOrderMark)
			}
		}
		if i := slices.IndexFunc(line, func(b byte) bool { return b < ' ' && (!isSpace(b) || b == '\v') }); i >= 0 && !o.force {
			o.sayf(c, "Binary symbol 0x%02X found at line %d", line[i], number)
			o.sayf(c, "Skipping binary file %s", name)
			return false, nil
		}
		text := command.Chomp(line, '\n')
		if len(text) == len(line) {
			w.Put(line)
			continue
		}
		w.Put(command.Chomp(text, '\r'))
		w.PutString(o.ending)
	}
	return true, in.Err()
}
