package fileops

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/vfs"
)

type truncateOptions struct {
	noCreate, sized bool
	operator        byte
	size            int64
	reference       string
}

var truncate = command.Define(command.Spec[truncateOptions]{
	Name:    "truncate",
	Usage:   "OPTION... FILE...",
	Summary: "Cut files, or extend them with zeros, which take storage.",
	Refused: "-o --io-blocks",
	Options: func() []command.Option[truncateOptions] {
		return []command.Option[truncateOptions]{
			command.Value("-s --size=SIZE", "the size; + adds, - takes, < and > bound, / and % round down and up", (*truncateOptions).setSize),
			command.Text("-r --reference=FILE", "start from FILE's size", func(o *truncateOptions, v string) { o.reference = v }),
			command.Flag("-c --no-create", "create no file", func(o *truncateOptions) { o.noCreate = true }),
		}
	},
	Run: func(c *command.Call, o *truncateOptions) error {
		switch {
		case !o.sized && o.reference == "":
			return command.Usagef("you must specify either ‘--size’ or ‘--reference’")
		case o.sized && o.operator == 0 && o.reference != "":
			return command.Usagef("you must specify a relative ‘--size’ with ‘--reference’")
		case len(c.Args) == 0:
			return command.Usagef("missing file operand")
		case o.reference != "":
			info, err := c.Files.Stat(o.reference)
			if err != nil {
				return failure("cannot stat", o.reference, err)
			}
			o.size, o.operator, o.sized = o.sizeFrom(info.Size), 0, true
		}
		for _, name := range c.Args {
			info, err := c.Files.Stat(name)
			if vfs.Missing(err) && o.noCreate {
				continue
			}
			if err := resize(c, name, info.Size, o.sizeFrom(info.Size)); err != nil {
				c.Errorf("cannot open %s for writing: %w", command.Quote(name), err)
			}
		}
		return nil
	},
})

func (o *truncateOptions) setSize(text string) error {
	digits := strings.TrimSpace(text)
	if o.operator = 0; strings.IndexAny(digits, "+-<>/%") == 0 {
		o.operator, digits = digits[0], digits[1:]
	}
	if o.size, o.sized = command.ParseSize(digits); !o.sized {
		return fmt.Errorf("Invalid number: %s", command.Curly(text)) //nolint:staticcheck // GNU's wording
	}
	if o.size = min(o.size, math.MaxInt64/4); o.size == 0 && (o.operator == '/' || o.operator == '%') {
		return errors.New("division by zero")
	}
	return nil
}

func (o *truncateOptions) sizeFrom(old int64) int64 {
	switch o.operator {
	case '+':
		return old + o.size
	case '-':
		return max(old-o.size, 0)
	case '<':
		return min(old, o.size)
	case '>':
		return max(old, o.size)
	case '/':
		return old / o.size * o.size
	case '%':
		return (old + o.size - 1) / o.size * o.size
	}
	if !o.sized {
		return old
	}
	return o.size
}

func resize(c *command.Call, name string, old, size int64) error {
	defer c.ReleaseTo(c.Held())
	if size < old {
		in, err := c.Files.Open(name)
		if err != nil {
			return err
		}
		kept := budget.Grow(&c.Meter, []byte(nil), int(min(size, math.MaxInt)))
		for int64(len(kept)) < size && in.Peek() != nil {
			chunk := in.Chunk()
			kept = append(kept, chunk[:min(int64(len(chunk)), size-int64(len(kept)))]...)
		}
		if in.Close(); int64(len(kept)) < size {
			return in.Err()
		}
		return c.Files.WriteFile(name, kept, vfs.Overwrite, 0o666)
	}
	if size-old > c.Limits.Storage && c.Limits.Storage > 0 {
		c.Exceed(budget.Storage)
	}
	out, err := c.Files.Create(name, vfs.Append, 0o666)
	if err != nil {
		return err
	}
	zeros := make([]byte, min(size-old, 64<<10))
	for left := size - old; left > 0; left -= int64(len(zeros)) {
		out.Put(zeros[:min(left, int64(len(zeros)))])
	}
	return out.Close()
}
