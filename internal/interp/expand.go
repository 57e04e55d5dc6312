package interp

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// wordSize is charged for a word apart from its text.
const wordSize = 32

// mode is what a word is expanded into.
type mode uint8

const (
	asFields mode = iota
	asText
	// In these, what was quoted is escaped.
	asPattern
	asRegex
	asReplacement
)

// expander builds the fields or the text of one word. A field of one piece is never copied; more pieces are joined
// at the top of the shell's scratch stack.
type expander struct {
	sh      *Shell
	mode    mode
	start   int // of the field in scratch
	only    string
	begun   bool // there is a field, if perhaps an empty one
	spaced  bool // white space has just ended a field, and goes with a delimiter that follows
	heredoc bool // in which Bash joins "$*" with spaces
	operand bool // in the word of ${name:-word}, where literal text is split too
	// unquoted are the spans of the field that are a pattern, from the first with a special character on.
	unquoted [][2]int
}

func (sh *Shell) expander(m mode) expander { return expander{sh: sh, mode: m, start: len(sh.scratch)} }

// expandText expands a word without splitting or globbing.
func (sh *Shell) expandText(w *syntax.Word) string {
	if w.Constant {
		return w.Value
	}
	return sh.expandAs(w, asText)
}

func (sh *Shell) expandAs(w *syntax.Word, m mode) string {
	if len(w.Parts) == 1 && w.Parts[0].Kind == syntax.Variable && m == asText {
		if v := sh.vars.Get(w.Parts[0].Name); v.IsScalar() && !v.Is(vars.Reference|vars.Computed) {
			text, _ := v.Text()
			return text
		}
	}
	e := sh.expander(m)
	e.parts(w.Parts)
	return e.text()
}

// expandFields pushes a word's fields on the stack of words.
func (sh *Shell) expandFields(w *syntax.Word) {
	switch {
	case w.Plain:
		sh.push(w.Value)
		return
	case w.Extended && !sh.has(optExtglob):
		sh.complain("syntax error near unexpected token `(' (an extended pattern needs shopt -s extglob)")
		panic(abort{status: 2, fatal: true})
	case w.Braces != nil && sh.has(optBraceexpand) && sh.expandBraces(w):
		return
	}
	e := sh.expander(asFields)
	e.parts(w.Parts)
	e.endField()
}

func (sh *Shell) push(word string) {
	sh.meter.Reserve(wordSize)
	sh.words = append(sh.words, word)
}

// keep copies text out of a buffer, charged to the command under way.
func (sh *Shell) keep(text []byte) string {
	sh.meter.Reserve(len(text))
	sh.meter.Scan(len(text))
	return string(text)
}

func (sh *Shell) join(texts []string, separator string) string {
	for _, text := range texts {
		sh.meter.Reserve(len(text) + len(separator))
		sh.meter.Scan(len(text) + len(separator))
	}
	return strings.Join(texts, separator)
}

func withoutNULs(text []byte) []byte {
	if bytes.IndexByte(text, 0) < 0 {
		return text
	}
	return slices.DeleteFunc(text, func(c byte) bool { return c == 0 })
}

// maxIdleScratch is the most that the scratch stack keeps uncharged between words.
const maxIdleScratch = 16 << 10

// room makes the field's text the top of the scratch stack, with room for n more bytes.
func (e *expander) room(n int) {
	sh := e.sh
	if n += len(e.only); n > cap(sh.scratch)-len(sh.scratch) {
		size := len(sh.scratch) + n
		size += int(min(int64(size), sh.meter.Available()/4))
		sh.meter.Reserve(size - cap(sh.scratch))
		sh.scratch = append(make([]byte, 0, size), sh.scratch...)
	}
	sh.meter.Defer(n >> 4)
	sh.scratch, e.only = append(sh.scratch, e.only...), ""
}

// add appends text as it is.
func (e *expander) add(text string) {
	if e.begun = true; e.only == "" && len(e.sh.scratch) == e.start {
		e.only = text
	} else if text != "" {
		e.room(len(text))
		e.sh.scratch = append(e.sh.scratch, text...)
	}
}

func (e *expander) addNumber(n int64, quoted bool) {
	if e.mode > asText || e.mode == asFields && !quoted && (e.unquoted != nil || strings.ContainsAny(e.sh.separators(), "-0123456789")) {
		e.emit(strconv.FormatInt(n, 10), quoted)
		return
	}
	e.room(20)
	e.begun, e.sh.scratch = true, strconv.AppendInt(e.sh.scratch, n, 10)
}

// view is the text so far, valid until drop.
func (e *expander) view() string {
	if len(e.sh.scratch) == e.start {
		return e.only
	}
	return stream.String(e.sh.scratch[e.start:])
}

func (e *expander) drop() {
	sh := e.sh
	if e.only, sh.scratch = "", sh.scratch[:e.start]; e.start == 0 && cap(sh.scratch) > maxIdleScratch {
		sh.scratch = sh.firstScratch[:0]
	}
}

// text takes the text so far.
func (e *expander) text() string {
	text := e.only
	if built := e.sh.scratch[e.start:]; len(built) > 0 {
		text = e.sh.keep(built)
	}
	e.drop()
	return text
}

func (e *expander) endField() {
	if !e.begun {
		return
	}
	field, unquoted := e.text(), e.unquoted
	e.begun, e.unquoted = false, nil
	if e.sh.meter.Step(2); unquoted == nil || !e.sh.expandPathname(field, unquoted) {
		e.sh.push(field)
	}
}

// emit adds the result of an expansion.
func (e *expander) emit(text string, quoted bool) {
	switch {
	case quoted:
		e.addQuoted(text)
	case e.mode == asFields:
		e.split(text)
	default:
		e.add(text)
	}
}

func (e *expander) addQuoted(text string) {
	switch e.mode {
	case asPattern:
		e.room(2 * len(text))
		e.sh.scratch = glob.AppendQuoted(e.sh.scratch, text)
	case asRegex:
		if e.sh.meter.Step(len(e.view())); inBracket(e.view()) {
			e.add(text)
		} else {
			e.addEscaped(text, `\.[]()*+?{}|^$`)
		}
	case asReplacement:
		e.addEscaped(text, `\&`)
	default:
		e.add(text)
	}
}

// inBracket reports whether the start of a regular expression ends within a bracket expression.
func inBracket(pattern string) bool {
	first := -1 // of the members of the open bracket
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case first < 0 && c == '\\':
			i++
		case first < 0 && c == '[', i == first && c == '^':
			first = i + 1
		case first >= 0 && strings.HasPrefix(pattern[i:], "[:"):
			length := strings.Index(pattern[i:], ":]")
			if length < 0 {
				return true
			}
			i += length + 1
		case c == ']' && i > first:
			first = -1
		}
	}
	return first >= 0
}

func (e *expander) addEscaped(text, special string) {
	e.room(2 * len(text))
	for i := range len(text) {
		if strings.IndexByte(special, text[i]) >= 0 {
			e.sh.scratch = append(e.sh.scratch, '\\')
		}
		e.sh.scratch = append(e.sh.scratch, text[i])
	}
}

// addUnquoted adds text that is not split, but may be a pattern.
func (e *expander) addUnquoted(text string) {
	if e.mode == asFields && (e.unquoted != nil || glob.MayHaveMeta(text)) {
		at := len(e.view())
		e.sh.meter.Reserve(wordSize)
		e.unquoted = append(e.unquoted, [2]int{at, at + len(text)})
	}
	e.add(text)
}

const defaultSeparators = " \t\n"

// separators is IFS.
func (sh *Shell) separators() string {
	if ifs, set := sh.lookup(nameIFS).Text(); set {
		return ifs
	}
	return defaultSeparators
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

// nextSeparator finds the first character of text that is among the separators, or returns len(text), 0.
func (sh *Shell) nextSeparator(text, separators string) (at, size int) {
	switch {
	case separators == defaultSeparators:
		for at < len(text) && (text[at] > ' ' || !isSpace(text[at])) {
			at++
		}
	case len(separators) == 1:
		at = strings.IndexByte(text, separators[0])
	default:
		at = strings.IndexAny(text, separators)
		sh.meter.Scan(len(separators) * (max(at, 0) + 1))
	}
	if at < 0 || at == len(text) {
		sh.meter.Scan(len(text))
		return len(text), 0
	}
	if sh.meter.Scan(at); text[at] < utf8.RuneSelf || len(separators) == 1 {
		return at, 1
	}
	_, size = utf8.DecodeRuneInString(text[at:])
	return at, size
}

// split adds the result of an unquoted expansion.
func (e *expander) split(text string) {
	for separators := e.sh.separators(); text != ""; {
		at, size := e.sh.nextSeparator(text, separators)
		if at > 0 {
			e.addUnquoted(text[:at])
		}
		if size == 0 {
			return
		}
		space := isSpace(text[at])
		if !space && !e.spaced {
			e.begun = true // a delimiter ends a field even if that is empty
		}
		e.spaced = space && (e.begun || e.spaced)
		e.endField()
		text = text[at+size:]
	}
}

// joiner is what separates the words of "$*".
func (sh *Shell) joiner() string {
	separators := sh.separators()
	_, size := utf8.DecodeRuneInString(separators)
	return separators[:size]
}

// emitList adds the words of $@, $* or an array.
func (e *expander) emitList(list []string, spread byte, quoted bool) {
	joiner := e.sh.joiner()
	if spread == '@' && e.mode != asFields {
		joiner = " "
	}
	separate := e.mode == asFields && (quoted && spread == '@' || !quoted && joiner == "")
	if !separate && quoted {
		e.add("")
	}
	for i, text := range list {
		switch e.sh.meter.Step(2); {
		case i == 0:
		case separate:
			e.endField()
		default:
			e.emit(joiner, quoted)
		}
		e.emit(text, quoted)
	}
}

func (e *expander) parts(parts []syntax.Part) {
	for i := range parts {
		begun := e.begun
		if e.part(&parts[i]); parts[i].BesideList && e.view() == "" {
			e.begun = begun
		}
	}
}

func (e *expander) part(part *syntax.Part) {
	sh := e.sh
	sh.meter.Step(2)
	switch part.Kind {
	case syntax.Literal:
		if part.Quoted || e.operand {
			e.emit(part.Name.Text, part.Quoted)
		} else {
			e.addUnquoted(part.Name.Text)
		}
	case syntax.Variable:
		e.variable(part)
	case syntax.Parameter:
		sh.meter.Reserve(frameSize)
		e.parameter(part.Parameter, part.Quoted)
		sh.meter.Release(frameSize)
	case syntax.ArithmeticExpansion:
		e.addNumber(sh.mustCalculate(part.Word), part.Quoted)
	case syntax.Substitution:
		e.emit(sh.substitute(part.Body), part.Quoted)
	case syntax.Tilde:
		e.addQuoted(sh.expandTilde(part.Name.Text))
	case syntax.ProcessInput, syntax.ProcessOutput:
		e.add(sh.substituteProcess(part))
	case syntax.BadSubstitution:
		sh.abandon("%s", part.Name.Text)
	}
}

func (e *expander) variable(part *syntax.Part) {
	sh := e.sh
	v := sh.vars.Get(part.Name)
	if v.Is(vars.Reference) {
		e.parameter(&syntax.Expansion{Name: part.Name, Position: -1}, part.Quoted)
		return
	}
	if v.Is(vars.Computed) {
		v = sh.compute(v)
	}
	if v != nil {
		if n, bare := v.OnlyNumber(); bare {
			e.addNumber(n, part.Quoted)
			return
		}
	}
	text, set := v.Text()
	if !set && sh.has(optNounset) {
		sh.fatal("%s: unbound variable", part.Name.Text)
	}
	e.emit(text, part.Quoted)
}

func (sh *Shell) expandTilde(prefix string) string {
	var text string
	var set bool
	switch prefix {
	case "":
		if text, set = sh.lookup(nameHome).Text(); !set {
			return Home
		}
	case "+":
		text, set = sh.lookup(namePWD).Text()
	case "-":
		text, set = sh.lookup(nameOldPWD).Text()
	case "agent":
		return Home
	default:
		stack := sh.directoryStack()
		if prefix[0] != '-' {
			prefix := "+" + strings.TrimPrefix(prefix, "+")
			if i, ok := stackIndex(prefix, len(stack)); ok {
				return stack[i]
			}
		} else if i, ok := stackIndex(prefix, len(stack)); ok {
			return stack[i]
		}
	}
	if !set {
		return "~" + prefix
	}
	return text
}
