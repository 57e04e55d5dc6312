package bc

import (
	"strings"

	"github.com/whelk-sh/whelk/command"
)

type flow uint8

const (
	onward flow = iota
	breaking
	continuing
	returning
)

type statement func() flow

// runLine reads and runs the statements up to the end of a line. A mistake abandons them.
func (p *parser) runLine() {
	defer func() {
		p.Release(p.charged)
		p.charged, p.nesting, p.loops, p.defining, p.rest = 0, 0, 0, nil, ""
		if recovered := recover(); recovered != nil {
			message, ok := recovered.(mistake)
			if !ok {
				panic(recovered)
			}
			if p.Stderr.PutLine(string(message)); p.token != "\n" {
				p.lines++
			}
		}
	}()
	var statements []statement
	for p.advance(); p.token != "\n" && (p.token != "" || statements != nil); {
		switch {
		case p.accept(";"):
		case p.accept("define"):
			p.definition()
		default:
			if statements = append(statements, p.statement()); p.token != ";" && p.token != "\n" {
				panic(p.syntaxError())
			}
		}
	}
	sequence(statements)()
}

func sequence(statements []statement) statement {
	return func() flow {
		for _, s := range statements {
			if ending := s(); ending != onward {
				return ending
			}
		}
		return onward
	}
}

func action(do func()) statement {
	return func() flow {
		do()
		return onward
	}
}

func (p *parser) locals() (locals []local) {
	for more := true; more; more = p.accept(",") {
		l := local{byReference: p.accept("*")}
		if l.symbol, l.isArray = p.symbol(p.identifier()), p.accept("["); l.isArray {
			p.expect("]")
		} else if l.byReference {
			panic(p.syntaxError())
		}
		locals = append(locals, l)
	}
	return locals
}

func (p *parser) definition() {
	f := &function{name: p.identifier()}
	if f.name == "void" && p.token != "(" {
		f.name, f.isVoid = p.identifier(), true
	}
	if p.expect("("); p.token != ")" {
		f.parameters = p.locals()
	}
	p.expect(")")
	p.skipNewlines()
	p.expect("{")
	if p.skipNewlines(); p.accept("auto") {
		f.autos = p.locals()
	}
	p.defining, p.deepest = f, 0
	f.body = p.block()
	f.stack = 1024 + p.deepest + 64*(len(f.parameters)+len(f.autos))
	p.symbol(f.name).function, p.defining, p.charged = f, nil, 0
}

// block reads from after an opening brace.
func (p *parser) block() statement {
	var statements []statement
	for !p.accept("}") {
		if p.accept(";") || p.accept("\n") {
			continue
		}
		if statements = append(statements, p.statement()); p.token != ";" && p.token != "\n" && p.token != "}" {
			panic(p.syntaxError())
		}
	}
	return sequence(statements)
}

func (p *parser) statement() statement {
	p.descend()
	defer func() { p.nesting-- }()
	switch m, token := p.machine, p.token; {
	case p.accept("{"):
		return p.block()
	case p.accept("if"):
		return p.choice()
	case p.accept("while"):
		return p.loop(nil, p.condition(), nil)
	case p.accept("for"):
		p.expect("(")
		return p.loop(p.optional(";"), p.optional(";"), p.optional(")"))
	case token == "break", token == "continue":
		if p.loops == 0 {
			panic(p.errorf("%s outside a for/while", strings.ToUpper(token[:1])+token[1:]))
		}
		p.advance()
		return func() flow {
			if token == "break" {
				return breaking
			}
			return continuing
		}
	case p.accept("halt"):
		return func() flow { panic(fatal{}) }
	case p.accept("return"):
		return p.returning()
	case p.accept("print"):
		return p.printing()
	case token == "limits", token == "warranty":
		panic(fatal{command.Unsupported(token, "")})
	case strings.HasPrefix(token, `"`):
		p.advance()
		return action(func() { m.write(token[1 : len(token)-1]) })
	}
	m, o := p.machine, p.binary(0)
	return action(func() {
		if n := o.expression(); !o.isAssignment && (o.callee == "" || !m.function(o.callee).isVoid) {
			m.print(n)
			m.write("\n")
		}
	})
}

func (p *parser) condition() expression {
	p.expect("(")
	e := p.expression()
	p.expect(")")
	return e
}

func (p *parser) optional(end string) (e expression) {
	if p.token != end {
		e = p.expression()
	}
	p.expect(end)
	return e
}

func (p *parser) body() statement {
	if p.skipNewlines(); p.token == ";" {
		return sequence(nil)
	}
	return p.statement()
}

func (p *parser) choice() statement {
	condition, yes, no := p.condition(), p.body(), sequence(nil)
	if p.accept("else") {
		no = p.body()
	}
	return func() flow {
		if condition.holds() {
			return yes()
		}
		return no()
	}
}

func (p *parser) loop(start, condition, step expression) statement {
	p.loops++
	m, before := p.machine, p.tokens
	body := p.body()
	cost := 16 + p.tokens - before
	p.loops--
	return func() flow {
		for start.holds(); condition.holds(); step.holds() {
			m.Step(cost)
			switch body() {
			case breaking:
				return onward
			case returning:
				return returning
			}
		}
		return onward
	}
}

func (p *parser) returning() statement {
	if p.defining == nil {
		panic(p.errorf("Return outside of a function."))
	}
	m, result := p.machine, func() number { return zero }
	if p.token == "(" && strings.HasPrefix(strings.TrimLeft(p.rest, " \t"), ")") {
		p.advance()
		p.advance()
	} else if p.token != ";" && p.token != "\n" && p.token != "}" && p.token != "else" {
		result = p.expression()
	}
	return func() flow {
		m.result = result()
		return returning
	}
}

func (p *parser) printing() statement {
	var parts []statement
	for more := true; more; more = p.accept(",") {
		if m := p.machine; strings.HasPrefix(p.token, `"`) {
			text := unescape(p.token[1 : len(p.token)-1])
			parts = append(parts, action(func() { m.write(text) }))
			p.advance()
		} else {
			e := p.expression()
			parts = append(parts, action(func() { m.print(e()) }))
		}
	}
	return sequence(parts)
}

func unescape(text string) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			out = append(out, text[i])
		} else if i++; i < len(text) {
			if known := strings.IndexByte(`abfnrtq\`, text[i]); known >= 0 {
				out = append(out, "\a\b\f\n\r\t\"\\"[known])
			}
		}
	}
	return string(out)
}
