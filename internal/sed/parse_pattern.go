package sed

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/regex"
)

// unescape returns the byte that the text after a backslash stands for, and how much of the text that takes.
func unescape(text string) (c byte, length int) {
	if i := strings.IndexByte("afnrtv", text[0]); i >= 0 {
		return "\a\f\n\r\t\v"[i], 1
	}
	if text[0] == 'c' && len(text) > 1 {
		return byte(unicode.ToUpper(rune(text[1]))) ^ 0x40, 2
	}
	if i := strings.IndexByte("dox", text[0]); i >= 0 {
		for length = min([...]int{4, 4, 3}[i], len(text)); length > 1; length-- {
			if n, err := strconv.ParseUint(text[1:length], [...]int{10, 8, 16}[i], 16); err == nil {
				return byte(n), length
			}
		}
	}
	return text[0], 1
}

func (p *parser) delimiterChar() int {
	c := p.next()
	if c >= 0x80 && !p.bytes {
		p.fail("delimiter character is not a single-byte character")
	}
	return c
}

// delimited reads up to a delimiter, and drops the backslash from those that have one.
func (p *parser) delimited(delimiter int, isRegex bool) (string, bool) {
	text := make([]byte, 0, 64)
	for {
		switch c := p.next(); {
		case c == endOfScript:
			return "", false
		case c == '\n' && delimiter != '\n':
			p.pos--
			return "", false
		case c == delimiter:
			return string(text), true
		case c == '[' && isRegex:
			start := p.pos - 1
			if !p.skipBracket() {
				return "", false
			}
			text = append(text, p.text[start:p.pos]...)
		case c != '\\':
			text = append(text, byte(c))
		case p.peek() == endOfScript:
			return "", false
		case p.peek() == '\n', p.peek() == delimiter && (isRegex || delimiter != '&'):
			text = append(text, byte(p.next()))
		default:
			// An operator that is given by its number is still an operator.
			if named, length := unescape(p.text[p.pos:]); isRegex && length > 1 && strings.IndexByte(".*[]^$+?(){}|", named) >= 0 {
				text, p.pos = append(text, named), p.pos+length
			} else {
				text = append(text, '\\', byte(p.next()))
			}
		}
	}
}

// skipBracket passes the rest of a bracket expression, in which the delimiter is not special.
func (p *parser) skipBracket() bool {
	p.accept('^')
	p.accept(']')
	for p.until("[]\n"); p.accept('['); p.until("[]\n") {
		if kind := p.peek(); kind == ':' || kind == '.' || kind == '=' {
			for p.pos++; p.peek() != '\n' && p.peek() != endOfScript; {
				if p.next() == kind && p.accept(']') {
					break
				}
			}
		}
	}
	return p.accept(']')
}

// compile returns nil for an empty pattern.
func (p *parser) compile(pattern string, fold, multiline bool) *regex.Regexp {
	if pattern == "" {
		if fold || multiline {
			p.fail("cannot specify modifiers on empty regexp")
		}
		return nil
	}
	options := regex.Options{Sed: true, IgnoreCase: fold, Multiline: multiline && !p.NulLines, Bytes: p.bytes}
	if p.Extended {
		options.Dialect = regex.Extended
	}
	re, err := regex.Compile(&p.c.Meter, pattern, options)
	if fault, ok := errors.AsType[*regex.Error](err); ok {
		switch {
		case fault.Unsupported:
			panic(failure{command.Unsupported(fault.Message, "")})
		case fault.Message == regex.BareClass:
			panic(failure{command.Failf(inputFault, "%s", fault.Message)})
		}
		p.fail("%s", fault.Message)
	}
	return re
}

// operands reads the two delimited texts of s or y.
func (p *parser) operands(name byte) (first, second string) {
	delimiter := p.delimiterChar()
	first, ok := p.delimited(delimiter, name == 's')
	if ok {
		second, ok = p.delimited(delimiter, false)
	}
	if !ok {
		p.fail("unterminated `%c' command", name)
	}
	return first, second
}

func (p *parser) parseSubstitution(in *instruction) {
	pattern, replacement := p.operands('s')
	p.c.Reserve(256)
	s := &substitution{}
	fold, multiline := p.parseFlags(s, in)
	s.re, s.occurrence, in.substitution = p.compile(pattern, fold, multiline), max(s.occurrence, 1), s
	if s.parseReplacement(&p.c.Meter, replacement); s.re != nil && s.lastGroup > s.re.Groups() {
		p.fail("invalid reference \\%d on `s' command's RHS", s.lastGroup)
	}
}

func (p *parser) parseFlags(s *substitution, in *instruction) (fold, multiline bool) {
	once := func(flag *bool, c int) {
		if *flag {
			p.fail("multiple `%c' options to `s' command", c)
		}
		*flag = true
	}
	for p.skipBlanks(); p.peek() != '}' && p.peek() != '#'; p.skipBlanks() {
		switch c := p.next(); c {
		case endOfScript, '\n', ';':
			return fold, multiline
		case 'g':
			once(&s.global, c)
		case 'p':
			once(&s.prints, c)
		case 'i', 'I':
			fold = true
		case 'm', 'M':
			multiline = true
		case 'e':
			p.refuseExecution("the e flag of s")
		case 'w':
			in.file = p.outputFile()
		default:
			if !isDigit(c) {
				p.fail("unknown option to `s'")
			}
			if s.occurrence > 0 {
				p.fail("multiple number options to `s' command")
			}
			p.pos--
			if s.occurrence = p.number(); s.occurrence == 0 {
				p.fail("number option to `s' command may not be zero")
			}
		}
	}
	return fold, multiline
}

func (p *parser) parseTranslation() *translation {
	from, to := p.operands('y')
	p.c.Reserve(512)
	p.c.ReserveEach(len(from)+len(to), 64)
	t, ok := newTranslation(p.characters(from), p.characters(to))
	if !ok {
		p.fail("strings for `y' command are different lengths")
	}
	return t
}

// characters splits an operand of y.
func (p *parser) characters(text string) (chars []string) {
	var plain []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			if named, length := unescape(text[i+1:]); named != text[i+1] || named == '\\' || length > 1 {
				c, i = named, i+length
			}
		}
		plain = append(plain, c)
	}
	for len(plain) > 0 {
		size := p.charSize(plain)
		chars, plain = append(chars, string(plain[:size])), plain[size:]
	}
	return chars
}
