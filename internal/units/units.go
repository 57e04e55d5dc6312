// Package units measures for display: sizes in blocks or with a suffix, and text in a terminal's columns.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/whelk-sh/whelk/command"
)

// Scale is a way to show sizes. The zero value is not set.
type Scale struct {
	// Block is the unit, or with Human the factor from one suffix to the next.
	Block  int64
	Human  bool
	suffix string
}

// The scales of -h and --si.
var (
	Binary  = Scale{Block: 1024, Human: true}
	Decimal = Scale{Block: 1000, Human: true}
)

// Set reads the argument of --block-size.
func (s *Scale) Set(text string) error {
	block, ok := command.ParseSize(text)
	switch {
	case text == "human-readable":
		*s = Binary
	case text == "si":
		*s = Decimal
	case !ok || block == 0:
		return fmt.Errorf("invalid --block-size argument '%s'", text)
	case text[0] > '9':
		*s = Scale{Block: block, suffix: strings.Replace(strings.ToUpper(text[:1])+text[1:], "KB", "kB", 1)}
	default:
		*s = Scale{Block: block}
	}
	return nil
}

// Format shows a size, rounded up. If the scale is not set, the unit is fallback.
func (s Scale) Format(size, fallback int64) string {
	if s.Block == 0 {
		s.Block = fallback
	}
	if !s.Human {
		return strconv.FormatInt(size/s.Block+min(size%s.Block, 1), 10) + s.suffix
	}
	if size < s.Block {
		return strconv.FormatInt(size, 10)
	}
	value, suffixes := float64(size)/float64(s.Block), "KMGTPE"
	if s.Block == 1000 {
		suffixes = "kMGTPE"
	}
	for math.Ceil(value) >= float64(s.Block) {
		value, suffixes = value/float64(s.Block), suffixes[1:]
	}
	if tenths := math.Ceil(value*10 - 1e-9); tenths < 100 {
		return strconv.FormatFloat(tenths/10, 'f', 1, 64) + suffixes[:1]
	}
	return strconv.Itoa(int(math.Ceil(value))) + suffixes[:1]
}

// RuneWidth is the number of columns that a character takes: none if it is a control or combines with the one before.
func RuneWidth(r rune) int {
	switch {
	case r < ' ' || 0x7F <= r && r < 0xA0:
		return 0
	case r < 0x300:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Width is the number of columns that UTF-8 text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		if ' ' <= r && r < utf8.RuneSelf-1 {
			columns++
		} else {
			columns += RuneWidth(r)
		}
	}
	return columns
}
