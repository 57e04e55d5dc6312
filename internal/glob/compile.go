package glob

import (
	"strings"
	"unicode"
)

const maxGroupDepth = 32

type compiler struct {
	excludesBracket bool
	options         Options
	depth           int
	// Once a bracket or a group has run to the end unclosed, later ones are not scanned, which would be quadratic.
	unclosedBrackets, unclosedGroups int
}

const maxUnclosed = 16

func (c *compiler) sequence(tokens []token, pattern string) []token {
	run := 0 // the length of the literal text at the start of pattern
	emit := func(t token, length int) {
		tokens = c.appendLiteral(tokens, Unquote(pattern[:run]))
		if t.kind != star || len(tokens) == 0 || tokens[len(tokens)-1].kind != star {
			tokens = append(tokens, t)
		}
		pattern, run = pattern[run+length:], 0
	}
	for run < len(pattern) {
		rest := pattern[run:]
		if t, length := c.group(rest); length > 0 {
			emit(t, length)
			continue
		}
		switch rest[0] {
		case '*':
			emit(token{kind: star}, 1)
		case '?':
			emit(token{kind: anyChar}, 1)
		case '[':
			if class, length := c.bracket(rest); length > 0 {
				emit(token{kind: charClass, class: class}, length)
			} else {
				run++
			}
		case '\\':
			run += min(2, len(rest))
		default:
			run++
		}
	}
	return c.appendLiteral(tokens, Unquote(pattern))
}

func (c *compiler) appendLiteral(tokens []token, text string) []token {
	for text != "" {
		size := len(text)
		if c.options&Fold != 0 {
			_, size = c.options.char(text)
		}
		tokens, text = append(tokens, token{text: text[:size]}), text[size:]
	}
	return tokens
}

func (c *compiler) group(text string) (token, int) {
	if c.options&Extended == 0 || len(text) < 3 || text[1] != '(' || strings.IndexByte("?*+@!", text[0]) < 0 ||
		c.depth == maxGroupDepth || c.unclosedGroups == maxUnclosed {
		return token{}, 0
	}
	var alternatives []string
	for i, start, depth := 2, 2, 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '[':
			_, length := c.bracket(text[i:])
			i += max(length-1, 0)
		case '(':
			depth++
		case '|':
			if depth == 0 {
				alternatives, start = append(alternatives, text[start:i]), i+1
			}
		case ')':
			if depth--; depth >= 0 {
				continue
			}
			t := token{kind: group, operator: text[0]}
			c.depth++
			for _, alternative := range append(alternatives, text[start:i]) {
				t.alternatives = append(t.alternatives, c.sequence(nil, alternative))
			}
			c.depth--
			return t, i + 1
		}
	}
	c.unclosedGroups++
	return token{}, 0
}

type class struct {
	negated bool
	ranges  [][2]rune
	named   []func(rune) bool
}

func (c *class) holds(r rune, fold bool) bool {
	for _, is := range c.named {
		if is(r) {
			return !c.negated
		}
	}
	lower, upper := r, r
	if fold {
		lower, upper = unicode.ToLower(r), unicode.ToUpper(r)
	}
	for _, span := range c.ranges {
		if span[0] <= lower && lower <= span[1] || span[0] <= upper && upper <= span[1] {
			return !c.negated
		}
	}
	return c.negated
}

func (c *compiler) bracket(text string) (*class, int) {
	if c.unclosedBrackets == maxUnclosed {
		return nil, 0
	}
	result, rest := new(class), text[1:]
	if rest != "" && (rest[0] == '!' || rest[0] == '^') {
		result.negated, rest = true, rest[1:]
		c.excludesBracket = c.excludesBracket || strings.HasPrefix(rest, "]")
	}
	for first := true; rest != ""; first = false {
		if rest[0] == ']' && !first {
			return result, len(text) - len(rest) + 1
		}
		if strings.HasPrefix(rest, "[:") {
			if name, _, ok := strings.Cut(rest[2:min(len(rest), 16)], ":]"); ok {
				if len(result.named) < 16 {
					result.named = append(result.named, namedClass(name))
				}
				rest = rest[len(name)+4:]
				continue
			}
		}
		var low, high rune
		low, rest = c.member(rest)
		if high = low; len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			high, rest = c.member(rest[1:])
		}
		result.ranges = append(result.ranges, [2]rune{low, high})
	}
	c.unclosedBrackets++
	return nil, 0
}

// member reads one character of a bracket expression.
func (c *compiler) member(text string) (rune, string) {
	if len(text) >= 5 && text[0] == '[' && (text[1] == '.' || text[1] == '=') && text[3] == text[1] && text[4] == ']' {
		return rune(text[2]), text[5:]
	}
	if len(text) > 1 && text[0] == '\\' {
		text = text[1:]
	}
	r, size := c.options.char(text)
	return r, text[size:]
}

func namedClass(name string) func(rune) bool {
	isDigit := func(r rune) bool { return '0' <= r && r <= '9' }
	isAlnum := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	isGraph := func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	switch name {
	case "alnum":
		return isAlnum
	case "alpha":
		return unicode.IsLetter
	case "ascii":
		return func(r rune) bool { return r <= unicode.MaxASCII }
	case "blank":
		return func(r rune) bool { return r == ' ' || r == '\t' }
	case "cntrl":
		return unicode.IsControl
	case "digit":
		return isDigit
	case "graph":
		return isGraph
	case "lower":
		return unicode.IsLower
	case "print":
		return unicode.IsGraphic
	case "punct":
		return func(r rune) bool { return isGraph(r) && !isAlnum(r) }
	case "space":
		return unicode.IsSpace
	case "upper":
		return unicode.IsUpper
	case "word":
		return func(r rune) bool { return isAlnum(r) || r == '_' }
	case "xdigit":
		return func(r rune) bool { return isDigit(r) || 'a' <= r|0x20 && r|0x20 <= 'f' }
	}
	return func(rune) bool { return false }
}
