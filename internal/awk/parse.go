package awk

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/whelk-sh/whelk/command"
)

const maxNesting = 2000

type parser struct {
	*machine
	token
	program
	pos      int
	nesting  int
	spare    []node
	function *function
	section  string // BEGIN or END, where next has no meaning
	loops    int
	switches int
}

func (m *machine) errorAt(offset int, format string, args ...any) fatal {
	return fatal{fmt.Errorf("line %d: %s", strings.Count(m.source[:offset], "\n")+1, fmt.Sprintf(format, args...))}
}

func (p *parser) errorf(format string, args ...any) fatal { return p.errorAt(p.start, format, args...) }

func (m *machine) refuse(what string) { panic(fatal{command.Unsupported(what, "")}) }

func (p *parser) unexpected() fatal {
	near := p.text
	switch {
	case p.kind == endToken:
		near = "end of file"
	case p.is("\n"):
		near = "end of line"
	}
	return p.errorf("syntax error at or near %s", near)
}

func (p *parser) node(form form, text string, args ...*node) *node {
	if len(p.spare) == 0 {
		const batch, compiled = 8, 128
		p.meter.Reserve(batch * (int(unsafe.Sizeof(node{})) + compiled))
		p.spare = make([]node, batch)
	}
	n := &p.spare[0]
	p.spare = p.spare[1:]
	n.form, n.text, n.start = form, text, int32(p.start)
	n.args = append(n.room[:0], args...)
	return n
}

func (p *parser) is(symbol string) bool { return p.kind == symbolToken && p.text == symbol }

// isWord is for the keywords of gawk, which remain free as names.
func (p *parser) isWord(word string) bool {
	return (p.kind == nameToken || p.kind == callToken) && p.text == word
}

func (p *parser) accept(symbol string) bool {
	found := p.is(symbol)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		panic(p.unexpected())
	}
}

func (p *parser) skipNewlines() {
	for p.is("\n") {
		p.advance()
	}
}

func (p *parser) skipTerminators() {
	for p.is("\n") || p.is(";") {
		p.advance()
	}
}

// next returns the first byte of the next token.
func (p *parser) next() byte {
	if p.skipBlanks(); p.pos == len(p.source) {
		return 0
	}
	return p.source[p.pos]
}

func (p *parser) descend() {
	if p.nesting++; p.nesting > maxNesting {
		p.refuse(fmt.Sprintf("a program that nests more than %d deep", maxNesting))
	}
}

func (p *parser) parse() {
	p.advance()
	for p.skipTerminators(); p.kind != endToken; p.skipTerminators() {
		switch p.section = ""; {
		case p.is("function"), p.isWord("func") && isNameByte(p.next()):
			p.definition()
		case p.is("BEGIN"):
			p.begin = append(p.begin, p.special())
		case p.is("END"):
			p.end = append(p.end, p.special())
		case p.isWord("BEGINFILE"):
			p.beginFile = append(p.beginFile, p.special())
		case p.isWord("ENDFILE"):
			p.endFile = append(p.endFile, p.special())
		default:
			p.rules = append(p.rules, p.rule())
		}
	}
}

func (p *parser) special() *node {
	p.section = p.text
	p.advance()
	return p.block()
}

func (p *parser) rule() (r rule) {
	if !p.is("{") {
		if r.pattern = p.expression(); p.accept(",") {
			p.skipNewlines()
			r.until = p.expression()
		}
	}
	if p.is("{") {
		r.action = p.block()
		return r
	}
	if !p.is("\n") && !p.is(";") && p.kind != endToken {
		panic(p.unexpected())
	}
	r.action = p.node(printForm, "", nil)
	return r
}

func (p *parser) name() string {
	if p.kind != nameToken && p.kind != callToken {
		panic(p.unexpected())
	}
	name := p.text
	p.advance()
	return name
}

func (p *parser) definition() {
	p.advance()
	f := &function{name: p.name()}
	if p.functions[f.name] != nil {
		panic(p.errorf("redefinition of %s", f.name))
	}
	for p.expect("("); !p.is(")"); {
		if len(f.parameters) > 0 {
			p.expect(",")
			p.skipNewlines()
		}
		f.parameters = append(f.parameters, p.name())
	}
	p.advance()
	p.skipNewlines()
	if p.functions == nil {
		p.functions = map[string]*function{}
	}
	p.functions[f.name], p.function = f, f
	f.tree, p.function = p.block(), nil
}

func (p *parser) block() *node {
	p.expect("{")
	n := p.statements()
	p.expect("}")
	return n
}

func (p *parser) statements() *node {
	n := p.node(blockForm, "")
	for p.skipTerminators(); !p.is("}") && (p.switches == 0 || !p.isWord("case") && !p.isWord("default")); p.skipTerminators() {
		if p.kind == endToken {
			panic(p.errorAt(len(p.source), "missing } near end of file"))
		}
		n.args = append(n.args, p.statement())
	}
	return n
}

func (p *parser) statement() (n *node) {
	p.descend()
	switch p.skipNewlines(); {
	case p.is("{"):
		n = p.block()
	case p.accept(";"):
		n = p.node(blockForm, "")
	case p.accept("if"):
		n = p.node(ifForm, "", p.parenthesized(), p.statement())
		if p.skipTerminators(); p.accept("else") {
			n.args = append(n.args, p.statement())
		}
	case p.accept("while"):
		n = p.node(loopForm, "", p.parenthesized(), p.loopBody(), nil)
	case p.accept("for"):
		n = p.forLoop()
	case p.isWord("switch") && p.next() == '(' && p.functions["switch"] == nil:
		n = p.switchStatement()
	default:
		if n = p.simple(); !p.accept(";") && !p.accept("\n") && !p.is("}") && p.kind != endToken {
			panic(p.unexpected())
		}
	}
	p.nesting--
	return n
}

func (p *parser) parenthesized() *node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) loopBody() *node {
	p.loops++
	body := p.statement()
	p.loops--
	return body
}

func (p *parser) forLoop() *node {
	p.expect("(")
	var parts [3]*node
	for i, end := range [...]string{";", ";", ")"} {
		if p.skipNewlines(); !p.is(end) {
			parts[i] = p.simple()
		}
		if in := parts[0]; i == 0 && in != nil && in.form == inForm && len(in.args) == 2 && in.args[1].form == variableForm && p.accept(")") {
			return p.node(forInForm, "", in.args[1], in.args[0], p.loopBody())
		}
		p.expect(end)
	}
	if parts[1] != nil && parts[1].form >= blockForm {
		panic(p.unexpected())
	}
	loop := p.node(loopForm, "", parts[1], p.loopBody(), parts[2])
	if parts[0] == nil {
		return loop
	}
	return p.node(blockForm, "", parts[0], loop)
}

func (p *parser) switchStatement() *node {
	p.advance()
	n := p.node(switchForm, "", p.parenthesized())
	p.skipNewlines()
	p.expect("{")
	p.switches++
	for p.skipNewlines(); !p.accept("}"); {
		var label *node
		if !p.isWord("case") && !p.isWord("default") {
			panic(p.unexpected())
		}
		if p.name() == "case" {
			label = p.unary(anywhere)
		}
		p.expect(":")
		n.args = append(n.args, label, p.statements())
	}
	p.switches--
	return n
}

func (p *parser) atEnd() bool { return p.is(";") || p.is("\n") || p.is("}") || p.kind == endToken }

func (p *parser) simple() *node {
	if p.kind != symbolToken {
		return p.expression()
	}
	switch keyword := p.text; keyword {
	case "print", "printf":
		return p.print()
	case "do":
		p.advance()
		body := p.loopBody()
		p.skipTerminators()
		p.expect("while")
		return p.node(doForm, "", p.parenthesized(), body, nil)
	case "delete":
		p.advance()
		return p.node(deleteForm, "", p.variable())
	case "break", "continue", "next", "nextfile", "exit", "return":
		p.checkJump(keyword)
		n := p.node(jumpForm, keyword)
		if p.advance(); !p.atEnd() && (keyword == "exit" || keyword == "return") {
			n.args = append(n.args, p.expression())
		}
		return n
	}
	return p.expression()
}

func (p *parser) checkJump(keyword string) {
	switch {
	case keyword == "break" && p.loops+p.switches == 0, keyword == "continue" && p.loops == 0:
		panic(p.errorf("%s statement outside of loop", keyword))
	case keyword == "return" && p.function == nil:
		panic(p.errorf("return outside function body"))
	case keyword == "next" && p.section != "", keyword == "nextfile" && p.section != "" && p.section != "BEGINFILE":
		panic(p.errorf("improper use of %s", keyword))
	}
}

func (p *parser) print() *node {
	n := p.node(printForm, "", nil)
	if p.is("printf") {
		n.form = printfForm
	}
	redirects := func() bool { return p.is(">") || p.is(">>") || p.is("|") }
	if p.advance(); !p.atEnd() && !redirects() && !p.is(")") {
		if n.args = p.list(n.args, inPrint); len(n.args) == 2 && n.args[1].form == listForm {
			n.args = slices.Concat(n.args[:1], n.args[1].args)
		}
	} else if n.form == printfForm {
		panic(p.errorf("no arguments in call to printf"))
	}
	if redirects() {
		n.text = p.text
		p.advance()
		n.args[0] = p.binary(concatenation, inPrint)
	}
	return n
}
