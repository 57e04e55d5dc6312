package bc

import (
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type parser struct {
	*machine
	in    *command.Reader
	name  string
	rest  string // of the line
	token string // empty at the end
	lines int    // that have been read to their end
	ended bool

	charged, tokens  int
	nesting, deepest int
	loops            int
	defining         *function
}

// bytesPerToken is about what a token compiles to.
const bytesPerToken = 96

func (p *parser) charge(n int) {
	p.Reserve(n)
	p.charged += n
}

func (p *parser) errorf(format string, args ...any) mistake {
	return mistake(fmt.Sprintf("%s %d: %s", p.name, p.lines+1, fmt.Sprintf(format, args...)))
}

func (p *parser) syntaxError() mistake { return p.errorf("syntax error") }

// more reads another line onto the rest.
func (p *parser) more() bool {
	line := p.in.Line('\n')
	p.charge(len(line))
	p.Scan(len(p.rest))
	p.rest += string(line)
	p.ended = line == nil
	return !p.ended
}

// through returns the length of the rest up to and with a closing text, which may be on a later line.
func (p *parser) through(opening int, closing string) int {
	for from := opening; ; {
		if i := strings.Index(p.rest[from:], closing); i >= 0 {
			p.lines += strings.Count(p.rest[:from+i], "\n")
			return from + i + len(closing)
		}
		if from = len(p.rest); !p.more() {
			panic(p.errorf("illegal character: %s", p.rest[:opening]))
		}
	}
}

const numerals = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

func isNumeral(c byte) bool { return c-'0' < 10 || c-'A' < 26 || c == '.' }

func (p *parser) skipBlanks() bool {
	for p.rest != "" || p.more() {
		switch {
		case p.rest[0] == ' ', p.rest[0] == '\t':
			p.rest = p.rest[1:]
		case p.rest == "\\\n":
			p.rest, p.lines = "", p.lines+1
		case p.rest[0] == '#':
			p.rest = p.rest[len(strings.TrimSuffix(p.rest, "\n")):]
		case strings.HasPrefix(p.rest, "/*"):
			n := p.through(2, "*/")
			p.rest = p.rest[n:]
		default:
			return true
		}
	}
	return false
}

func (p *parser) advance() {
	p.Step(16)
	p.charge(bytesPerToken)
	if p.token, p.tokens = "", p.tokens+1; !p.skipBlanks() {
		return
	}
	n := 1
	switch c := p.rest[0]; {
	case c == '\n':
		p.lines++
	case c == '"':
		n = p.through(1, `"`)
	case c-'a' < 26:
		n = len(p.rest) - len(strings.TrimLeft(p.rest, "abcdefghijklmnopqrstuvwxyz0123456789_"))
	case isNumeral(c):
		n = p.numberLength()
	case strings.IndexByte("+-*/%^=<>!", c) >= 0 && strings.HasPrefix(p.rest[1:], "="),
		strings.IndexByte("+-&|", c) >= 0 && strings.HasPrefix(p.rest[1:], p.rest[:1]):
		n = 2
	case strings.IndexByte("+-*/%^=<>!(){}[];,", c) < 0:
		if c < ' ' {
			panic(p.errorf("illegal character: ^%c", c+'@'))
		}
		panic(p.errorf("illegal character: %s", p.rest[:1]))
	}
	if p.token, p.rest = p.rest[:n], p.rest[n:]; p.token == "quit" {
		panic(fatal{})
	}
}

// numberLength measures a number, and joins the lines over which bc's own output splits a long one.
func (p *parser) numberLength() int {
	for n, point := 0, false; ; n++ {
		for p.rest[n:] == "\\\n" {
			p.rest, p.lines = p.rest[:n], p.lines+1
			p.more()
		}
		if n == len(p.rest) || !isNumeral(p.rest[n]) || point && p.rest[n] == '.' {
			return n
		}
		point = point || p.rest[n] == '.'
	}
}

func (p *parser) accept(token string) bool {
	found := p.token == token
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		panic(p.syntaxError())
	}
}

func (p *parser) skipNewlines() {
	for p.token == "\n" {
		p.advance()
	}
}

func (p *parser) identifier() string {
	name := p.token
	if name == "" || name[0]-'a' >= 26 ||
		strings.Contains(" auto break continue define else for halt if length limits print read return sqrt warranty while ", " "+name+" ") {
		panic(p.syntaxError())
	}
	p.advance()
	return name
}

func (p *parser) descend() {
	const maxNesting, stackPerLevel = 1000, 512
	if p.nesting++; p.nesting > maxNesting {
		panic(fatal{command.Unsupported(fmt.Sprintf("nesting more than %d deep", maxNesting), "")})
	}
	p.deepest = max(p.deepest, p.nesting*stackPerLevel)
}
