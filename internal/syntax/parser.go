package syntax

import (
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
)

// MaxNesting is how deep syntax may nest.
const MaxNesting = 64

// Error is a syntax error or a refusal.
type Error struct {
	Line    int
	Message string
	// Expected is what would have been right, if that is known.
	Expected string
	// Source is the line that holds an unexpected token.
	Source string
	// Incomplete tells that more text could have finished the script.
	Incomplete bool
	// Refusal tells that the script is valid Bash, or too deep to tell.
	Refusal bool
}

func (e *Error) Error() string {
	if e.Expected != "" {
		return fmt.Sprintf("line %d: %s (expected %s)", e.Line, e.Message, e.Expected)
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// build is what the parsers of one script share.
type build struct {
	meter *budget.Meter
	nodes
	script                Script
	patterns, expressions []*Word
	depth                 int
}

type parser struct {
	*build
	source         string
	pos            int
	linePos, lines int // a place whose line is known
	heredocs       []*Redirect
	substitutions  int // of $( ) around the place
}

// Parse reads and plans a script whose first line has the given number. The tree is charged to m.
func Parse(m *budget.Meter, source string, line int) (*Script, *Error) {
	return (*Arena)(nil).Parse(m, source, line)
}

// Parse is the function Parse, for a tree that lasts until Recycle. The arena may be nil.
func (a *Arena) Parse(m *budget.Meter, source string, line int) (script *Script, err *Error) {
	var b *build
	if a != nil && !strings.Contains(source, "()") { // a function would keep all of the arena alive
		b = &a.build
	} else {
		b = new(build)
	}
	b.meter = m
	defer catch(&err)
	p := parser{build: b, source: source, lines: line}
	if i := strings.IndexByte(source, 0); i >= 0 {
		p.pos = i
		p.fail("syntax error: a script cannot contain a NUL byte")
	}
	b.script.Lines = p.lineCommands(b.script.Lines)
	b.plan()
	for _, f := range b.script.Functions {
		f.Pinned = len(source) / len(b.script.Functions)
	}
	return &b.script, nil
}

// Form is a kind of text that is parsed while a script runs.
type Form uint8

// The forms of ParseWord.
const (
	AsWord      Form = iota // a result of brace expansion
	AsArgument              // a word of a command
	AsSubscript             // what stands between brackets
	AsQuoted                // as in a here-document
	AsArray                 // NAME=( … ); see Word.Assignment
)

// ParseWord reads and plans all of text as one word.
func ParseWord(m *budget.Meter, text string, form Form, line int) (w *Word, err *Error) {
	defer catch(&err)
	p := parser{build: &build{meter: m}, source: text, lines: line}
	switch form {
	case AsWord:
		w = p.scan(context{tilde: true})
	case AsArgument:
		w = p.word()
	case AsSubscript:
		w = p.expression(p.scan(context{}))
	case AsQuoted:
		w = p.scan(context{quoted: true, heredoc: true})
	case AsArray:
		if w = (&Word{Assignment: p.assignment()}); w.Assignment == nil || p.pos < len(text) {
			p.unexpected("")
		}
	}
	p.plan()
	return w, nil
}

func catch(err **Error) {
	switch recovered := recover().(type) {
	case nil:
	case *Error:
		*err = recovered
	default:
		panic(recovered)
	}
}

func (p *parser) line() int {
	if p.pos < p.linePos {
		p.lines -= strings.Count(p.source[p.pos:p.linePos], "\n")
	} else {
		p.lines += strings.Count(p.source[p.linePos:p.pos], "\n")
	}
	p.linePos = p.pos
	return p.lines
}

// lastLine is where Bash reports the end of the text: on the line after the last.
func (p *parser) lastLine() int {
	if p.pos = len(p.source); strings.HasSuffix(p.source, "\n") {
		return p.line()
	}
	return p.line() + 1
}

func (p *parser) fail(message string) { panic(&Error{Line: p.line(), Message: message}) }

func (p *parser) refuse(what string) {
	panic(&Error{Line: p.line(), Message: what, Refusal: true})
}

// unclosed reports the end of the text inside a construct that started at a place.
func (p *parser) unclosed(closer string, start int) {
	p.pos = start
	panic(&Error{Line: p.line(), Message: "unexpected EOF while looking for matching `" + closer + "'", Incomplete: true})
}

// unexpected reports the next token, and what would have been right if that is known.
func (p *parser) unexpected(expected string) {
	if p.pos >= len(p.source) {
		panic(&Error{Line: p.lastLine(), Message: "syntax error: unexpected end of file", Expected: expected, Incomplete: true})
	}
	token := p.operator()
	switch token {
	case "\n":
		token = "newline"
	case "":
		token = p.source[p.pos : p.pos+p.tokenLength()]
	}
	start := strings.LastIndexByte(p.source[:p.pos], '\n') + 1
	source, _, _ := strings.Cut(p.source[start:], "\n")
	message := "syntax error near unexpected token `" + clip(token) + "'"
	panic(&Error{Line: p.line(), Message: message, Expected: expected, Source: clip(source)})
}

func clip(text string) string {
	if len(text) > 400 {
		return strings.ToValidUTF8(text[:400], "") + "…"
	}
	return text
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxNesting {
		p.refuse(fmt.Sprintf("syntax error: nesting deeper than the limit of %d is not supported", MaxNesting))
	}
}

// charge accounts for a node of the tree.
func (p *parser) charge(size int) {
	p.meter.Step(16)
	p.meter.Reserve(size)
}

// peek returns the byte at an offset from the place, or 0 at the end.
func (p *parser) peek(offset int) byte {
	if p.pos+offset < len(p.source) {
		return p.source[p.pos+offset]
	}
	return 0
}

func (p *parser) at(text string) bool { return strings.HasPrefix(p.source[p.pos:], text) }

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.pos += len(text)
	}
	return found
}

func isMeta(c byte) bool {
	switch c {
	case ' ', '\t', '\n', '|', '&', ';', '(', ')', '<', '>', 0:
		return true
	}
	return false
}

// blanks skips spaces, line continuations and a comment.
func (p *parser) blanks() {
	for {
		switch p.peek(0) {
		case ' ', '\t':
			p.pos++
		case '\\':
			if !p.accept("\\\n") {
				return
			}
		case '#':
			comment, _, _ := strings.Cut(p.source[p.pos:], "\n")
			p.pos += len(comment)
		default:
			return
		}
	}
}

// newlines skips blanks and whole lines, and reads the here-documents that are due.
func (p *parser) newlines() {
	for p.blanks(); p.peek(0) == '\n'; p.blanks() {
		p.pos++
		p.readHeredocs()
	}
}

var operators = [...]string{
	"\n", "(", ")", ";;&", ";;", ";&", ";", "&&", "&>>", "&>", "&", "||", "|&", "|",
	"<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">",
}

// operator returns the operator at the place, or "".
func (p *parser) operator() string {
	c := p.peek(0)
	if !isMeta(c) || (c == '<' || c == '>') && p.peek(1) == '(' {
		return ""
	}
	for _, operator := range operators {
		if operator[0] == c && p.at(operator) {
			return operator
		}
	}
	return ""
}

func (p *parser) tokenLength() int {
	n := 0
	for !isMeta(p.peek(n)) {
		n++
	}
	return n
}

// token returns the text up to the next metacharacter if it is short enough to be a reserved word.
func (p *parser) token() string {
	for n := range len("function") + 1 {
		if isMeta(p.peek(n)) || p.peek(n) == '\\' && p.peek(n+1) == '\n' && isMeta(p.peek(n+2)) {
			return p.source[p.pos : p.pos+n]
		}
	}
	return ""
}

func (p *parser) keyword(word string) bool {
	p.blanks()
	found := p.token() == word
	if found {
		p.pos += len(word)
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.keyword(word) {
		p.unexpected("`" + word + "'")
	}
}

// IsKeyword reports whether a word is reserved where a command starts.
func IsKeyword(word string) bool {
	switch word {
	case "if", "case", "for", "select", "while", "until", "function", "time", "{", "!", "[[", "coproc":
		return true
	}
	return closes(word)
}

func closes(word string) bool {
	switch word {
	case "then", "else", "elif", "fi", "do", "done", "esac", "}", "in", "]]":
		return true
	}
	return false
}
