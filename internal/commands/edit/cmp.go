package edit

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type cmpOptions struct {
	listAll, silent, showBytes, limited bool
	limit                               int64
	skip                                [2]int64
}

var cmpCommand = command.Define(command.Spec[cmpOptions]{
	Name:    "cmp",
	Usage:   "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
	Summary: "Compare two files byte by byte.",
	Failure: 2,
	Refused: "-v",
	Options: func() []command.Option[cmpOptions] {
		return []command.Option[cmpOptions]{
			command.Flag("-b -c --print-bytes", "print the bytes that differ", func(o *cmpOptions) { o.showBytes = true }),
			command.Value("-i --ignore-initial=SKIP1[:SKIP2]", "skip the first bytes of the files", func(o *cmpOptions, v string) error {
				first, second, both := strings.Cut(v, ":")
				if !both {
					second = first
				}
				return o.setSkips([]string{first, second})
			}),
			command.Flag("-l --verbose", "list every difference", func(o *cmpOptions) { o.listAll = true }),
			command.Value("-n --bytes=LIMIT", "compare at most LIMIT bytes", func(o *cmpOptions, v string) error {
				if o.limit, o.limited = command.ParseSize(v); !o.limited {
					return command.Usagef("invalid --bytes value '%s'", v)
				}
				return nil
			}),
			command.Flag("-s --quiet --silent", "print nothing", func(o *cmpOptions) { o.silent = true }),
		}
	},
	Run: func(c *command.Call, o *cmpOptions) error {
		switch {
		case o.listAll && o.silent:
			return misuse(c, "options -l and -s are incompatible")
		case len(c.Args) == 0:
			return misuse(c, "missing operand after 'cmp'")
		case len(c.Args) > 4:
			return misuse(c, "extra operand '%s'", c.Args[4])
		}
		if err := o.setSkips(c.Args[min(len(c.Args), 2):]); err != nil {
			return err
		}
		names := [2]string{"-", "-"}
		copy(names[:], c.Args)
		var inputs [2]*command.Reader
		for i, name := range names {
			var err error
			if inputs[i], err = c.Open(name); err != nil && o.silent {
				return command.Exit(2)
			} else if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			inputs[i].Skip(o.skip[i])
		}
		if inputs[0] == inputs[1] {
			return nil
		}
		return o.compare(c, names, inputs)
	},
})

func (o *cmpOptions) setSkips(values []string) error {
	for i, value := range values {
		skip, ok := command.ParseSize(value)
		if n, err := strconv.ParseUint(value, 0, 63); err == nil {
			skip, ok = int64(n), true
		}
		if o.skip[i] = skip; !ok {
			return command.Usagef("invalid --ignore-initial value '%s'", value)
		}
	}
	return nil
}

// mismatch returns the index of the first byte at which two slices of one length differ, or that length.
func mismatch(a, b []byte) (i int) {
	const stride = 256
	for i+stride <= len(a) && bytes.Equal(a[i:i+stride], b[i:i+stride]) {
		i += stride
	}
	for i < len(a) && a[i] == b[i] {
		i++
	}
	return i
}

func (o *cmpOptions) compare(c *command.Call, names [2]string, inputs [2]*command.Reader) error {
	if !o.limited {
		o.limit = math.MaxInt64
	}
	largest := o.limit
	for _, in := range inputs {
		if size, regular := in.Remaining(); regular {
			largest = min(largest, size)
		}
	}
	var offset, lines int64
	for last := byte('\n'); offset < o.limit; {
		a, b := inputs[0].Peek(), inputs[1].Peek()
		n := int(min(int64(len(a)), int64(len(b)), o.limit-offset))
		if n == 0 {
			return o.reportEnd(c, names, inputs, offset, lines, last)
		}
		same := mismatch(a[:n], b[:n])
		offset, lines = offset+int64(same), lines+int64(bytes.Count(a[:same], []byte{'\n'}))
		if same < n {
			c.Step(64)
			offset, c.Status = offset+1, 1
			if o.reportByte(c, names, a[same], b[same], offset, lines, largest); !o.listAll {
				return nil
			}
			same++
		}
		last = a[same-1]
		inputs[0].Consume(same)
		inputs[1].Consume(same)
	}
	return nil
}

func (o *cmpOptions) reportByte(c *command.Call, names [2]string, a, b byte, offset, lines, largest int64) {
	switch width := len(strconv.FormatInt(largest, 10)); {
	case o.silent:
	case o.listAll && o.showBytes:
		c.Stdout.Printf("%*d %3o %-4s %3o %s\n", width, offset, a, visible(a), b, visible(b))
	case o.listAll:
		c.Stdout.Printf("%*d %3o %3o\n", width, offset, a, b)
	case o.showBytes:
		c.Stdout.Printf("%s %s differ: byte %d, line %d is %3o %s %3o %s\n", names[0], names[1], offset, lines+1, a, visible(a), b, visible(b))
	case c.UTF8():
		c.Stdout.Printf("%s %s differ: byte %d, line %d\n", names[0], names[1], offset, lines+1)
	default:
		c.Stdout.Printf("%s %s differ: char %d, line %d\n", names[0], names[1], offset, lines+1)
	}
}

func (o *cmpOptions) reportEnd(c *command.Call, names [2]string, inputs [2]*command.Reader, offset, lines int64, last byte) error {
	for i, in := range inputs {
		if err := in.Err(); err != nil {
			return fmt.Errorf("%s: %w", names[i], err)
		}
	}
	shorter := names[0]
	switch {
	case inputs[0].Buffered() > 0:
		shorter = names[1]
	case inputs[1].Buffered() == 0:
		return nil
	}
	switch {
	case o.silent:
		return command.Exit(1)
	case offset == 0:
		return command.Failf(1, "EOF on %s which is empty", shorter)
	case o.listAll:
		return command.Failf(1, "EOF on %s after byte %d", shorter, offset)
	case last == '\n':
		return command.Failf(1, "EOF on %s after byte %d, line %d", shorter, offset, lines)
	}
	return command.Failf(1, "EOF on %s after byte %d, in line %d", shorter, offset, lines+1)
}

// visible spells a byte as cat -v does.
func visible(c byte) (text string) {
	if c >= 0x80 {
		text, c = "M-", c-0x80
	}
	if c < ' ' || c == 0x7f {
		text, c = text+"^", c^0x40
	}
	return text + string(rune(c))
}
