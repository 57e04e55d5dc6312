package interp

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/vars"
	"github.com/whelk-sh/whelk/vfs"
)

// inputFor returns what read or mapfile reads, and the byte that ends a line.
func (sh *Shell) inputFor(f *flags) (in *stream.Reader, delimiter byte) {
	if delimiter = '\n'; f.has('d') {
		delimiter = (f.value('d') + "\x00")[0]
	}
	if !f.has('u') {
		return sh.stdin(), delimiter
	}
	fd, ok := parseInteger(f.value('u'))
	switch {
	case !ok || fd < 0 || fd > math.MaxInt32:
		sh.complain("%s: %s: invalid file descriptor specification", f.name, f.value('u'))
	case sh.descriptor(int(fd)) == nil:
		sh.complain("%s: %d: invalid file descriptor: %v", f.name, fd, vfs.ErrBadFile)
	default:
		in = sh.readerOf(sh.descriptor(int(fd)))
	}
	return in, delimiter
}

// countOption reads an option's number, which is fallback if the option is not given.
func (sh *Shell) countOption(f *flags, letter byte, fallback int64, what string) (int64, bool) {
	if !f.has(letter) {
		return fallback, true
	}
	n, ok := parseInteger(f.value(letter))
	if !ok || n < 0 {
		sh.complain("%s: %s: invalid %s", f.name, f.value(letter), what)
	}
	return n, ok && n >= 0
}

// record is what one read took in.
type record struct {
	text     string
	escaped  []int // offsets of the characters that a backslash quoted, in order
	complete bool
}

func read(sh *Shell, f *flags, names []string) int {
	in, delimiter := sh.inputFor(f)
	limitOption := byte('n')
	if f.has('N') {
		limitOption = 'N'
	}
	limit, ok := sh.countOption(f, limitOption, -1, "number")
	if in == nil || !ok {
		return 1
	}
	if len(names) > 0 && !vars.IsName(names[0]) {
		if _, _, valid := splitReference(names[0]); !valid {
			return sh.complain("read: `%s': not a valid identifier", names[0])
		}
	}
	var r record
	if f.has('t') {
		seconds, err := strconv.ParseFloat(f.value('t'), 64)
		if err != nil || seconds < 0 || math.IsNaN(seconds) {
			return sh.complain("read: %s: invalid timeout specification", f.value('t'))
		}
		if arrived := sh.awaitInput(in, seconds); seconds == 0 {
			return statusOf(arrived)
		} else if !arrived {
			sh.assignRecord(f, names, &r)
			return 142
		}
	}
	if limit < 0 && f.has('r') {
		line := in.Line(delimiter)
		if r.complete = len(line) > 0 && line[len(line)-1] == delimiter; r.complete {
			line = line[:len(line)-1]
		}
		// It is copied, since assigning may let another task read.
		e := sh.expander(asText)
		defer e.drop()
		e.room(len(line))
		sh.scratch = append(sh.scratch, line...)
		sh.scratch = sh.scratch[:e.start+len(withoutNULs(sh.scratch[e.start:]))]
		r.text = e.view()
	} else {
		r = sh.readCharacters(in, f, delimiter, limit)
	}
	if err := in.Err(); err != nil {
		return sh.complain("read: read error: %s: %v", max(f.value('u'), "0"), err)
	}
	return statusOf(sh.assignRecord(f, names, &r) && r.complete)
}

// awaitInput reports whether input, or its end, comes within a time.
func (sh *Shell) awaitInput(in *stream.Reader, seconds float64) bool {
	const poll = 2 * time.Millisecond
	sh.run.Scheduler.Yield()
	for left := time.Duration(min(seconds, 1e9) * float64(time.Second)); !in.Ready(); left -= poll {
		if left <= 0 {
			return false
		}
		sh.run.Scheduler.Sleep(min(left, poll))
	}
	return true
}

func (sh *Shell) readCharacters(in *stream.Reader, f *flags, delimiter byte, limit int64) (r record) {
	var text []byte
	wide, escaping := limit > 0 && sh.utf8(), false
	for count, start := int64(0), 0; count != limit; {
		next := in.Peek()
		if next == nil {
			r.text = stream.String(text)
			return r
		}
		c := next[0]
		in.Consume(1)
		switch sh.meter.Step(1); {
		case escaping:
			if escaping = false; c == '\n' {
				continue
			}
			r.escaped = budget.Append(&sh.meter, r.escaped, len(text))
		case c == '\\' && !f.has('r'):
			escaping = true
			continue
		case c == delimiter && !f.has('N'):
			limit = count
			continue
		}
		if c == 0 {
			continue
		}
		if text = append(budget.Grow(&sh.meter, text, 1), c); !wide || utf8.FullRune(text[start:]) {
			count, start = count+1, len(text)
		}
	}
	r.text, r.complete = stream.String(text), true
	return r
}

// cutter divides a record into fields.
type cutter struct {
	*record
	sh         *Shell
	separators string
	at         int
}

func (c *cutter) isEscaped(at int) bool {
	if c.escaped == nil {
		return false
	}
	_, found := slices.BinarySearch(c.escaped, at)
	return found
}

func (c *cutter) isBlank(at int) bool {
	return at < len(c.text) && isSpace(c.text[at]) && strings.IndexByte(c.separators, c.text[at]) >= 0 && !c.isEscaped(at)
}

func (c *cutter) skipBlanks() {
	for c.isBlank(c.at) {
		c.at++
	}
}

// separator finds the next one from the place on.
func (c *cutter) separator() (at, size int) {
	for at = c.at; ; at += size {
		var offset int
		offset, size = c.sh.nextSeparator(c.text[at:], c.separators)
		if at += offset; size == 0 || !c.isEscaped(at) {
			return at, size
		}
	}
}

// next returns a field, and passes the delimiter after it.
func (c *cutter) next() string {
	end, size := c.separator()
	field, blank := c.text[c.at:end], c.isBlank(end)
	c.at = end + size
	if c.skipBlanks(); blank && c.at < len(c.text) && strings.IndexByte(c.separators, c.text[c.at]) >= 0 {
		if end, size = c.separator(); end == c.at {
			c.at += size
			c.skipBlanks()
		}
	}
	return field
}

// last returns what the last variable gets: one field if that is all there is, or else the rest.
func (c *cutter) last() string {
	start, end := c.at, len(c.text)
	if field := c.next(); c.at == end {
		return field
	}
	for end > start && isSpace(c.text[end-1]) && strings.IndexByte(c.separators, c.text[end-1]) >= 0 {
		end--
	}
	return c.text[start:end]
}

func (sh *Shell) assignRecord(f *flags, names []string, r *record) bool {
	if len(names) == 0 && !f.has('a') {
		return sh.set(sh.placeOf(nameReply), r.text, false)
	}
	c := cutter{record: r, sh: sh}
	if !f.has('N') {
		c.separators = sh.separators()
	}
	if c.skipBlanks(); f.has('a') {
		var fields []string
		for c.at < len(c.text) {
			fields = budget.Append(&sh.meter, fields, c.next())
		}
		if !vars.IsName(f.value('a')) {
			return sh.complain("read: `%s': not a valid identifier", f.value('a')) == 0
		}
		name := vars.NameOf(f.value('a'))
		return sh.holdsList(f.name, name) && sh.setList(name, fields)
	}
	for _, name := range names[:len(names)-1] {
		if !sh.setNamed(name, c.next()) {
			return false
		}
	}
	return sh.setNamed(names[len(names)-1], c.last())
}

// holdsList reports whether a variable can become an indexed array, and complains if not.
func (sh *Shell) holdsList(command string, name vars.Name) bool {
	return !sh.lookup(name).Is(vars.Associative) || sh.complain("%s: %s: not an indexed array", command, name.Text) == 0
}

func mapfile(sh *Shell, f *flags, args []string) int {
	in, delimiter := sh.inputFor(f)
	count, countOK := sh.countOption(f, 'n', 0, "line count")
	skip, skipOK := sh.countOption(f, 's', 0, "line count")
	origin, originOK := sh.countOption(f, 'O', 0, "array origin")
	quantum, quantumOK := sh.countOption(f, 'c', 5000, "callback quantum")
	name := "MAPFILE"
	if len(args) > 0 {
		name = args[0]
	}
	if in == nil || !countOK || !skipOK || !originOK || !quantumOK {
		return 1
	}
	if !vars.IsName(name) {
		return sh.complain("%s: `%s': not a valid identifier", f.name, name)
	}
	p := sh.placeOf(vars.NameOf(name))
	if !sh.holdsList(f.name, p.name) || !f.has('O') && !sh.setList(p.name, nil) {
		return 1
	}
	p.element, p.index = true, origin
	for n := -skip; count == 0 || n < count; n++ {
		line := in.Line(delimiter)
		if line == nil {
			break
		}
		if n < 0 {
			continue
		}
		if f.has('t') && line[len(line)-1] == delimiter {
			line = line[:len(line)-1]
		}
		text, _, _ := strings.Cut(stream.String(line), "\x00")
		if f.has('C') && (n+1)%max(quantum, 1) == 0 {
			held := sh.meter.Held()
			text = sh.keep(stream.Bytes(text))
			eval(sh, nil, []string{f.value('C'), strconv.FormatInt(p.index, 10), sh.singleQuote(text)})
			sh.meter.ReleaseTo(held)
		}
		if !sh.set(p, text, false) {
			return 1
		}
		p.index++
	}
	if err := in.Err(); err != nil {
		sh.notice(f.name + ": read error: " + err.Error()) // which Bash takes for the end
	}
	return 0
}
