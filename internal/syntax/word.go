package syntax

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/vars"
)

// context is where a word stands, which decides where it ends and what is special in it.
type context struct {
	word       bool // it ends at a metacharacter
	regex      bool // but not at | or in parentheses
	quoted     bool // as between double quotes
	heredoc    bool // where a double quote is ordinary
	escapesAll bool // a backslash quotes anything, as in the inner quotes of "${x-"…"}"
	operand    bool // of ${…}
	tilde      bool // a leading ~ expands
	assigning  bool // and so does one after a colon

	opener, closer, separator byte
	leadingSeparator          bool // a separator that comes first is ordinary
}

const partSize = 96

// builder gathers a word's parts.
type builder struct {
	*Word
	start  int
	merged []byte // the last part's text, while literals are being joined
}

func (b *builder) add(part Part) {
	b.finishLiteral()
	b.Parts = append(b.Parts, part)
}

func (b *builder) finishLiteral() {
	if b.merged != nil {
		b.Parts[len(b.Parts)-1].Name.Text, b.merged = string(b.merged), nil
	}
}

func (p *parser) literal(b *builder, text string, quoted bool) {
	p.meter.Scan(len(text))
	if n := len(b.Parts); n > 0 && b.Parts[n-1].Kind == Literal && b.Parts[n-1].Quoted == quoted {
		if b.merged == nil {
			b.merged = []byte(b.Parts[n-1].Name.Text)
		}
		p.meter.Reserve(2 * len(text))
		b.merged = append(b.merged, text...)
		return
	}
	p.part(b, Part{Quoted: quoted, Name: vars.Name{Text: text}})
}

func (p *parser) part(b *builder, part Part) {
	if p.charge(partSize); len(b.Parts) == cap(b.Parts) {
		b.Parts = append(p.build.parts.take(2*len(b.Parts) + 2)[:0], b.Parts...)
	}
	b.add(part)
}

func constant(text string) *Word {
	w := &Word{Text: text, Value: text, Constant: true, Plain: true}
	w.Parts = append(w.first[:0], Part{Quoted: true, Name: vars.Name{Text: text}})
	return w
}

// word reads an ordinary word. One that looks like an assignment expands tildes as an assignment does.
func (p *parser) word() *Word {
	length := vars.NameLength(p.source[p.pos:])
	return p.scan(context{word: true, tilde: true, assigning: length > 0 && p.peek(length) == '='})
}

func (p *parser) requiredWord(expected string) *Word {
	if p.blanks(); p.peek(0) == 0 || p.operator() != "" {
		p.unexpected(expected)
	}
	return p.word()
}

// scan reads a word, which may be empty, up to where its context ends it.
func (p *parser) scan(c context) *Word {
	p.charge(192)
	b := builder{Word: p.words.one(), start: p.pos}
	b.Parts = b.first[:0]
	p.parts(&b, c)
	b.finishLiteral()
	b.Text = p.source[b.start:p.pos]
	if len(b.Braces) < 2 || !strings.Contains(b.Text, ",") && !strings.Contains(b.Text, "..") {
		b.Braces = nil
	}
	b.Constant, b.Plain = true, len(b.Parts) > 0 && b.Braces == nil && !b.Extended
	for i := range b.Parts {
		part := &b.Parts[i]
		if part.Kind != Literal {
			b.Constant, b.Plain = false, false
			return b.Word
		}
		if !part.Quoted && glob.MayHaveMeta(part.Name.Text) && b.Text != "[" {
			b.Plain = false
		}
	}
	b.Value = b.joined()
	return b.Word
}

func (w *Word) joined() string {
	if len(w.Parts) == 1 {
		return w.Parts[0].Name.Text
	}
	var text strings.Builder
	for i := range w.Parts {
		text.WriteString(w.Parts[i].Name.Text)
	}
	return text.String()
}

// special marks the bytes that parts must look at.
var special = func() (table [256]bool) {
	for _, c := range []byte(" \t\n|&;()<>\\'\"$`{},[]~:/?") {
		table[c] = true
	}
	return table
}()

func (p *parser) parts(b *builder, c context) {
	first, run, depth, opened := p.pos, p.pos, 0, 0 // run is where the literal text not yet added starts
	flush := func() {
		if run < p.pos {
			p.literal(b, p.source[run:p.pos], c.quoted)
		}
	}
	singleQuoted := false // within quotes that only hide a closing brace
	for p.pos < len(p.source) {
		char := p.source[p.pos]
		if !special[char] {
			p.pos++
			continue
		}
		switch {
		case depth == 0 && !singleQuoted && (char == c.closer || char == c.separator && (p.pos > first || !c.leadingSeparator)):
			flush()
			return
		case char == '\\' || char == '$' || char == '`' || char == '"' && !c.heredoc || char == '\'' && !c.quoted:
			flush()
			p.quoting(b, c)
			run = p.pos
			continue
		case (char == '<' || char == '>') && p.peek(1) == '(' && !c.quoted && !c.regex && (c.word || c.operand):
			flush()
			p.process(b)
			run = p.pos
			continue
		case char == '~' && c.tilde && !c.quoted && (p.pos == first || c.assigning && p.afterSeparator(first)):
			flush()
			run = p.pos
			if p.tilde(b, c) {
				run = p.pos
				continue
			}
		case char == '\'' && c.operand:
			singleQuoted = !singleQuoted && strings.IndexByte(p.source[p.pos+1:], '\'') >= 0
		case char == c.opener:
			depth++
		case char == c.closer && !singleQuoted:
			depth--
		case !c.word:
		case char == '(' && (c.regex || depth > 0 || p.opensGroup(run)):
			if depth++; depth == 1 {
				opened = p.pos
			}
			b.Extended = !c.regex
		case char == ')' && depth > 0:
			depth--
		case char == '{' || (char == '}' || char == ',') && b.Braces != nil:
			p.meter.Reserve(16)
			b.Braces = append(b.Braces, p.pos-b.start)
		case isMeta(char) && depth == 0 && (!c.regex || char != '|'):
			flush()
			return
		}
		p.pos++
	}
	if c.word && depth > 0 {
		p.unclosed(")", opened)
	}
	flush()
}

// opensGroup reports whether the parenthesis at the place belongs to an extended glob, and not to a definition.
func (p *parser) opensGroup(run int) bool {
	if p.pos == run || strings.IndexByte("?*+@!", p.source[p.pos-1]) < 0 {
		return false
	}
	return p.peek(1) != ')' || !strings.HasPrefix(strings.TrimLeft(p.source[p.pos+2:], " \t\n"), "{ ")
}

// afterSeparator reports whether the place follows a colon, or the equals sign of a word like an assignment.
func (p *parser) afterSeparator(first int) bool {
	before := p.source[first:p.pos]
	return strings.HasSuffix(before, ":") && !strings.HasSuffix(before, `\:`) ||
		strings.HasSuffix(before, "=") && vars.NameLength(before) == len(before)-1 && (first == 0 || p.source[first-1] != '=')
}

func (p *parser) tilde(b *builder, c context) bool {
	for n := 1; ; n++ {
		switch char := p.peek(n); {
		case char == '/' || char == ':' || isMeta(char) && (c.word || char == 0) || char == c.closer:
			p.part(b, Part{Kind: Tilde, Name: vars.Name{Text: p.source[p.pos+1 : p.pos+n]}})
			p.pos += n
			return true
		case special[char] || char == '*':
			return false
		}
	}
}

// quoting reads what starts with a backslash, a quote or a dollar sign.
func (p *parser) quoting(b *builder, c context) {
	start := p.pos
	p.pos++
	switch p.source[start] {
	case '\\':
		switch next := p.peek(0); {
		case next == '\n':
			p.pos++
		case next == 0:
			p.literal(b, `\`, true)
		case !c.quoted || c.escapesAll || next == '$' || next == '`' || next == '\\' || next == '"' && !c.heredoc || next == '}' && c.operand:
			p.pos++
			p.literal(b, p.source[start+1:p.pos], true)
		default:
			if next == '\'' {
				p.pos++
			}
			p.literal(b, p.source[start:p.pos], true)
		}
	case '\'':
		text, _, closed := strings.Cut(p.source[p.pos:], "'")
		if !closed {
			p.unclosed("'", start)
		}
		p.pos += len(text) + 1
		p.literal(b, text, true)
	case '"':
		if p.peek(0) == '"' {
			p.literal(b, "", true)
		}
		first := len(b.Parts)
		if p.parts(b, context{quoted: true, closer: '"', escapesAll: c.operand && c.quoted}); !p.accept(`"`) {
			p.unclosed(`"`, start)
		}
		if quoted := b.Parts[first:]; len(quoted) > 1 && slices.ContainsFunc(quoted, isList) {
			for i := range quoted {
				quoted[i].BesideList = !isList(quoted[i])
			}
		}
	case '`':
		p.backquotes(b, c, start)
	default:
		p.dollar(b, c, start)
	}
}

// isList reports whether a part gives a field for each element.
func isList(part Part) bool {
	x := part.Parameter
	return x != nil && !x.Length && (x.Name.Text == "@" || len(x.Subscripts) == 1 && x.Subscripts[0].Text == "@")
}

func (p *parser) dollar(b *builder, c context, start int) {
	for p.accept("\\\n") {
		p.meter.Step(1)
	}
	part := Part{Quoted: c.quoted}
	quotes := !c.quoted || c.operand
	switch char := p.peek(0); {
	case vars.IsNameStart(char):
		length := vars.NameLength(p.source[p.pos:])
		part.Kind, part.Name = Variable, vars.NameOf(p.source[p.pos:p.pos+length])
		p.pos += length
	case char == '{':
		p.enter()
		part = p.braced(c, start)
		p.depth--
	case char == '(':
		p.enter()
		if p.at("((") {
			part.Kind, part.Word = ArithmeticExpansion, p.doubleParentheses()
		}
		if part.Word == nil {
			part.Kind, part.Body = Substitution, p.substitution()
		}
		p.depth--
	case char == '[':
		p.enter()
		p.pos++
		part.Kind, part.Word = ArithmeticExpansion, p.expression(p.scan(context{quoted: true, opener: '[', closer: ']'}))
		if p.depth--; !p.accept("]") {
			p.unclosed("]", start)
		}
	case char == '\'' && quotes:
		p.ansiQuotes(b, start)
		return
	case char == '"' && quotes:
		return
	case isSpecialParameter(char):
		part.Kind, part.Parameter = Parameter, p.newExpansion(p.source[p.pos:p.pos+1])
		p.pos++
	default:
		p.literal(b, "$", c.quoted)
		return
	}
	p.part(b, part)
}

func (p *parser) ansiQuotes(b *builder, start int) {
	p.pos++
	from := p.pos
	for ; p.peek(0) != '\''; p.pos++ {
		if p.peek(0) == '\\' {
			p.pos++
		}
		if p.peek(0) == 0 {
			p.unclosed("'", start)
		}
	}
	p.meter.Reserve(p.pos - from)
	unescaped, _ := printf.AppendUnescaped(nil, p.source[from:p.pos], printf.ANSI)
	text, _, _ := strings.Cut(string(unescaped), "\x00")
	p.pos++
	p.literal(b, text, true)
}

// substitution reads commands in parentheses.
func (p *parser) substitution() Command {
	outer := p.heredocs
	p.heredocs = nil
	p.pos++
	p.substitutions++
	body := p.list()
	if p.substitutions--; p.peek(0) == 0 {
		panic(&Error{Line: p.lastLine(), Message: "unexpected EOF while looking for matching `)'", Incomplete: true})
	}
	if !p.accept(")") {
		p.unexpected("`)'")
	}
	p.heredocs = append(outer, p.heredocs...)
	return body
}

func (p *parser) process(b *builder) {
	part := Part{Kind: ProcessInput, Quoted: true}
	if p.peek(0) == '>' {
		part.Kind = ProcessOutput
	}
	p.pos++
	p.enter()
	part.Body = p.substitution()
	p.depth--
	p.part(b, part)
}

func (p *parser) backquotes(b *builder, c context, start int) {
	var text []byte
	line := p.line()
	for ; p.peek(0) != '`'; p.pos++ {
		if p.peek(0) == '\\' {
			p.pos++
			if next := p.peek(0); next != '$' && next != '`' && next != '\\' && (next != '"' || !c.quoted || c.heredoc) {
				text = append(text, '\\')
			}
		}
		if p.peek(0) == 0 {
			p.unclosed("`", start)
		}
		text = append(text, p.peek(0))
	}
	p.pos++
	p.meter.Reserve(len(text))
	p.meter.Step(len(text))
	p.enter()
	inner := parser{build: p.build, source: string(text), lines: line}
	var commands []Command
	for _, each := range inner.lineCommands(nil) {
		commands = append(commands, each.Command)
	}
	p.part(b, Part{Kind: Substitution, Quoted: c.quoted, Body: p.sequence(commands)})
	p.depth--
}
