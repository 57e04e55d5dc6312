package text

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

type ddOptions struct {
	input, output, status string
	inBlock, outBlock     int64
	count, skip, seek     int64
	flags                 []string
}

var dd = command.Define(command.Spec[ddOptions]{
	Name:    "dd",
	Usage:   "[OPERAND]...",
	Summary: "Copy blocks of a file. Every block is read whole, and no time is reported.",
	Notes: "Operands: if=FILE of=FILE bs=N ibs=N obs=N count=N skip=N seek=N status=none|noxfer|progress\n" +
		"conv=notrunc,ucase,lcase,fsync,fdatasync iflag=fullblock,skip_bytes,count_bytes oflag=append,seek_bytes",
	Run: func(c *command.Call, o *ddOptions) error {
		o.inBlock, o.outBlock, o.count = 512, 512, -1
		for _, operand := range c.Args {
			if err := o.set(operand); err != nil {
				return err
			}
		}
		in, err := c.Open(cmp.Or(o.input, "-"))
		if err != nil {
			return fmt.Errorf("failed to open %s: %w", command.Quote(o.input), err)
		}
		in.Skip(o.inBytes(o.skip, o.inBlock, "skip_bytes"))
		var copied int64
		if o.output == "" && o.seek > 0 {
			return command.Unsupported("seek without of", "")
		} else if o.output == "" {
			copied = o.copy(c, c.Stdout, in)
		} else if copied, err = o.copyToFile(c, in); err != nil {
			return fmt.Errorf("failed to open %s: %w", command.Quote(o.output), err)
		}
		if err := in.Err(); err != nil {
			c.Errorf("error reading %s: %w", command.Quote(o.input), err)
		}
		if o.status != "none" {
			c.Stderr.Printf("%d+%d records in\n%d+%d records out\n", copied/o.inBlock, min(copied%o.inBlock, 1), copied/o.outBlock, min(copied%o.outBlock, 1))
		}
		if o.status != "none" && o.status != "noxfer" {
			c.Stderr.Printf("%d bytes copied\n", copied)
		}
		return nil
	},
})

func (o *ddOptions) set(operand string) error {
	name, value, _ := strings.Cut(operand, "=")
	n, isNumber := command.ParseSize(strings.TrimSuffix(value, "c"))
	switch name {
	case "if":
		o.input = value
	case "of":
		o.output = value
	case "status":
		o.status = value
	case "conv", "iflag", "oflag":
		for flag := range strings.SplitSeq(value, ",") {
			if o.flags = append(o.flags, flag); !slices.Contains(strings.Fields("notrunc ucase lcase fsync fdatasync fullblock skip_bytes count_bytes append seek_bytes"), flag) {
				return command.Unsupported(name+"="+flag, "")
			}
		}
	case "bs", "ibs", "obs", "count", "skip", "seek":
		if !isNumber || n == 0 && strings.HasSuffix(name, "bs") {
			return fmt.Errorf("invalid number: %s", command.Curly(value))
		}
		if name == "bs" {
			o.outBlock = n
		}
		*map[string]*int64{"bs": &o.inBlock, "ibs": &o.inBlock, "obs": &o.outBlock, "count": &o.count, "skip": &o.skip, "seek": &o.seek}[name] = n
	default:
		return command.Usagef("unrecognized operand %s", command.Curly(operand))
	}
	return nil
}

func (o *ddOptions) has(flag string) bool { return slices.Contains(o.flags, flag) }

func (o *ddOptions) inBytes(n, block int64, unless string) int64 {
	if o.has(unless) {
		block = 1
	}
	if n < 0 || n > math.MaxInt64/block {
		return math.MaxInt64
	}
	return n * block
}

func (o *ddOptions) copy(c *command.Call, w *command.Writer, in *command.Reader) int64 {
	if to := w; o.has("ucase") || o.has("lcase") {
		upper := o.has("ucase")
		w = stream.Direct(c.Budget, stream.TargetFunc(func(data []byte) error {
			c.Step(len(data))
			for _, b := range data {
				if upper {
					b = toUpper(b)
				} else if isLetter(b) {
					b |= 0x20
				}
				to.PutByte(b)
			}
			return nil
		}))
	}
	return copyBytes(w, in, o.inBytes(o.count, o.inBlock, "count_bytes"))
}

// copyToFile writes the file anew, with what it keeps of the old content before and after the copy.
func (o *ddOptions) copyToFile(c *command.Call, in *command.Reader) (copied int64, err error) {
	var old []byte
	way, offset := vfs.Overwrite, o.inBytes(o.seek, o.outBlock, "seek_bytes")
	if o.has("append") && o.has("notrunc") {
		way, offset = vfs.Append, 0
	} else if info, _ := c.Files.Stat(o.output); info.Size > 0 && (offset > 0 || o.has("notrunc")) {
		if old, err = c.Files.ReadFile(&c.Meter, o.output); err != nil {
			return 0, err
		}
	}
	out, err := c.Files.Create(o.output, way, 0o666)
	if err != nil {
		return 0, err
	}
	kept := min(offset, int64(len(old)))
	out.Put(old[:kept])
	out.Repeat(0, int(offset-kept))
	if copied = o.copy(c, out.Writer, in); o.has("notrunc") {
		out.Put(old[min(kept+copied, int64(len(old))):])
	}
	return copied, out.Close()
}
