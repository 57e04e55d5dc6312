// Package regex is the one regular-expression engine. Start with [Compile].
//
// Every dialect parses into one tree and compiles into one program. Required literals rule out most text, a lazy DFA
// says whether the rest matches, and a backtracker says where. The backtracker starts to remember its failures once it
// has done more than linear work, so only back-references, lookaround and atomic groups can cost more than the length
// of the text times that of the pattern. All work and memory are charged to the meter that a call is handed.
//
// A Regexp keeps caches and is not safe for concurrent use: give each worker a [Regexp.Clone].
package regex

import (
	"bytes"
	"slices"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// Dialect is a syntax. Those before Perl find the leftmost longest match, and the rest the leftmost first.
type Dialect uint8

// The dialects.
const (
	Basic     Dialect = iota // POSIX BRE with GNU's extensions
	Extended                 // POSIX ERE with GNU's extensions
	Awk                      // ERE with awk's escapes, where \b is a backspace and \y a word boundary
	Emacs                    // the default of find -regex
	Fixed                    // a plain string
	Perl                     // PCRE, without recursion and conditions
	Oniguruma                // Perl as jq reads it
	Rust                     // ripgrep's default: Perl without lookaround and back-references
)

// Options say how a pattern is read. The zero value is a BRE as regcomp(3) reads it, over UTF-8.
type Options struct {
	Dialect    Dialect
	IgnoreCase bool
	// Bytes makes each byte a character. Otherwise text is UTF-8, and only a literal matches an invalid byte.
	Bytes bool
	// Multiline lets ^ and $ match at newlines. In the POSIX dialects it also keeps . and [^x] from matching one.
	Multiline bool
	// DotAll and FreeSpacing are Perl's s and x flags.
	DotAll, FreeSpacing bool
	// Longest prefers the longest match in any dialect.
	Longest bool
	// Word allows no word character next to the match, and Whole nothing but the edges of the text or line.
	Word, Whole bool
	// Grep takes a misplaced operator of an ERE as grep does, instead of failing.
	Grep bool
	// Sed adds escapes such as \n, \t and \x41, in brackets too.
	Sed bool
}

// Error is a fault in a pattern, worded as the dialect's own tool does.
type Error struct {
	Message string
	// Offset is about where in the pattern it lies.
	Offset int
	// Unsupported marks a valid pattern that this engine refuses. Message then names the construct.
	Unsupported bool
}

func (e *Error) Error() string {
	if e.Unsupported {
		return e.Message + " is not supported"
	}
	return e.Message
}

// Regexp is a compiled pattern.
type Regexp struct {
	*program
	held int // bytes reserved
	// effort counts the bytes searched until filters and DFAs are worth building.
	effort      int
	filter      *filter
	whole, line *dfa
	matcher     backtracker
}

// warmUp is the effort at which a Regexp stops using the bare backtracker.
const warmUp = 1024

// Compile parses a pattern. Its memory, and that of the caches that grow as it is used, is charged to the meter
// until [Regexp.Free] or the end of the command. The error is an [*Error].
func Compile(m *budget.Meter, pattern string, o Options) (*Regexp, error) {
	return CompileAny(m, []string{pattern}, o)
}

// CompileAny compiles the alternation of the patterns. With none, nothing matches.
func CompileAny(m *budget.Meter, patterns []string, o Options) (re *Regexp, err error) {
	mark := m.Held()
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			m.ReleaseTo(mark)
			re, err = nil, failure
		default:
			panic(failure)
		}
	}()
	m.Reserve(1024)
	re = &Regexp{program: compile(m, patterns, o)}
	re.held = m.Held() - mark
	return re, nil
}

// Clone returns a Regexp for another goroutine. It shares the program, which stays charged to the original.
func (re *Regexp) Clone() *Regexp { return &Regexp{program: re.program, effort: re.effort} }

// Size is the memory that is charged for the Regexp.
func (re *Regexp) Size() int { return re.held }

// Free returns the Regexp's memory to the meter that all its calls were charged to. It must not be used again.
func (re *Regexp) Free(m *budget.Meter) {
	m.Release(re.held)
	re.held = 0
}

func (re *Regexp) reserve(m *budget.Meter, n int) {
	m.Reserve(n)
	re.held += n
}

// grow is budget.Grow, kept on the Regexp's account.
func grow[E any](re *Regexp, m *budget.Meter, s []E, n int) []E {
	before := m.Held()
	s = budget.Grow(m, s, n)
	re.held += m.Held() - before
	return s
}

// Groups is the number of capturing groups.
func (re *Regexp) Groups() int { return re.groups }

// Name returns the name of a group, counted from 1, or "".
func (re *Regexp) Name(group int) string { return re.names[group] }

// Warnings are what grep says about a dubious pattern.
func (re *Regexp) Warnings() []string { return re.warnings }

// HasNewline reports whether the pattern spells out a newline.
func (re *Regexp) HasNewline() bool { return re.newline }

// HasUpper reports whether the pattern spells out a capital letter, apart from its escapes.
func (re *Regexp) HasUpper() bool { return re.upper }

// Query returns literals that any text with a match holds.
func (re *Regexp) Query(m *budget.Meter) vfs.Query {
	var query vfs.Query
	for _, c := range re.filtered(m).clauses {
		texts := make([]string, len(c))
		for i := range c {
			texts[i] = c[i].text
		}
		query = append(query, texts)
	}
	return query
}

func (re *Regexp) warm(m *budget.Meter, n int) bool {
	if re.effort < warmUp {
		if re.effort += n + 16; re.effort < warmUp {
			return false
		}
	}
	re.filtered(m)
	return true
}

// Match reports whether text holds a match.
func (re *Regexp) Match(m *budget.Meter, text []byte) bool {
	if re.anchored && !re.mayBeEmpty && (len(text) == 0 || !re.leads.has(text[0])) {
		m.Step(1)
		return false
	}
	if !re.warm(m, len(text)) {
		return re.search(m, text, 0, true)
	}
	if f := re.filter; f.useful() && !re.anchored {
		if found := f.index(m, text, 0) >= 0; !found || f.exact {
			return found
		}
	}
	return re.mayMatch(m, text, 0) && (!re.approximate && !re.softEnd || re.search(m, text, 0, true))
}

// mayMatch asks the DFA, whose yes is certain only for a pattern that it can express.
func (re *Regexp) mayMatch(m *budget.Meter, text []byte, from int) bool {
	if re.whole == nil {
		re.whole = newDFA(m, re, -1)
	}
	return re.whole.scan(m, text, from) >= 0
}

// Find returns the first match that starts at or after from, or -1, -1. Anchors and word boundaries see all of text.
func (re *Regexp) Find(m *budget.Meter, text []byte, from int) (start, end int) {
	if re.lone != nil && from <= len(text) {
		if start, end = re.findLone(m, text, from); start != end || start < 0 {
			return start, end
		}
		from = start
	}
	if !re.find(m, text, from) {
		return -1, -1
	}
	return re.matcher.best[0], re.matcher.best[1]
}

// findLone is Find for a lone set. Where a longer character would decide, it returns an empty span to go on from.
func (re *Regexp) findLone(m *budget.Meter, text []byte, from int) (start, end int) {
	for start = from; start < len(text) && !re.leads.has(text[start]); {
		start++
	}
	for end = start; end < len(text) && re.lone.narrow.has(text[end]); {
		if end++; re.leadingRun == nil {
			break
		}
	}
	switch m.Step(1 + (end-from)>>3); {
	case start == len(text):
		return -1, -1
	case re.leadingRun != nil && end < len(text) && re.leads.has(text[end]):
		return start, start
	}
	return start, end
}

// Submatch is Find that fills spans, as far as they go, with the start and end of the match and then of each group.
// A group that took no part has -1, -1.
func (re *Regexp) Submatch(m *budget.Meter, text []byte, from int, spans []int) bool {
	if len(spans) == 2 {
		spans[0], spans[1] = re.Find(m, text, from)
		return spans[0] >= 0
	}
	if !re.find(m, text, from) {
		return false
	}
	for i := copy(spans, re.matcher.best); i < len(spans); i++ {
		spans[i] = -1
	}
	return true
}

func (re *Regexp) find(m *budget.Meter, text []byte, from int) bool {
	if from > len(text) {
		return false
	}
	if re.warm(m, len(text)-from) && re.filter.useful() && !re.anchored {
		f := re.filter
		hit := f.index(m, text, max(from-re.behind, 0))
		switch {
		case hit < 0:
			return false
		case f.exact && len(f.needles) == 1 && re.groups == 0:
			re.matcher.prepare(m, re)
			re.matcher.best[0], re.matcher.best[1] = hit, hit+len(f.needles[0].text)
			return true
		case hit-from > re.maxLength:
			from = re.charStart(text, hit-re.maxLength, from)
		}
	}
	return re.search(m, text, from, false)
}

// FindLine returns the first line of block, from the line that starts at from, that holds a match, or -1, -1. The
// end is that of its content. Each line ends in the terminator, which only the last may lack.
func (re *Regexp) FindLine(m *budget.Meter, block []byte, from int, terminator byte) (start, end int) {
	warm := re.warm(m, len(block)-from)
	for ; from < len(block); from = end + 1 {
		var at int
		var certain, scanned bool
		switch {
		case !warm:
			at = from
		case re.filter.striding:
			at = re.filter.run.index(m, block, from)
		case re.filter.useful():
			at, certain = re.filter.index(m, block, from), re.filter.exact
		case re.filter.minLength >= longLine:
			at = nextLongLine(m, block, from, re.filter.minLength, terminator)
		default:
			at, scanned = re.lineDFA(m, terminator).scan(m, block, from), true
			if at < 0 {
				re.filter.rest(len(block) - from)
			} else {
				re.filter.rest(at - from)
			}
		}
		if at < 0 {
			break
		}
		start, end = from+stream.LastIndexByte(block[from:at], terminator)+1, len(block)
		if i := bytes.IndexByte(block[at:], terminator); i >= 0 {
			end = at + i
		}
		m.Step((end-start)>>6 + 2)
		if certain && (end-at >= re.maxLength || terminator == '\n' && !re.newline && re.words != nil) {
			return start, end
		}
		if warm && !scanned {
			if end > start && re.lineDFA(m, terminator).scan(m, block[:end], start) < 0 {
				re.filter.missed(start-from, end-start)
				continue
			}
			scanned = end > start
		}
		if scanned && !re.approximate && (!re.softEnd || terminator == '\n') || re.search(m, block[start:end], 0, true) {
			return start, end
		}
	}
	return -1, -1
}

func (re *Regexp) lineDFA(m *budget.Meter, terminator byte) *dfa {
	if re.line == nil || re.line.terminator != int(terminator) {
		re.line = newDFA(m, re, int(terminator))
	}
	return re.line
}

// Quote returns a pattern of any dialect but Basic, Emacs and Fixed that matches text and nothing else.
func Quote(text string) string {
	quoted := make([]byte, 0, len(text)+8)
	for _, c := range []byte(text) {
		switch c {
		case '\\', '.', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$':
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, c)
	}
	return string(quoted)
}

// SpansLines reports whether a match may hold a newline, or depend on the edges of the whole text.
func (re *Regexp) SpansLines() bool {
	return re.newline || slices.ContainsFunc(re.code, func(in instruction) bool {
		return in.set != nil && in.set.narrow.has('\n') || in.assertion == textStart || in.assertion == textEnd
	})
}
