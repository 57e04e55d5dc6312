package text

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

// excerpt is what head and tail share.
type excerpt struct {
	lineEnd
	count                   int64
	counted, inBytes        bool
	quiet, verbose, started bool
}

func (e *excerpt) setCount(value string, inBytes bool) error {
	if e.count, e.counted = command.ParseSize(value); e.counted {
		e.inBytes = inBytes
		return nil
	}
	if inBytes {
		return fmt.Errorf("invalid number of bytes: %s", command.Curly(value))
	}
	return fmt.Errorf("invalid number of lines: %s", command.Curly(value))
}

// units counts the bytes or the ended lines of data.
func (e *excerpt) units(data []byte) int64 {
	if e.inBytes {
		return int64(len(data))
	}
	return int64(bytes.Count(data, []byte{e.delimiter()}))
}

// advance returns where data's first n units end, and how many of them it holds whole.
func (e *excerpt) advance(data []byte, n int64) (end int, units int64) {
	if e.inBytes {
		n = min(n, int64(len(data)))
		return int(n), n
	}
	// Counting is much faster than searching, where a block cannot hold too many.
	for block := int(min(n, int64(len(data)))); block > 64; block = int(min(n-units-1, int64(len(data)-end))) {
		units, end = units+e.units(data[end:end+block-1]), end+block-1
	}
	for ; units < n; units++ {
		i := bytes.IndexByte(data[end:], e.delimiter())
		if i < 0 {
			return len(data), units
		}
		end += i + 1
	}
	return end, units
}

// inputs yields the operands, each after its heading.
func (e *excerpt) inputs(c *command.Call) iter.Seq[command.Input] {
	if !e.counted {
		e.count = 10
	}
	return func(yield func(command.Input) bool) {
		for in := range c.Inputs(c.Args, command.Complaints{Open: "cannot open %q for reading", Read: "error reading %q"}) {
			if e.putHeading(c, in.Name); !yield(in) {
				return
			}
		}
	}
}

func (e *excerpt) putHeading(c *command.Call, name string) {
	if !e.verbose && (len(c.Args) <= 1 || e.quiet) {
		return
	}
	if e.started {
		c.Stdout.PutByte('\n')
	}
	if e.started = true; name == "-" {
		name = "standard input"
	}
	c.Stdout.PutLine("==> " + name + " <==")
}

// rewriteCount respells a leading count in the old style, such as -5 or -20c, which starts with one of signs.
func rewriteCount(args []string, signs string) []string {
	if len(args) == 0 || len(args[0]) < 2 || !strings.Contains(signs, args[0][:1]) {
		return args
	}
	letters := strings.TrimLeft(args[0][1:], "0123456789")
	count := strings.TrimPrefix(strings.TrimSuffix(args[0], letters), "-")
	if count == "" || count == "+" {
		return args
	}
	option := "-n"
	if rest, ok := strings.CutPrefix(letters, "c"); ok {
		option, letters = "-c", rest
	}
	respelled := []string{option, count}
	if letters = strings.TrimPrefix(letters, "l"); letters != "" {
		respelled = append(respelled, "-"+letters)
	}
	return append(respelled, args[1:]...)
}
