package interp

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/printf"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// edit is an operator of ${…} that changes each text by itself, with its operands expanded.
type edit struct {
	operator    string
	pattern     *glob.Pattern
	replacement string
	empty       bool // the pattern
}

func (sh *Shell) transform(x *syntax.Expansion, v *value) {
	ed := edit{operator: x.Operator}
	switch x.Operator {
	case "@a", "@A", "@K", "@k":
		sh.describeValue(x.Operator[1], v)
		return
	}
	if !v.set {
		return
	}
	if x.Operator == syntax.UnknownTransformation {
		sh.fatal("${%s@%s}: bad substitution", describe(x, true), x.Operand.Text)
	}
	if x.Operand != nil {
		subject := v.text
		if v.spread != 0 {
			subject = "é"
		}
		options := sh.globOptions(subject)
		if x.Operator[0] == '/' {
			options = sh.matchOptions(subject)
		}
		if x.Operator == "/" && !x.Operand.Constant && x.Operand.Parts[0].Kind != syntax.Literal && !x.Operand.Parts[0].Quoted {
			text := sh.expandAs(x.Operand, asPattern)
			if strings.HasPrefix(text, "#") || strings.HasPrefix(text, "%") { // an anchor may come from an expansion
				ed.operator, text = "/"+text[:1], text[1:]
			}
			ed.pattern = sh.compile(text, options)
		} else {
			ed.pattern = sh.pattern(x.Operand, options)
		}
		text, literal := ed.pattern.Literal()
		ed.empty = literal && text == ""
	}
	if x.Second != nil {
		if ed.replacement = x.Second.Value; !x.Second.Constant || strings.ContainsAny(ed.replacement, `\&`) {
			ed.replacement = sh.expandReplacement(x.Second)
		}
	}
	if v.spread == 0 {
		v.text = sh.applyEdit(&ed, v.text)
		return
	}
	v.list = sh.mapEach(v.list, func(text string) string { return sh.applyEdit(&ed, text) })
}

// expandReplacement returns a text in which & is the match, and a backslash quotes & and itself.
func (sh *Shell) expandReplacement(w *syntax.Word) string {
	if sh.has(optPatsubReplacement) {
		return sh.expandAs(w, asReplacement)
	}
	text := sh.expandText(w)
	e := sh.expander(asReplacement)
	e.addQuoted(text)
	return e.text()
}

func (sh *Shell) applyEdit(ed *edit, text string) string {
	switch operator := ed.operator; operator[0] {
	case '#':
		return text[max(ed.pattern.Prefix(&sh.meter, text, len(operator) == 2), 0):]
	case '%':
		if start := ed.pattern.Suffix(&sh.meter, text, len(operator) == 2); start >= 0 {
			return text[:start]
		}
		return text
	case '/':
		return sh.substitutePattern(ed, text)
	case '@':
		return sh.convert(operator[1], text)
	}
	var chosen func(char string) bool
	if !ed.empty {
		chosen = func(char string) bool { return ed.pattern.Match(&sh.meter, char) }
	}
	return sh.recase(text, ed.operator[0], len(ed.operator) == 2, chosen)
}

func (sh *Shell) substitutePattern(ed *edit, text string) string {
	e, plain := sh.expander(asText), !strings.ContainsAny(ed.replacement, `\&`)
	sh.meter.Scan(len(ed.replacement))
	if old, literal := ed.pattern.Literal(); literal && plain && !ed.empty && ed.operator == "//" {
		sh.meter.Scan(len(text))
		count := strings.Count(text, old)
		sh.meter.Step(count)
		sh.meter.ReserveEach(count, len(ed.replacement))
		sh.meter.Reserve(len(text) - count*len(old))
		sh.meter.Scan(count * len(ed.replacement))
		return strings.ReplaceAll(text, old, ed.replacement)
	}
	for more := true; more; more = ed.operator == "//" && text != "" {
		start, end := 0, len(text)
		switch {
		case ed.pattern.Mismeasured:
			start = -1
		case ed.operator == "/#":
			end = ed.pattern.Prefix(&sh.meter, text, true)
		case ed.operator == "/%":
			start = ed.pattern.Suffix(&sh.meter, text, true)
		case ed.empty:
			start = -1
		default:
			start, end = ed.pattern.Find(&sh.meter, text)
		}
		if start < 0 || end < 0 {
			break
		}
		if e.add(text[:start]); plain {
			e.add(ed.replacement)
		} else {
			e.addReplacement(ed.replacement, text[start:end])
		}
		if text = text[end:]; end == start {
			_, size := utf8.DecodeRuneInString(text)
			e.add(text[:size])
			text = text[size:]
		}
	}
	e.add(text)
	return e.text()
}

func (e *expander) addReplacement(replacement, match string) {
	for {
		e.sh.meter.Scan(len(replacement))
		i := strings.IndexAny(replacement, `\&`)
		if i < 0 {
			e.add(replacement)
			return
		}
		e.add(replacement[:i])
		switch rest := replacement[i+1:]; {
		case replacement[i] == '&':
			e.add(match)
			replacement = rest
		case strings.HasPrefix(rest, `\`) || strings.HasPrefix(rest, "&"):
			e.add(rest[:1])
			replacement = rest[1:]
		default:
			e.add(`\`)
			replacement = rest
		}
	}
}

// recase changes the case of the first character, or all, that chosen accepts: ^ raises, a comma lowers and ~ swaps.
func (sh *Shell) recase(text string, how byte, all bool, chosen func(char string) bool) string {
	if all && chosen == nil && how != '~' && isASCII(text) {
		sh.meter.Reserve(len(text))
		if sh.meter.Step(1 + len(text)>>1); how == '^' {
			return strings.ToUpper(text)
		}
		return strings.ToLower(text)
	}
	e, bytewise := sh.expander(asText), sh.bytewise(text)
	for more := text != ""; more; more = all && text != "" {
		r, size := utf8.DecodeRuneInString(text)
		sh.meter.Step(1)
		e.room(utf8.UTFMax)
		switch {
		case r == utf8.RuneError || size > 1 && bytewise || chosen != nil && !chosen(text[:size]):
			sh.scratch = append(sh.scratch, text[:size]...)
		case how == '^' || how == '~' && unicode.IsLower(r):
			sh.scratch = utf8.AppendRune(sh.scratch, unicode.ToUpper(r))
		default:
			sh.scratch = utf8.AppendRune(sh.scratch, unicode.ToLower(r))
		}
		text = text[size:]
	}
	e.add(text)
	return e.text()
}

func (sh *Shell) changeCase(text string, upper bool) string {
	if upper {
		return sh.recase(text, '^', true, nil)
	}
	return sh.recase(text, ',', true, nil)
}

// convert is ${name@OPERATOR}.
func (sh *Shell) convert(operator byte, text string) string {
	switch operator {
	case 'Q':
		return sh.quote(text)
	case 'E':
		sh.meter.Reserve(len(text))
		sh.meter.Scan(len(text))
		unescaped, _ := printf.AppendUnescaped(nil, text, printf.ANSI)
		text, _, _ = strings.Cut(stream.String(unescaped), "\x00")
		return text
	case 'P':
		return sh.expandPrompt(text)
	case 'u':
		return sh.recase(text, '^', false, nil)
	}
	return sh.changeCase(text, operator == 'U')
}

// describeValue is the operators that tell of a variable: its attributes, its declaration, or its keys and values.
func (sh *Shell) describeValue(operator byte, v *value) {
	variable := sh.variable(v.place.name)
	letters := attributeLetters(variable)
	isArray := v.spread != 0 && variable.Is(vars.Indexed|vars.Associative)
	switch {
	case operator == 'a' && variable != nil && !variable.IsSet():
		v.text, v.spread = letters, 0
	case operator == 'a':
		v.text, v.list = letters, sh.mapEach(v.list, func(string) string { return letters })
	case operator == 'A' && v.positional:
		v.list = append([]string{"set", "--"}, sh.mapEach(v.list, sh.quote)...)
	case operator == 'A' && isArray:
		v.list = strings.SplitN(sh.declaration(variable), " ", 3)
	case operator == 'A':
		text := v.place.name.Text
		if v.spread != 0 && v.set {
			v.text = v.list[0]
		}
		if v.set {
			text += "=" + sh.quote(v.text)
		}
		if letters != "" {
			text = "declare -" + letters + " " + text
		}
		if v.text, v.spread = text, 0; variable == nil || !v.set && letters == "" {
			v.text = ""
		}
	case isArray:
		var pairs []string
		for i, key := range sh.keys(variable) {
			if operator == 'k' {
				pairs = append(pairs, key, v.list[i])
			} else {
				pairs = append(pairs, sh.quoteKey(key), sh.doubleQuote(v.list[i]))
			}
		}
		if v.list = pairs; operator == 'K' && v.set {
			if v.list = []string{sh.join(pairs, " ")}; variable.Map != nil {
				v.list[0] += " "
			}
		}
	case v.set:
		v.text, v.list = sh.quote(v.text), sh.mapEach(v.list, sh.quote)
	}
}

// expandPrompt decodes a prompt's escapes, and then expands it.
func (sh *Shell) expandPrompt(prompt string) string {
	if !strings.ContainsAny(prompt, "\\$`") {
		return prompt
	}
	e := sh.expander(asText)
	for {
		before, after, found := strings.Cut(prompt, `\`)
		if e.add(before); !found || after == "" {
			e.add(prompt[len(before):])
			break
		}
		var meaning string
		meaning, prompt = sh.promptEscape(after)
		e.addEscaped(meaning, "\\$`")
	}
	prompt = e.text()
	w, err := syntax.ParseWord(&sh.meter, prompt, syntax.AsQuoted, sh.line)
	if err != nil {
		return prompt
	}
	sh.descend()
	defer func() { sh.depth-- }()
	return sh.expandText(w)
}

func (sh *Shell) promptEscape(text string) (meaning, rest string) {
	if n, err := strconv.ParseUint(text[:min(len(text), 3)], 8, 8); err == nil {
		return withoutNULText(string([]byte{byte(n)})), text[min(len(text), 3):]
	}
	dir := sh.abbreviated(sh.workingDirectory())
	if format, ok := strings.CutPrefix(text, "D{"); ok {
		format, rest, _ = strings.Cut(format, "}")
		return sh.formatTime(format, -1), rest
	}
	switch c := text[0]; c {
	case 'a', 'e', 'n', 'r', '\\', '$':
		meaning = string("\a\x1b\n\r\\$"[strings.IndexByte(`aenr\$`, c)])
	case 'u':
		meaning = "agent"
	case 'h', 'H':
		meaning = "sandbox"
	case 's':
		meaning = "bash"
	case 'v', 'V':
		meaning = "5.2.15"[:3+3*statusOf(c == 'v')]
	case 'w':
		meaning = dir
	case 'W':
		meaning = dir[min(strings.LastIndexByte(dir, '/')+1, len(dir)-1):]
	case 'd', 't', 'T', '@', 'A':
		meaning = sh.formatTime([...]string{"%a %b %d", "%T", "%I:%M:%S", "%I:%M %p", "%R"}[strings.IndexByte("dtT@A", c)], -1)
	case '[', ']':
	default:
		meaning = `\` + text[:1]
	}
	return meaning, text[1:]
}

func withoutNULText(text string) string { return strings.ReplaceAll(text, "\x00", "") }
