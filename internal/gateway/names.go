package gateway

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
)

func camelCase(name string) string {
	words := strings.Split(name, "-")
	for i := 1; i < len(words); i++ {
		if first, size := utf8.DecodeRuneInString(words[i]); size > 0 {
			words[i] = string(unicode.ToUpper(first)) + words[i][size:]
		}
	}
	return strings.Join(words, "")
}

// kebabCase spells a property as a flag's name.
func kebabCase(key string) string {
	var name []rune
	runes := []rune(key)
	for i, r := range runes {
		startsWord := i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || unicode.IsDigit(runes[i-1]))
		if r == '_' || r == ' ' {
			r = '-'
		} else if startsWord {
			name = append(name, '-')
		}
		name = append(name, unicode.ToLower(r))
	}
	return string(name)
}

// folded is a name without its case and separators.
func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// nearest returns the name that is most like a word, if any is like it.
func nearest(m *command.Meter, word string, names []string) (best string) {
	if len(word) > 128 {
		return ""
	}
	word = folded(word)
	least := len(word)/3 + 2
	for _, name := range names {
		m.Step(len(name))
		candidate := folded(name)
		distance := least
		if strings.HasSuffix(candidate, "."+word) {
			distance = 1
		} else if difference := len(candidate) - len(word); max(difference, -difference) < least {
			m.Step(len(word) * len(candidate))
			distance = editDistance(word, candidate)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	return best
}

func suggest(m *command.Meter, word string, names []string) string {
	if best := nearest(m, word, names); best != "" {
		return "; did you mean " + best + "?"
	}
	return ""
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			diagonal, row[j+1] = row[j+1], min(row[j]+1, row[j+1]+1, diagonal+max(cmp.Compare(a[i], b[j]), cmp.Compare(b[j], a[i])))
		}
	}
	return row[len(b)]
}

// attachmentName depends only on the content, so that no call's file takes the place of another's.
func attachmentName(suffix string, data []byte) string {
	suffix = strings.Map(func(r rune) rune {
		if r == '.' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return -1
	}, suffix)
	return fmt.Sprintf("%.6x%.16s", sha256.Sum256(data), suffix)
}
