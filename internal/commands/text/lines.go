package text

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

// lineEnd is set by -z.
type lineEnd struct{ zero bool }

func (e lineEnd) delimiter() byte {
	if e.zero {
		return 0
	}
	return '\n'
}

func (e lineEnd) putLine(w *command.Writer, line []byte) {
	w.Put(line)
	w.PutByte(e.delimiter())
}

// lines yields the rest of an input's lines without their delimiters. Each is valid until the next.
func lines(c *command.Call, in *command.Reader, delimiter byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for block := in.Lines(delimiter); block != nil; block = in.Lines(delimiter) {
			for len(block) > 0 {
				c.Step(4)
				end := bytes.IndexByte(block, delimiter)
				if end < 0 {
					end = len(block)
				}
				if !yield(block[:end]) {
					return
				}
				block = block[min(end+1, len(block)):]
			}
		}
	}
}

// pieceSize bounds the work between two charges, and the scratch space, of a command that transforms bytes.
const pieceSize = 16 << 10

// pieces yields the rest of an input in pieces of at most pieceSize, and charges a step for each byte.
func pieces(c *command.Call, in *command.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
			for len(chunk) > 0 {
				n := min(len(chunk), pieceSize)
				if c.Step(n/2 + 1); !yield(chunk[:n]) {
					return
				}
				chunk = chunk[n:]
			}
		}
	}
}

// inputs yields the operands, with the plain wording of failures.
func inputs(c *command.Call) iter.Seq[command.Input] { return c.Inputs(c.Args, command.Complaints{}) }

// operandCount checks that there are between least and most operands.
func operandCount(c *command.Call, least, most int) error {
	switch n := len(c.Args); {
	case n > most:
		return command.Usagef("extra operand %s", command.Curly(c.Args[most]))
	case n >= least:
		return nil
	case n == 0:
		return command.Usagef("missing operand")
	}
	return command.Usagef("missing operand after %s", command.Curly(c.Args[len(c.Args)-1]))
}

func fileError(name string, err error) error {
	return fmt.Errorf("%s: %w", command.QuoteIfNeeded(name), err)
}

// setNumber parses a count of at least least. Complaint starts the message for any other text.
func setNumber(into *int, text string, least int, complaint string) error {
	n, ok := command.ParseCount(text)
	switch {
	case !ok:
		return fmt.Errorf("%s: %s", complaint, command.Curly(text))
	case n < int64(least):
		return fmt.Errorf("%s: %s: Numerical result out of range", complaint, command.Curly(text))
	}
	*into = int(min(n, math.MaxInt32))
	return nil
}

// putPadded writes a count at the right of a field.
func putPadded(w *command.Writer, n int64, width int) {
	out := w.Spare()
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		out = append(out, ' ')
	}
	w.PutSpare(strconv.AppendInt(out, n, 10))
}

// writeTo hands write the named file, or stdout if the name is empty.
func writeTo(c *command.Call, name string, write func(*command.Writer) error) error {
	if name == "" {
		return write(c.Stdout)
	}
	out, err := c.Files.Create(name, vfs.Overwrite, 0o666)
	if err != nil {
		return fileError(name, err)
	}
	return cmp.Or(write(out.Writer), out.Close())
}

// secondOperand is the output of a command whose operands are [INPUT [OUTPUT]], or "" for stdout.
func secondOperand(c *command.Call) string {
	if len(c.Args) < 2 || c.Args[1] == "-" {
		return ""
	}
	return c.Args[1]
}

func isBlank(c byte) bool  { return c == ' ' || c == '\t' || c == '\n' }
func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }
func isPrint(c byte) bool  { return ' ' <= c && c <= '~' }

func toUpper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

// skipBlanks returns the first position from at on that is not a blank.
func skipBlanks(line []byte, at int) int {
	for at < len(line) && isBlank(line[at]) {
		at++
	}
	return at
}

// skipWord returns the first position from at on that is a blank.
func skipWord(line []byte, at int) int {
	for at < len(line) && !isBlank(line[at]) {
		at++
	}
	return at
}

// ordinaryRun counts the bytes before the first tab, line end, backspace or other low control.
func ordinaryRun(text []byte) int {
	for i, c := range text {
		if c <= '\r' {
			return i
		}
	}
	return len(text)
}

// compareFolded is bytes.Compare with ASCII letters in upper case.
func compareFolded(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		if difference := int(toUpper(a[i])) - int(toUpper(b[i])); difference != 0 {
			return difference
		}
	}
	return len(a) - len(b)
}

// namesFrom reads the NUL-ended file names of --files0-from in place of the operands.
func namesFrom(c *command.Call, list string) error {
	if list == "" {
		return nil
	}
	if err := operandCount(c, 0, 0); err != nil {
		return err
	}
	c.Args = nil
	for in := range c.Inputs([]string{list}, command.Complaints{Open: "cannot open %q for reading"}) {
		for name := range lines(c, in.Reader, 0) {
			c.Reserve(len(name) + 32)
			c.Args = append(c.Args, string(name))
		}
	}
	if len(c.Args) == 0 {
		return command.Exit(c.Status)
	}
	return nil
}

// increment adds one to the decimal number that ends at last, and widens it if it has no blank to take.
func increment(text []byte, last int) []byte {
	for ; last >= 0 && text[last] == '9'; last-- {
		text[last] = '0'
	}
	if last < 0 {
		return slices.Insert(text, 0, '1')
	}
	text[last] = max(text[last], '0') + 1
	return text
}
