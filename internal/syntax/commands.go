package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/vars"
)

func (p *parser) sequence(commands []Command) Command {
	switch len(commands) {
	case 0:
		return nil
	case 1:
		return commands[0]
	}
	return &Sequence{p.lists.copyOf(commands)}
}

// lineCommands reads to the end of the text.
func (p *parser) lineCommands(lines []Line) []Line {
	for start := 0; ; start = p.pos {
		if p.newlines(); p.pos == len(p.source) {
			return lines
		}
		commands := make([]Command, 0, 8)
		for more := true; more && p.peek(0) != '\n' && p.peek(0) != 0; p.blanks() {
			var c Command
			c, more = p.statement()
			commands = append(commands, c)
		}
		if p.peek(0) != '\n' && p.peek(0) != 0 {
			p.unexpected("")
		}
		p.accept("\n")
		p.readHeredocs()
		lines = append(lines, Line{p.sequence(commands), p.source[start:p.pos]})
	}
}

// statement reads an and-or list and reports whether a ; or & followed.
func (p *parser) statement() (c Command, separated bool) {
	start := p.pos
	c = p.andOr()
	switch p.operator() {
	case "&":
		c = &Background{c, strings.TrimSpace(p.source[start : p.pos+1])}
	case ";":
	default:
		return c, false
	}
	p.pos++
	return c, true
}

// list reads commands up to something that closes a construct. It returns nil if there are none.
func (p *parser) list() Command {
	commands := make([]Command, 0, 8)
	for {
		p.newlines()
		if c := p.peek(0); c == 0 || c == ')' || p.at(";;") || p.at(";&") || closes(p.token()) {
			break
		}
		c, separated := p.statement()
		if commands = append(commands, c); !separated && p.peek(0) != '\n' {
			break
		}
	}
	return p.sequence(commands)
}

// body reads a list that may not be empty, and then the reserved word that closes it, if one is given.
func (p *parser) body(closer string) Command {
	c := p.list()
	if c == nil {
		p.unexpected("a command")
	}
	if closer != "" {
		p.expect(closer)
	}
	return c
}

func (p *parser) andOr() Command {
	first := p.pipeline()
	if !p.at("&&") && !p.at("||") {
		return first
	}
	links := append(make([]Link, 0, 3), Link{Command: first})
	for p.at("&&") || p.at("||") {
		and := p.at("&&")
		p.pos += 2
		p.newlines()
		links = append(links, Link{and, p.pipeline()})
	}
	return &AndOr{links}
}

func (p *parser) pipeline() Command {
	var negated, timed, posix, prefixed bool
	for ; ; prefixed = true {
		if p.keyword("!") {
			negated = !negated
		} else if p.keyword("time") {
			timed, posix = true, p.keyword("-p")
			p.keyword("--")
		} else {
			break
		}
	}
	var first Command
	if c := p.peek(0); prefixed && (c == 0 || c == '\n' || c == ';') {
		first = &Simple{Line: p.line()}
	} else {
		first = p.command()
	}
	if !prefixed && (p.peek(0) != '|' || p.at("||")) {
		return first
	}
	stages := append(make([]Command, 0, 8), first)
	for p.peek(0) == '|' && !p.at("||") {
		if p.pos++; p.accept("&") {
			last := &stages[len(stages)-1]
			*last = p.redirected(*last, &Redirect{Operator: ">&", FD: 2, Target: constant("1")})
		}
		p.newlines()
		stages = append(stages, p.command())
	}
	c := p.pipelines.one()
	*c = Pipeline{Line: p.line(), Stages: p.lists.copyOf(stages), Negated: negated, Timed: timed, POSIX: posix}
	return c
}

func (p *parser) redirected(c Command, r *Redirect) Command {
	switch c := c.(type) {
	case *Simple:
		c.Redirects = append(c.Redirects, r)
	case *Redirected:
		c.Redirects = append(c.Redirects, r)
	default:
		return &Redirected{Line: p.line(), Command: c, Redirects: []*Redirect{r}}
	}
	return c
}

// command reads one command and the blanks after it.
func (p *parser) command() Command {
	p.blanks()
	p.charge(192)
	if c := p.compound(); c != nil {
		return c
	}
	switch word := p.token(); {
	case word == "function":
		start := p.pos
		p.pos += len(word)
		return p.function(p.requiredWord("a function's name"), start)
	case word == "coproc":
		p.refuse("coproc is not supported; use a job with & and files, or process substitution")
	case word == "!" || closes(word):
		p.unexpected("a command")
	}
	return p.simple()
}

func (p *parser) function(name *Word, start int) Command {
	f := &Function{Line: p.line(), Name: name.Text}
	if p.blanks(); p.peek(0) == '(' {
		before := p.pos
		p.pos++
		if p.blanks(); !p.accept(")") {
			if !strings.HasPrefix(p.source[start:], "function") {
				p.unexpected("`)'")
			}
			p.pos = before
		}
	}
	p.newlines()
	if f.Body = p.compound(); f.Body == nil {
		p.unexpected("`{'")
	}
	f.Text = p.source[start:p.pos]
	p.script.Functions = append(p.script.Functions, f)
	return f
}

// declares reports whether a command's arguments may be assignments, array literals included.
func declares(name string) bool {
	switch name {
	case "declare", "typeset", "local", "export", "readonly", "alias":
		return true
	}
	return false
}

func (p *parser) simple() Command {
	start, end := p.pos, p.pos
	c := p.simples.one()
	c.Line = p.line()
	words := make([]*Word, 0, 8)
	for ; ; p.blanks() {
		if r := p.redirect(); r != nil {
			c.Redirects, end = append(c.Redirects, r), p.pos
			continue
		}
		if p.peek(0) == 0 || p.operator() != "" {
			break
		}
		if len(words) == 0 {
			if a := p.assignment(); a != nil {
				c.Assignments, end = append(c.Assignments, a), p.pos
				continue
			}
		}
		words, end = append(words, p.argument(words)), p.pos
	}
	switch {
	case p.peek(0) == '(' && len(words) == 1 && c.Assignments == nil && c.Redirects == nil:
		return p.function(words[0], start)
	case end == start:
		p.unexpected("a command")
	case p.peek(0) == '(':
		p.unexpected("")
	}
	c.Words, c.Text = p.wordLists.copyOf(words), p.source[start:end]
	p.script.Commands = append(p.script.Commands, c)
	return c
}

func (p *parser) argument(before []*Word) *Word {
	start := p.pos
	if len(before) == 0 {
		return p.word()
	}
	name := before[0].Text
	if name == "eval" || name == "let" { // they take NAME=(…) as text
		if w := p.word(); p.peek(0) != '(' || !strings.HasSuffix(w.Text, "=") {
			return w
		}
		p.pos++
		p.scan(context{closer: ')', opener: '('})
		p.accept(")")
		inner := parser{build: p.build, source: p.source[start:p.pos], lines: p.line()}
		return inner.scan(context{})
	}
	if !declares(name) {
		return p.word()
	}
	saved := p.save()
	a := p.assignment()
	if a == nil || a.Subscript != nil && strings.ContainsAny(a.Subscript.Text, " \t") && !strings.ContainsAny(a.Subscript.Text, "\"'$\\") || a.Value != nil && strings.Contains(a.Value.Text, "{") && p.hasBraces(a.Value) {
		p.restore(saved)
		return p.word()
	}
	return &Word{Text: p.source[start:p.pos], Assignment: a}
}

// hasBraces reports whether the value of a declaration has a brace expansion, which makes it an ordinary word.
func (p *parser) hasBraces(value *Word) bool {
	return slices.ContainsFunc(value.Braces, func(i int) bool { return value.Text[i] == ',' }) ||
		value.Braces != nil && strings.Contains(value.Text, "..")
}

// checkpoint is a place to go back to.
type checkpoint struct {
	pos, depth, commands, functions int
	heredocs                        []*Redirect
}

func (p *parser) save() checkpoint {
	return checkpoint{p.pos, p.depth, len(p.script.Commands), len(p.script.Functions), p.heredocs}
}

func (p *parser) restore(c checkpoint) {
	p.meter.Step(p.pos - c.pos)
	p.pos, p.depth, p.heredocs = c.pos, c.depth, c.heredocs
	p.script.Commands, p.script.Functions = p.script.Commands[:c.commands], p.script.Functions[:c.functions]
}

// assignment reads one if there is one at the place.
func (p *parser) assignment() *Assignment {
	length := vars.NameLength(p.source[p.pos:])
	if c := p.peek(length); length == 0 || c != '=' && c != '+' && c != '[' {
		return nil
	}
	name := p.source[p.pos : p.pos+length]
	a := p.assignmentAfter(length)
	if a == nil {
		return nil
	}
	if a.Name = vars.NameOf(name); p.peek(0) != '(' {
		a.Value = p.scan(context{word: true, tilde: true, assigning: true})
		return a
	}
	start := p.pos
	p.enter()
	p.pos++
	for p.newlines(); !p.accept(")"); p.newlines() {
		if p.peek(0) == 0 {
			p.unclosed(")", start)
		}
		var element *Assignment
		if p.peek(0) == '[' {
			element = p.assignmentAfter(0)
		}
		if element != nil {
			element.Value = p.scan(context{word: true, tilde: true, assigning: true})
		} else {
			if p.operator() != "" {
				p.unexpected("`)'")
			}
			element = &Assignment{Value: p.scan(context{word: true, tilde: true})}
		}
		a.Elements = append(a.Elements, element)
	}
	if p.depth--; !isMeta(p.peek(0)) { // text after the parenthesis makes it all one string
		p.word()
		inner := parser{build: p.build, source: p.source[start:p.pos], lines: p.line()}
		a.Elements, a.Value = nil, inner.scan(context{})
	}
	return a
}

// assignmentAfter reads a subscript and = or +=, which follow a name of some length. If they do not, it reads nothing.
func (p *parser) assignmentAfter(length int) *Assignment {
	saved := p.save()
	p.pos += length
	var subscript *Word
	if p.peek(0) == '[' {
		end := vars.SubscriptEnd(p.source[p.pos:])
		p.meter.Scan(len(p.source) - p.pos)
		if end < 0 || p.peek(end+1) != '=' && p.peek(end+1) != '+' {
			p.restore(saved)
			return nil
		}
		subscript = p.subscript()
	}
	appending := p.accept("+=")
	if !appending && !p.accept("=") {
		p.restore(saved)
		return nil
	}
	p.charge(96)
	a := p.assignments.one()
	a.Subscript, a.Append = subscript, appending
	return a
}

// redirect reads one if there is one at the place.
func (p *parser) redirect() *Redirect {
	start, fd, variable := p.pos, -1, ""
	switch c := p.peek(0); {
	case '0' <= c && c <= '9':
		length := 1
		for '0' <= p.peek(length) && p.peek(length) <= '9' {
			length++
		}
		if next := p.peek(length); next != '<' && next != '>' || length > 9 {
			return nil
		}
		fd, _ = strconv.Atoi(p.source[start : start+length])
		p.pos += length
	case c == '{':
		length := vars.NameLength(p.source[start+1:])
		if next := p.peek(length + 2); length == 0 || p.peek(length+1) != '}' || next != '<' && next != '>' {
			return nil
		}
		variable, p.pos = p.source[start+1:start+1+length], start+length+2
	case c != '<' && c != '>' && c != '&':
		return nil
	}
	operator := p.operator()
	if !strings.ContainsAny(operator, "<>") {
		p.pos = start
		return nil
	}
	p.pos += len(operator)
	p.charge(96)
	r := p.redirects.one()
	r.Operator, r.FD, r.Variable = operator, fd, variable
	if p.blanks(); p.peek(0) == 0 {
		p.fail("syntax error near unexpected token `newline' (expected a file name)")
	}
	saved := p.save()
	if r.Target = p.requiredWord("a file name"); operator == "<<" || operator == "<<-" {
		saved.pos = p.pos
		p.restore(saved) // nothing in a delimiter runs
		p.heredocs = append(p.heredocs, r)
	} else if target := r.Target.Text; operator != "<<<" && (strings.Contains(target, "/dev/tcp/") || strings.Contains(target, "/dev/udp/")) &&
		strings.HasPrefix(strings.TrimLeft(target, `"'`), "/dev/") {
		p.refuse("/dev/tcp is not supported; use curl if this shell has it")
	}
	return r
}

// Delimiter returns a here-document's delimiter without its quotes, and whether it had any.
func (r *Redirect) Delimiter() (delimiter string, quoted bool) {
	if r.Target.Plain && r.Target.Value == r.Target.Text {
		return r.Target.Text, false
	}
	var text []byte
	word, quote := r.Target.Text, byte(0)
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\' && i+1 < len(word) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", word[i+1]) >= 0):
			i++
			text, quoted = append(text, word[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, quoted = c, true
		case quote == 0 && c == '$' && i+1 < len(word) && (word[i+1] == '\'' || word[i+1] == '"'):
		default:
			text = append(text, c)
		}
	}
	return string(text), quoted
}

func (p *parser) readHeredocs() {
	pending := p.heredocs
	p.heredocs = nil
	for _, r := range pending {
		delimiter, quoted := r.Delimiter()
		line := p.line()
		body := p.heredocBody(delimiter, quoted, r.Operator == "<<-")
		if quoted {
			r.Heredoc = constant(body)
			continue
		}
		inner := parser{build: p.build, source: body, lines: line}
		r.Heredoc = inner.heredocWord()
	}
}

// heredocWord parses a body. Bash reads it only when it is used, so a fault in it is an error only then.
func (p *parser) heredocWord() (w *Word) {
	saved := p.save()
	var err *Error
	func() {
		defer catch(&err)
		w = p.scan(context{quoted: true, heredoc: true})
	}()
	if err == nil {
		return w
	}
	if err.Refusal {
		panic(err)
	}
	p.restore(saved)
	return &Word{Text: p.source, Parts: []Part{{Kind: BadSubstitution, Name: vars.Name{Text: err.Message}}}}
}

func (p *parser) heredocBody(delimiter string, quoted, stripTabs bool) string {
	body := make([]byte, 0, 128)
	opened := p.line() - 1
	for p.pos < len(p.source) {
		start := len(body)
		if stripTabs {
			for p.peek(0) == '\t' {
				p.pos++
			}
		}
		if p.substitutions > 0 && p.at(delimiter) && p.peek(len(delimiter)) == ')' {
			p.pos += len(delimiter)
			return string(body)
		}
		for continued := true; continued; {
			line, _, ended := strings.Cut(p.source[p.pos:], "\n")
			p.pos = min(p.pos+len(line)+1, len(p.source))
			p.meter.Reserve(2*len(line) + 2)
			p.meter.Scan(len(line))
			if continued = ended && !quoted && (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1; continued {
				line = line[:len(line)-1]
			}
			body = append(body, line...)
		}
		if string(body[start:]) == delimiter {
			return string(body[:start])
		}
		body = append(body, '\n')
	}
	p.script.Warnings = append(p.script.Warnings, Error{
		Line: p.lastLine() - 1, Incomplete: true,
		Message: "warning: here-document at line " + strconv.Itoa(max(opened, 1)) + " delimited by end-of-file (wanted `" + clip(delimiter) + "')",
	})
	return string(body)
}
