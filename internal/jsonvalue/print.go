package jsonvalue

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// Format says how to print. The zero Format is compact.
type Format struct {
	// Pretty puts each member on a line of its own, after an Indent for each level.
	Pretty          bool
	Indent          string
	SortKeys, ASCII bool
	Colors          *Palette
}

// Palette holds the parameters of a terminal's escape sequence for each Kind, and last for keys.
type Palette [8]string

const (
	keyColor  = Object + 1
	spillSize = 16 << 10
)

// Printer prints values. Whatever their size, it holds only a small buffer.
type Printer struct {
	Format
	Meter *budget.Meter
	// Sink takes the text, a piece at a time, and keeps no reference to it.
	Sink func([]byte)
	// Limit, if positive, lets printing stop once that many bytes are out.
	Limit int

	buffer []byte
}

// Append appends v as compact JSON. The growth of dst is charged as by [budget.Grow].
func Append(m *budget.Meter, dst []byte, v Value) []byte {
	p := Printer{Meter: m, Sink: func(text []byte) { dst = budget.Append(m, dst, text...) }}
	p.Print(v)
	return dst
}

// Compact returns v as compact JSON, charged to m.
func Compact(m *budget.Meter, v Value) string { return stream.String(Append(m, nil, v)) }

// Bare returns a string's content, and anything else as [Compact] does.
func Bare(m *budget.Meter, v Value) string {
	if v.Kind() == String {
		return v.Text()
	}
	return Compact(m, v)
}

// AppendJSON appends v as compact JSON to a buffer from [Heap.Grow].
func (h *Heap) AppendJSON(buffer []byte, v Value) []byte {
	if v.isFloat() {
		var room [32]byte
		return h.AppendText(buffer, stream.String(appendFloat(room[:0], v.Float())))
	}
	p := Printer{Meter: h.Meter, Sink: func(text []byte) { buffer = h.AppendText(buffer, stream.String(text)) }}
	p.Print(v)
	return buffer
}

// level is a container that is being printed.
type level struct {
	Value
	order []int32
	next  int
}

// Print prints one value, without a newline.
func (p *Printer) Print(v Value) {
	var room [8]level
	open := room[:0]
	if p.buffer == nil {
		p.buffer = make([]byte, 0, 64)
	}
	out := p.buffer[:0]
	for more := true; more && (p.Limit == 0 || len(out) < p.Limit); {
		p.Meter.Step(4)
		switch {
		case len(open) > MaxDepth:
			out = append(out, "<skipped: too deep>"...)
		case v.IsContainer() && v.Len() > 0:
			open = append(open, level{Value: v})
			if out = p.punctuate(out, v.Kind(), "[{"[v.Kind()-Array]); p.SortKeys && v.Kind() == Object {
				open[len(open)-1].order = KeyOrder(p.Meter, v)
			}
		default:
			out = p.leaf(out, v, v.Kind())
		}
		for more = false; len(open) > 0 && !more; {
			if len(out) > spillSize {
				out = p.spill(out)
			}
			top := &open[len(open)-1]
			if more = top.next < top.Len(); more {
				out, v = p.member(out, top, len(open))
			} else {
				open = open[:len(open)-1]
				out = p.punctuate(p.newline(out, len(open)), top.Kind(), "]}"[top.Kind()-Array])
			}
		}
	}
	p.buffer = p.spill(out)
}

func (p *Printer) spill(out []byte) []byte {
	p.Meter.Scan(len(out))
	if p.Sink(out); p.Limit > 0 && len(out) >= p.Limit {
		return out[:p.Limit]
	}
	return out[:0]
}

// member prints what comes before the next value of a container, and returns that value.
func (p *Printer) member(out []byte, l *level, depth int) ([]byte, Value) {
	i := l.next
	if l.next++; i > 0 {
		out = p.punctuate(out, l.Kind(), ',')
	}
	if out = p.newline(out, depth); l.order != nil {
		i = int(l.order[i])
	}
	c := l.container()
	if l.Kind() == Object {
		if out = p.punctuate(p.leaf(out, Text(c.shape.keys[i]), keyColor), Object, ':'); p.Pretty {
			out = append(out, ' ')
		}
	}
	return out, c.values[i]
}

func (p *Printer) newline(out []byte, depth int) []byte {
	if p.Pretty {
		out = append(out, '\n')
		for range depth {
			out = append(out, p.Indent...)
		}
	}
	return out
}

func (p *Printer) punctuate(out []byte, color Kind, mark byte) []byte {
	if p.Colors == nil {
		return append(out, mark)
	}
	return p.paint(out, color, mark)
}

const resetColor = "\x1b[0m"

func (p *Printer) paint(out []byte, color Kind, mark byte) []byte {
	return append(append(p.setColor(out, color), mark), resetColor...)
}

func (p *Printer) setColor(out []byte, color Kind) []byte {
	return append(append(append(out, "\x1b["...), p.Colors[color]...), 'm')
}

func (p *Printer) leaf(out []byte, v Value, color Kind) []byte {
	if p.Colors != nil {
		out = p.setColor(out, color)
	}
	switch kind := v.Kind(); {
	case kind == String:
		out = p.quote(out, v.bytes())
	case v.isFloat():
		out = appendFloat(out, v.Float())
	case kind == Number:
		out = append(out, v.bytes()...)
	default:
		out = append(out, [...]string{Null: "null", False: "false", True: "true", Array: "[]", Object: "{}"}[kind]...)
	}
	if p.Colors != nil {
		out = append(out, resetColor...)
	}
	return out
}

func (p *Printer) quote(out []byte, text string) []byte {
	out = append(out, '"')
	for text != "" {
		n := plainLength(text[:min(len(text), spillSize)])
		if out, text = append(out, text[:n]...), text[n:]; text == "" {
			break
		}
		r, size := utf8.DecodeRuneInString(text)
		out, text = p.escape(out, r), text[size:]
		if p.Limit > 0 && len(out) > p.Limit {
			break
		}
		if len(out) > spillSize {
			out = p.spill(out)
		}
	}
	return append(out, '"')
}

func (p *Printer) escape(out []byte, r rune) []byte {
	switch {
	case r == '"', r == '\\':
		return append(out, '\\', byte(r))
	case r >= '\b' && r <= '\r' && r != '\v':
		return append(out, '\\', "btn.fr"[r-'\b'])
	case r >= ' ' && r < 0x7f, r > 0x7f && !p.ASCII:
		return utf8.AppendRune(out, r)
	case r > 0xffff:
		high, low := utf16.EncodeRune(r)
		return p.escape(p.escape(out, high), low)
	}
	const hex = "0123456789abcdef"
	return append(out, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
