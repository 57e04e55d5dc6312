package syntax

import (
	"strings"

	"github.com/whelk-sh/whelk/internal/arith"
	"github.com/whelk-sh/whelk/internal/glob"
)

// pattern notes that a word will be matched as a pattern.
func (b *build) pattern(w *Word) *Word {
	if w.Constant {
		b.patterns = append(b.patterns, w)
	}
	return w
}

// expression notes that a word may be evaluated as arithmetic.
func (b *build) expression(w *Word) *Word {
	b.expressions = append(b.expressions, w)
	return w
}

// plan resolves what is constant, so that a loop does not do so each time round.
func (b *build) plan() {
	for _, w := range b.patterns {
		pattern := make([]byte, 0, 32)
		for _, part := range w.Parts {
			if part.Quoted {
				pattern = glob.AppendQuoted(pattern, part.Name.Text)
			} else {
				pattern = append(pattern, part.Name.Text...)
			}
		}
		if !strings.Contains(w.Value, "(") { // whose meaning depends on extglob
			b.meter.ReserveEach(len(pattern)+2, glob.SizeFactor)
			b.meter.Step(len(pattern))
			w.Pattern = glob.Compile(string(pattern), 0)
		}
	}
	for _, w := range b.expressions {
		w.Template = template(w)
		if standAlone(w.Template) {
			w.Tree, _ = arith.Parse(b.meter, w.Template)
		}
	}
}

func template(w *Word) string {
	if w.Constant {
		return w.Value
	}
	var text strings.Builder
	brackets := 0
	for i := range w.Parts {
		part := &w.Parts[i]
		if part.Kind != Literal {
			part.InSubscript = brackets > 0
			text.WriteString(arith.HoleMark)
			continue
		}
		brackets += strings.Count(part.Name.Text, "[") - strings.Count(part.Name.Text, "]")
		text.WriteString(part.Name.Text)
	}
	return text.String()
}

// standAlone reports whether a number in any hole of a template would be read as an operand of its own. A minus sign
// could join one that comes before it.
func standAlone(template string) bool {
	return !strings.Contains(template, "#"+arith.HoleMark) && !strings.Contains(template, "--"+arith.HoleMark)
}
