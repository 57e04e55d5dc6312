package command

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote quotes a file name as GNU's diagnostics do, so that a shell would read it back.
func Quote(name string) string {
	if strings.Contains(name, "'") && !strings.ContainsAny(name, "\"$`\\!") && !hasUnprintable(name) {
		return `"` + name + `"`
	}
	text, escaping := []byte{'\''}, false
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		switch unprintable := hasUnprintable(name[:size]); {
		case unprintable:
			if !escaping {
				text = append(text, "'$'"...)
			}
			text, escaping = appendEscapes(text, name[:size]), true
		case r == '\'':
			text, escaping = append(text, `'\''`...), false
		case escaping:
			text, escaping = append(append(text, "''"...), name[:size]...), false
		default:
			text = append(text, name[:size]...)
		}
		name = name[size:]
	}
	return string(text) + "'"
}

// QuoteIfNeeded is Quote for a name that holds something special to a shell, or a colon.
func QuoteIfNeeded(name string) string {
	if name == "" || name == "{" || name == "}" || name[0] == '#' || name[0] == '~' ||
		strings.ContainsAny(name, " !\"$&'()*:;<=>?[\\^`|") || hasUnprintable(name) {
		return Quote(name)
	}
	return name
}

// Curly quotes an argument that is not a file's name as GNU's diagnostics do under UTF-8.
func Curly(argument string) string {
	text := []byte("‘")
	for argument != "" {
		_, size := utf8.DecodeRuneInString(argument)
		if char := argument[:size]; char == `\` || hasUnprintable(char) {
			text = appendEscapes(text, char)
		} else {
			text = append(text, char...)
		}
		argument = argument[size:]
	}
	return string(text) + "’"
}

func hasUnprintable(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl)
}

func appendEscapes(text []byte, char string) []byte {
	for _, c := range []byte(char) {
		if i := strings.IndexByte("\a\b\f\n\r\t\v\\", c); i >= 0 {
			text = append(text, '\\', `abfnrtv\`[i])
		} else {
			text = fmt.Appendf(text, `\%03o`, c)
		}
	}
	return text
}
