package text

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/stream"
)

type tailOptions struct {
	excerpt
	fromStart, follow, retry bool
}

var tail = command.Define(command.Spec[tailOptions]{
	Name:    "tail",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the last 10 lines of each file.",
	Rewrite: func(args []string) []string { return rewriteCount(args, "-+") },
	Refused: "--pid --max-unchanged-stats",
	Options: func() []command.Option[tailOptions] {
		return []command.Option[tailOptions]{
			command.Value("-n --lines=[+]NUM", "print the last NUM lines; with +, from line NUM on",
				func(o *tailOptions, v string) error { return o.setCount(v, false) }),
			command.Value("-c --bytes=[+]NUM", "print the last NUM bytes; with +, from byte NUM on",
				func(o *tailOptions, v string) error { return o.setCount(v, true) }),
			command.Flag("-f", "go on printing what is added to the files of these names", func(o *tailOptions) { o.follow = true }),
			command.Text("--follow[=HOW]", "-f", func(o *tailOptions, _ string) { o.follow = true }),
			command.Flag("--retry", "with -f, wait for missing files", func(o *tailOptions) { o.retry = true }),
			command.Flag("-F", "-f --retry", func(o *tailOptions) { o.follow, o.retry = true, true }),
			command.NoEffect[tailOptions]("-s --sleep-interval=N", "additions are printed as they come"),
			command.Flag("-q --quiet --silent", "never print file names", func(o *tailOptions) { o.quiet, o.verbose = true, false }),
			command.Flag("-v --verbose", "always print file names", func(o *tailOptions) { o.quiet, o.verbose = false, true }),
			command.Flag("-z --zero-terminated", "lines end in NUL", func(o *tailOptions) { o.zero = true }),
		}
	},
	Run: func(c *command.Call, o *tailOptions) error {
		var followed []followedFile
		for in := range o.inputs(c) {
			if o.fromStart {
				o.copyFrom(c, in.Reader)
			} else {
				o.copyLast(c, in.Reader)
			}
			if info, regular := files.InfoOf(in.Reader); o.follow && regular && in.Name != "-" {
				followed = append(followed, followedFile{in.Name, info.Size})
			}
		}
		if !o.follow {
			return nil
		}
		return o.followFiles(c, followed)
	},
})

func (o *tailOptions) setCount(value string, inBytes bool) error {
	o.fromStart = strings.HasPrefix(value, "+")
	return o.excerpt.setCount(strings.TrimPrefix(value, "-"), inBytes)
}

func (o *tailOptions) copyFrom(c *command.Call, in *command.Reader) {
	if o.inBytes {
		in.Skip(max(o.count-1, 0))
	}
	for left := o.count - 1; !o.inBytes && left > 0 && in.Peek() != nil; {
		end, units := o.advance(in.Peek(), left)
		in.Consume(end)
		left -= units
	}
	c.Stdout.Copy(in)
}

// startOfLast returns where the last units of data start, or -1 if it has no more than those.
func (o *tailOptions) startOfLast(data []byte) int {
	if o.inBytes || o.count == 0 || len(data) == 0 {
		return int(max(int64(len(data))-o.count, -1))
	}
	start, _ := o.retreat(data[:len(data)-1], o.count)
	return start
}

// retreat returns what follows the nth delimiter from the end of data, or -1 and how many are missing.
func (o *tailOptions) retreat(data []byte, n int64) (start int, missing int64) {
	const block = 2048 // counting is much faster than searching backward
	end := len(data)
	for ; end > block; end -= block {
		units := o.units(data[end-block : end])
		if units >= n {
			break
		}
		n -= units
	}
	for ; n > 0; n-- {
		if end = stream.LastIndexByte(data[:end], o.delimiter()); end < 0 {
			return -1, n
		}
	}
	return end + 1, 0
}

func (o *tailOptions) copyLast(c *command.Call, in *command.Reader) {
	defer c.ReleaseTo(c.Held())
	size, regular := in.Remaining()
	switch {
	case !regular:
		held := o.readLast(c, in)
		c.Stdout.Put(held[max(o.startOfLast(held), 0):])
	case o.inBytes || o.count == 0:
		in.Skip(max(size-o.count, 0))
	default:
		file, start := fileWindow{in: in}, int64(0)
		for end, left, width := size-1, o.count, int64(8<<10); end > 0 && left > 0; end, width = start, windowSize {
			var at int
			start = max(end-width, 0)
			at, left = o.retreat(file.read(c, start, end), left)
			start += int64(max(at, 0))
		}
		file.seek(start)
	}
	if regular {
		c.Stdout.Copy(in)
	}
}

// readLast reads to the end, and returns at least the last units and the byte before them.
func (o *tailOptions) readLast(c *command.Call, in *command.Reader) (held []byte) {
	kept := 0
	for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
		if start := o.startOfLast(chunk); start > 0 {
			held, chunk, kept = held[:0], chunk[start-1:], 0
		}
		if held = budget.Append(&c.Meter, held, chunk...); len(held) > 2*kept {
			held = held[:copy(held, held[max(o.startOfLast(held)-1, 0):])]
			kept = len(held)
		}
	}
	return held
}

type followedFile struct {
	name string
	size int64
}

func (o *tailOptions) followFiles(c *command.Call, followed []followedFile) error {
	current := ""
	if len(followed) > 0 {
		current = followed[len(followed)-1].name
	}
	for _, name := range c.Args {
		c.Step(len(followed))
		if o.retry && name != "-" && !slices.ContainsFunc(followed, func(f followedFile) bool { return f.name == name }) {
			followed = append(followed, followedFile{name: name})
		}
	}
	if len(followed) == 0 && c.Status != 0 {
		return errors.New("no files remaining")
	}
	for len(followed) > 0 && c.Stdout.Wanted() {
		c.Sleep(10 * time.Millisecond)
		for i := range followed {
			current = o.copyAdded(c, &followed[i], current)
		}
	}
	return nil
}

// copyAdded returns the name of the file that was printed from last.
func (o *tailOptions) copyAdded(c *command.Call, file *followedFile, current string) string {
	in, err := c.Files.Open(file.name)
	if err != nil {
		file.size = 0
		return current
	}
	defer in.Close()
	if size, _ := in.Remaining(); size < file.size {
		c.Warnf("%s: file truncated", command.QuoteIfNeeded(file.name))
		file.size = 0
	}
	in.Skip(file.size)
	for chunk := in.Chunk(); chunk != nil; chunk = in.Chunk() {
		if current != file.name {
			o.putHeading(c, file.name)
		}
		c.Stdout.Put(chunk)
		current, file.size = file.name, file.size+int64(len(chunk))
	}
	return current
}
