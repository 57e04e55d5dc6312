package sed

import (
	"errors"
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
)

const endOfScript = -1

// parser reads the sources as one text, joined by newlines. It reports a fault by panicking with a failure.
type parser struct {
	*editor
	sources []Source
	text    string
	pos     int
	blocks  []int // the instructions of the braces that are open
	labels  map[string]int
}

type failure struct{ err error }

func (e *editor) parse(sources []Source) (err error) {
	p := parser{editor: e, sources: sources, text: sources[0].Text}
	if len(sources) > 1 {
		texts := make([]string, len(sources))
		for i := range sources {
			e.c.Reserve(len(sources[i].Text) + 1)
			texts[i] = sources[i].Text
		}
		p.text = strings.Join(texts, "\n")
	}
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case failure:
			err = recovered.err
		default:
			panic(recovered)
		}
	}()
	e.c.ReserveEach(len(p.text), 3)
	e.c.Step(len(p.text))
	e.Quiet = e.Quiet || p.text == "#n" || strings.HasPrefix(p.text, "#n\n")
	for p.skip(" \t\r\n\v\f;"); p.peek() != endOfScript; p.skip(" \t\r\n\v\f;") {
		p.parseInstruction()
	}
	if len(p.blocks) > 0 {
		return command.Failf(badScript, "%s: unmatched `{'", p.locate(e.code[p.blocks[0]].number, false))
	}
	return p.resolveLabels()
}

func (p *parser) resolveLabels() error {
	for i := range p.code {
		if in := &p.code[i]; in.name == 'b' || in.name == 't' || in.name == 'T' {
			target, found := p.labels[in.text]
			if in.number = target; in.text == "" {
				in.number = len(p.code)
			} else if !found {
				return command.Failf(inputFault, "can't find label for jump to `%s'", in.text)
			}
		}
	}
	return nil
}

// locate words the place of the character before pos.
func (p *parser) locate(pos int, exact bool) string {
	expressions := 0
	for _, source := range p.sources {
		if source.File == "" {
			expressions++
		}
		if pos > len(source.Text)+1 {
			pos -= len(source.Text) + 1
			continue
		}
		if pos = min(pos, len(source.Text)); source.File != "" {
			return fmt.Sprintf("file %s line %d", source.File, 1+strings.Count(source.Text[:pos], "\n"))
		}
		if !exact {
			pos = 0
		}
		break
	}
	return fmt.Sprintf("-e expression #%d, char %d", expressions, pos)
}

func (p *parser) fail(format string, args ...any) {
	panic(failure{errors.New(p.locate(p.pos, true) + ": " + fmt.Sprintf(format, args...))})
}

func (p *parser) peek() int {
	if p.pos >= len(p.text) {
		return endOfScript
	}
	return int(p.text[p.pos])
}

func (p *parser) next() int {
	c := p.peek()
	if c != endOfScript {
		p.pos++
	}
	return c
}

func (p *parser) accept(c byte) bool {
	found := p.peek() == int(c)
	if found {
		p.pos++
	}
	return found
}

func (p *parser) skip(chars string) {
	for p.pos < len(p.text) && strings.IndexByte(chars, p.text[p.pos]) >= 0 {
		p.pos++
	}
}

func (p *parser) skipBlanks() { p.skip(" \t\r\v\f") }

// until takes the text up to one of the characters.
func (p *parser) until(chars string) string {
	start := p.pos
	for p.pos < len(p.text) && strings.IndexByte(chars, p.text[p.pos]) < 0 {
		p.pos++
	}
	return p.text[start:p.pos]
}

func isDigit(c int) bool { return '0' <= c && c <= '9' }

func (p *parser) number() (n int64) {
	for p.skipBlanks(); isDigit(p.peek()); {
		n = min(10*n+int64(p.next()-'0'), 1<<58)
	}
	return n
}

func (p *parser) parseAddress() (a address) {
	switch c := p.peek(); {
	case isDigit(c):
		a = address{kind: lineAddress, line: p.number()}
		if p.skipBlanks(); p.accept('~') {
			if a.step = p.number(); a.step > 0 {
				a.kind = stepAddress
			}
		}
	case p.accept('+'):
		a = address{kind: countAddress, step: p.number()}
	case p.accept('~'):
		a = address{kind: multipleAddress, step: p.number()}
	case p.accept('$'):
		a.kind = lastAddress
	case c == '/', c == '\\':
		p.accept('\\')
		pattern, ok := p.delimited(p.delimiterChar(), true)
		if !ok {
			p.fail("unterminated address regex")
		}
		var fold, multiline bool
		for p.skipBlanks(); p.peek() == 'I' || p.peek() == 'M'; p.skipBlanks() {
			fold, multiline = fold || p.peek() == 'I', multiline || p.peek() == 'M'
			p.pos++
		}
		a = address{kind: regexAddress, re: p.compile(pattern, fold, multiline)}
	}
	p.skipBlanks()
	return a
}

func (p *parser) parseAddresses(in *instruction) {
	if in.from = p.parseAddress(); in.from.kind >= countAddress {
		p.fail("invalid usage of +N or ~N as first address")
	}
	if in.from.kind != noAddress && p.accept(',') {
		p.skipBlanks()
		if in.to = p.parseAddress(); in.to.kind == noAddress {
			p.next()
			p.fail("unexpected `,'")
		}
	}
	if in.from.kind == lineAddress && in.from.line == 0 && in.to.kind != regexAddress && (p.peek() != 'r' || in.to.kind != noAddress) {
		p.next()
		p.fail("invalid usage of line address 0")
	}
	if in.negated = p.accept('!'); in.negated {
		if p.skipBlanks(); p.accept('!') {
			p.fail("multiple `!'s")
		}
	}
}

func (p *parser) parseInstruction() {
	var in instruction
	p.parseAddresses(&in)
	c := p.next()
	switch in.name = byte(c); c {
	case endOfScript:
		p.fail("missing command")
	case '#', ':', '}', 'v':
		p.parseMarker(&in)
		return
	case '{':
		in.number, p.blocks = p.pos, budget.Append(&p.c.Meter, p.blocks, len(p.code))
	case 'a', 'i', 'c':
		in.text = p.parseText()
	case 'b', 't', 'T':
		in.text = p.label()
	case 'q', 'Q':
		if in.to.kind != noAddress {
			p.fail("command only uses one address")
		}
		in.number = int(p.number() % 256)
		p.endCommand()
	case 'l':
		in.number = p.LineWidth
		if p.skipBlanks(); isDigit(p.peek()) {
			in.number = int(min(p.number(), 1<<30))
		}
		p.endCommand()
	case 'r', 'R':
		in.text = p.fileName()
	case 'w', 'W':
		in.file = p.outputFile()
	case 's':
		p.parseSubstitution(&in)
	case 'y':
		in.translation = p.parseTranslation()
		p.endCommand()
	case 'e':
		p.refuseExecution("the e command")
	case '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
		p.endCommand()
	default:
		p.fail("unknown command: `%s'", []byte{in.name})
	}
	p.code = budget.Append(&p.c.Meter, p.code, in)
}

// parseMarker reads what leaves no instruction.
func (p *parser) parseMarker(in *instruction) {
	addressed := in.from.kind != noAddress
	switch in.name {
	case '#':
		if addressed {
			p.fail("comments don't accept any addresses")
		}
		p.until("\n")
	case ':':
		if addressed {
			p.fail(": doesn't want any addresses")
		}
		label := p.label()
		if label == "" {
			p.fail(`":" lacks a label`)
		}
		if p.c.Reserve(64); p.labels == nil {
			p.labels = map[string]int{}
		}
		p.labels[label] = len(p.code)
	case '}':
		if len(p.blocks) == 0 {
			p.fail("unexpected `}'")
		}
		if addressed {
			p.fail("} doesn't want any addresses")
		}
		last := len(p.blocks) - 1
		p.code[p.blocks[last]].number, p.blocks = len(p.code), p.blocks[:last]
		p.endCommand()
	default:
		if p.label() > "4.9" {
			p.fail("expected newer version of sed")
		}
	}
}

func (p *parser) label() string {
	p.skipBlanks()
	return p.until(" \t\r\n\v\f;}#")
}

func (p *parser) endCommand() {
	p.skipBlanks()
	if p.peek() == '}' || p.peek() == '#' {
		return
	}
	if c := p.next(); c != endOfScript && c != '\n' && c != ';' {
		p.fail("extra characters after command")
	}
}

func (p *parser) checkSandbox() {
	if p.Sandbox {
		p.fail("e/r/w commands disabled in sandbox mode")
	}
}

func (p *parser) refuseExecution(what string) {
	p.checkSandbox()
	panic(failure{command.Unsupported(what, "a pipe to sh")})
}

func (p *parser) fileName() string {
	p.checkSandbox()
	p.skipBlanks()
	name := p.until("\n")
	if name == "" {
		p.fail("missing filename in r/R/w/W commands")
	}
	return name
}

func (p *parser) outputFile() *output {
	out, err := p.openOutput(p.fileName())
	if err != nil {
		panic(failure{err})
	}
	return out
}

// endsSource reports whether the parser is at the end of an expression or a file.
func (p *parser) endsSource() bool {
	end := -1
	p.c.Step(len(p.sources))
	for _, source := range p.sources {
		if end += len(source.Text) + 1; end >= p.pos {
			break
		}
	}
	return end == p.pos
}

// parseText reads the text of a, i or c.
func (p *parser) parseText() string {
	if p.skipBlanks(); p.endsSource() {
		p.fail("expected \\ after `a', `c' or `i'")
	}
	if p.accept('\\') {
		if p.peek() == endOfScript {
			return ""
		}
		p.accept('\n')
	}
	var text []byte
	for c := p.next(); c != endOfScript && c != '\n'; c = p.next() {
		if c != '\\' {
			text = append(text, byte(c))
		} else if p.peek() != endOfScript {
			escaped, length := unescape(p.text[p.pos:])
			text, p.pos = append(text, escaped), p.pos+length
		}
	}
	return string(append(text, '\n'))
}
