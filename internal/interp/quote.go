package interp

import (
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/whelk-sh/whelk/internal/vars"
)

// sameText reports whether two strings are one and the same, in constant time.
func sameText(a, b string) bool {
	return len(a) == len(b) && unsafe.StringData(a) == unsafe.StringData(b)
}

const shellSpecial = " \t\n'\"\\|&;()<>!{}*[?]^$`"

// printable returns the length of the character that starts text, and whether it can be shown.
func printable(text string, wide bool) (size int, ok bool) {
	if c := text[0]; c < utf8.RuneSelf || !wide {
		return 1, ' ' <= c && c < 0x7f
	}
	r, size := utf8.DecodeRuneInString(text)
	return size, size > 1 && !unicode.IsControl(r)
}

func (sh *Shell) needsEscapes(text string) bool {
	sh.meter.Step(len(text) / 2)
	for wide := sh.utf8(); text != ""; {
		size, ok := printable(text, wide)
		if !ok {
			return true
		}
		text = text[size:]
	}
	return false
}

// ansiQuote is $'…'.
func (sh *Shell) ansiQuote(text string) string {
	e := sh.expander(asText)
	e.room(4*len(text) + 3)
	out := append(sh.scratch, "$'"...)
	for wide := sh.utf8(); text != ""; {
		size, ok := printable(text, wide)
		switch i := strings.IndexByte("\a\b\x1b\f\n\r\t\v\\'", text[0]); {
		case i >= 0:
			out = append(out, '\\', `abEfnrtv\'`[i])
		case ok:
			out = append(out, text[:size]...)
		default:
			out, size = append(out, '\\', '0'+text[0]>>6, '0'+text[0]>>3&7, '0'+text[0]&7), 1
		}
		text = text[size:]
	}
	sh.scratch = append(out, '\'')
	return e.text()
}

func (sh *Shell) singleQuote(text string) string {
	if text == "'" {
		return `\'`
	}
	sh.meter.Reserve(len(text) + 3*strings.Count(text, "'"))
	sh.meter.Scan(len(text))
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// quote is ${name@Q}.
func (sh *Shell) quote(text string) string {
	if sh.needsEscapes(text) {
		return sh.ansiQuote(text)
	}
	return sh.singleQuote(text)
}

func hasSpecial(text string) bool {
	return text == "" || text[0] == '#' || text[0] == '~' || strings.ContainsAny(text, shellSpecial) ||
		strings.Contains(text, "=~") || strings.Contains(text, ":~")
}

// quoteIfNeeded quotes as set -x does.
func (sh *Shell) quoteIfNeeded(text string) string {
	switch {
	case hasSpecial(text):
		return sh.singleQuote(text)
	case sh.needsEscapes(text):
		return sh.ansiQuote(text)
	}
	return text
}

// doubleQuote quotes as declare -p does.
func (sh *Shell) doubleQuote(text string) string {
	if sh.needsEscapes(text) {
		return sh.ansiQuote(text)
	}
	e := sh.expander(asText)
	e.add(`"`)
	e.addEscaped(text, "\"\\$`")
	e.add(`"`)
	return e.text()
}

func (sh *Shell) quoteKey(key string) string {
	if hasSpecial(key) || key == "@" || sh.needsEscapes(key) {
		return sh.doubleQuote(key)
	}
	return key
}

// backslashQuote is printf's %q.
func (sh *Shell) backslashQuote(text string) string {
	switch {
	case text == "":
		return "''"
	case sh.needsEscapes(text):
		return sh.ansiQuote(text)
	}
	e := sh.expander(asText)
	e.room(2 * len(text))
	for i := range len(text) {
		c := text[i]
		if c == ',' || strings.IndexByte(shellSpecial, c) >= 0 || c == '#' && i == 0 || c == '~' && (i == 0 || text[i-1] == ':' || text[i-1] == '=') {
			sh.scratch = append(sh.scratch, '\\')
		}
		sh.scratch = append(sh.scratch, c)
	}
	return e.text()
}

func attributeLetters(v *vars.Variable) string {
	var letters []byte
	for i := range len(vars.Letters) {
		if v.Is(1 << i) {
			letters = append(letters, vars.Letters[i])
		}
	}
	return string(letters)
}

// declaration is the command that would make a variable again.
func (sh *Shell) declaration(v *vars.Variable) string {
	letters := attributeLetters(v)
	if letters == "" {
		letters = "-"
	}
	if !v.IsSet() {
		return "declare -" + letters + " " + v.Name.Text
	}
	return "declare -" + letters + " " + v.Name.Text + "=" + sh.literal(v, sh.doubleQuote)
}

// literal is the right side of an assignment that gives a variable's value.
func (sh *Shell) literal(v *vars.Variable, quoteScalar func(string) string) string {
	if v.IsScalar() {
		text, _ := v.Text()
		return quoteScalar(text)
	}
	values, position := sh.elements(v), -1
	elements := sh.mapEach(sh.keys(v), func(key string) string {
		position++
		return "[" + sh.quoteKey(key) + "]=" + sh.doubleQuote(values[position])
	})
	if v.Map != nil && len(elements) > 0 {
		elements = append(elements, "")
	}
	return "(" + sh.join(elements, " ") + ")"
}
