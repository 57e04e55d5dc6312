package awk

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/printf"
)

type tokenKind uint8

const (
	endToken     tokenKind = iota
	symbolToken            // an operator, punctuation, a keyword or a newline
	nameToken              // of a variable
	callToken              // a name with a parenthesis right after it
	builtinToken           // a function of POSIX, whose name is reserved
	numberToken
	stringToken
)

type token struct {
	kind  tokenKind
	text  string
	start int
}

func isNameByte(c byte) bool { return c == '_' || c|0x20-'a' < 26 || c-'0' < 10 }

// advance reads the next token.
func (p *parser) advance() {
	p.Step(8)
	p.skipBlanks()
	rest := p.source[p.pos:]
	p.token = token{start: p.pos}
	n := 0
	switch {
	case rest == "":
		return
	case rest[0] == '"':
		n = p.closing(rest, "string constant")
		p.kind, p.text, p.pos = stringToken, p.unescape(rest[1:n]), p.pos+n+1
		return
	case rest[0]-'0' < 10 || rest[0] == '.' && len(rest) > 1 && rest[1]-'0' < 10:
		p.kind, n = numberToken, max(numberLength(rest), hexLength(rest))
	case isNameByte(rest[0]):
		for n < len(rest) && isNameByte(rest[n]) {
			n++
		}
		if p.kind = classify(rest[:n]); p.kind == nameToken && strings.HasPrefix(rest[n:], "(") {
			p.kind = callToken
		}
	default:
		p.kind, n = symbolToken, operatorLength(rest)
	}
	switch p.text, p.pos = rest[:n], p.pos+n; p.text {
	case "**", "**=":
		p.text = "^="[:n-1]
	case "@":
		p.refuse("@ (include, load, indirect calls and typed regular expressions)")
	case "|&":
		p.refuse("|&")
	}
}

func (p *parser) skipBlanks() {
	for p.pos < len(p.source) {
		switch rest := p.source[p.pos:]; rest[0] {
		case ' ', '\t', '\r':
			p.pos++
		case '#':
			comment, _, _ := strings.Cut(rest, "\n")
			p.pos += len(comment)
		case '\\':
			after := strings.TrimLeft(rest[1:], " \t\r")
			if !strings.HasPrefix(after, "\n") {
				return
			}
			p.pos += len(rest) - len(after) + 1
		default:
			return
		}
	}
}

func classify(word string) tokenKind {
	switch word {
	case "BEGIN", "END", "function", "if", "else", "while", "for", "do", "break", "continue", "next", "nextfile",
		"exit", "return", "delete", "in", "getline", "print", "printf":
		return symbolToken
	case "length", "substr", "index", "split", "sub", "gsub", "match", "sprintf", "sin", "cos", "atan2", "exp", "log",
		"sqrt", "int", "rand", "srand", "tolower", "toupper", "system", "close", "fflush":
		return builtinToken
	}
	return nameToken
}

func operatorLength(text string) int {
	if strings.HasPrefix(text, "**=") {
		return 3
	}
	switch text[:min(len(text), 2)] {
	case "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "++", "--", "&&", "||", ">>", "!~", "**", "|&":
		return 2
	}
	return 1
}

func hexLength(text string) int {
	if len(text) < 3 || text[0] != '0' || text[1]|0x20 != 'x' {
		return 0
	}
	if digits := len(text) - len(strings.TrimLeft(text[2:], "0123456789abcdefABCDEF")); digits > 2 {
		return digits
	}
	return 0
}

// radixNumber reads a number that may be hexadecimal or, if allowed, octal.
func radixNumber(text string, octal bool) float64 {
	if n := hexLength(text); n > 0 {
		f, _ := strconv.ParseFloat(text[:n]+"p0", 64)
		return f
	}
	if octal && strings.HasPrefix(text, "0") {
		if n, err := strconv.ParseUint(text[:numberLength(text)], 8, 64); err == nil {
			return float64(n)
		}
	}
	return toNumber(text)
}

// closing finds the end of the string or regular expression that starts text.
func (p *parser) closing(text, what string) int {
	bracket := -1 // where a ] could first end the open bracket expression
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == text[0] && bracket < 0:
			return i
		case c == '[' && text[0] == '/' && bracket < 0:
			if bracket = i + 2; strings.HasPrefix(text[i:], "[^") {
				bracket++
			}
		case c == '[' && bracket >= 0 && strings.HasPrefix(text[i:], "[:"):
			if end := strings.Index(text[i:min(i+12, len(text))], ":]"); end > 0 {
				i += end + 1
			}
		case c == ']' && i >= bracket:
			bracket = -1
		}
	}
	panic(p.errorf("runaway %s %s ...", what, strings.TrimSpace(text[:min(len(text), 11)])))
}

// regexLiteral reads again, as a regular expression, from a token that was taken for a division.
func (p *parser) regexLiteral() string {
	rest := p.source[p.start:]
	n := p.closing(rest, "regular expression")
	p.pos = p.start + n + 1
	p.advance()
	return rest[1:n]
}

// unescape replaces the escapes of a string. As in mawk, an unknown one keeps its backslash, except in gawk.
func (m *machine) unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		plain, _, _ := strings.Cut(text, `\`)
		if out, text = append(out, plain...), text[len(plain):]; len(text) < 2 {
			return string(append(out, text...))
		}
		n := 2
		switch c := text[1]; {
		case strings.IndexByte(`"\abfnrtvx01234567`, c) >= 0:
			out, n = printf.AppendEscape(out, text, printf.Format)
		case c == '\n':
		case m.Gawk:
			out = append(out, c)
		default:
			out = append(out, '\\', c)
		}
		text = text[n:]
	}
}
