package syntax

import (
	"strings"

	"github.com/whelk-sh/whelk/internal/vars"
)

// compound reads a compound command and its redirections, if there is one at the place.
func (p *parser) compound() (c Command) {
	word := p.token()
	switch word {
	case "{", "if", "while", "until", "for", "case", "[[":
		p.pos += len(word)
	case "select":
		p.refuse("select is not supported; use a for loop, or read")
	default:
		if p.peek(0) != '(' {
			return nil
		}
	}
	p.enter()
	switch word {
	case "{":
		c = &Group{p.body("}")}
	case "if":
		c = p.ifCommand()
	case "while", "until":
		c = &While{Branch{p.body("do"), p.body("done")}, word == "until"}
	case "for":
		c = p.forCommand()
	case "case":
		c = p.caseCommand()
	case "[[":
		c = p.conditional()
	default:
		c = p.parenthesised()
	}
	p.depth--
	for p.blanks(); ; p.blanks() {
		r := p.redirect()
		if r == nil {
			return c
		}
		c = p.redirected(c, r)
	}
}

func (p *parser) parenthesised() Command {
	if line := p.line(); p.at("((") {
		if expression := p.doubleParentheses(); expression != nil {
			return &Arithmetic{line, expression}
		}
	}
	p.pos++
	body := p.body("")
	if !p.accept(")") {
		p.unexpected("`)'")
	}
	return &Subshell{p.line(), body}
}

// doubleParentheses reads (( … )). It reads nothing if the parentheses turn out to close one at a time.
func (p *parser) doubleParentheses() *Word {
	saved := p.save()
	p.pos += 2
	w := p.scan(context{quoted: true, opener: '(', closer: ')'})
	if p.peek(0) == 0 {
		p.unclosed(")", saved.pos)
	}
	if p.accept("))") {
		return p.expression(w)
	}
	p.restore(saved)
	return nil
}

func (p *parser) ifCommand() Command {
	c := new(If)
	for more := true; more; more = p.keyword("elif") {
		c.Branches = append(c.Branches, Branch{p.body("then"), p.body("")})
	}
	if p.keyword("else") {
		c.Else = p.body("")
	}
	p.expect("fi")
	return c
}

func (p *parser) forCommand() Command {
	line := p.line()
	if p.blanks(); p.accept("((") {
		c := &ArithmeticFor{Line: line}
		for i, expression := range []**Word{&c.Start, &c.Condition, &c.Step} {
			*expression = p.expression(p.scan(context{quoted: true, opener: '(', closer: ')', separator: ';'}))
			if closer := [...]string{";", ";", "))"}[i]; !p.accept(closer) {
				p.unexpected("`" + closer + "' in an arithmetic for loop")
			}
		}
		p.blanks()
		p.accept(";")
		c.Body = p.loopBody()
		return c
	}
	c := &For{Line: line, Name: vars.NameOf(p.requiredWord("a variable's name").Text)}
	if p.blanks(); !p.accept(";") {
		p.newlines()
		if c.In = p.keyword("in"); c.In {
			for p.blanks(); !p.accept(";") && p.peek(0) != '\n'; p.blanks() {
				c.Words = append(c.Words, p.requiredWord("`;' or a newline, and then `do'"))
			}
		}
	}
	c.Body = p.loopBody()
	return c
}

func (p *parser) loopBody() Command {
	if p.newlines(); p.keyword("{") {
		return p.body("}")
	}
	p.expect("do")
	return p.body("done")
}

func (p *parser) caseCommand() Command {
	c := &Case{Line: p.line(), Subject: p.requiredWord("a word")}
	p.newlines()
	p.expect("in")
	for p.newlines(); !p.keyword("esac"); p.newlines() {
		clause := Clause{Terminator: ";;"}
		p.accept("(")
		for more := true; more; more = p.accept("|") {
			clause.Patterns = append(clause.Patterns, p.pattern(p.requiredWord("a pattern or `esac'")))
			p.blanks()
		}
		if !p.accept(")") {
			p.unexpected("`)'")
		}
		clause.Body = p.list()
		if operator := p.operator(); len(operator) > 1 && operator[0] == ';' {
			clause.Terminator = operator
			p.pos += len(operator)
		} else if p.token() != "esac" {
			p.unexpected("`;;' or `esac'")
		}
		c.Clauses = append(c.Clauses, clause)
	}
	return c
}

func (p *parser) conditional() Command {
	start := p.pos - len("[[")
	c := &Conditional{Line: p.line(), Test: p.testList("||")}
	p.expect("]]")
	c.Text = p.source[start:p.pos]
	return c
}

func (p *parser) testList(operator string) *Test {
	var operands []*Test
	for {
		var operand *Test
		if operator == "||" {
			operand = p.testList("&&")
		} else {
			operand = p.test()
		}
		if p.newlines(); !p.accept(operator) {
			if operands == nil {
				return operand
			}
			return &Test{Operator: operator, Operands: append(operands, operand)}
		}
		operands = append(operands, operand)
	}
}

// IsUnaryTest reports whether an operator of test takes one operand.
func IsUnaryTest(operator string) bool {
	return len(operator) == 2 && operator[0] == '-' && strings.IndexByte("abcdefghknoprstuvwxzGLNORS", operator[1]) >= 0
}

// IsBinaryTest reports whether an operator of test takes two operands.
func IsBinaryTest(operator string) bool {
	switch operator {
	case "=", "==", "!=", "<", ">", "-nt", "-ot", "-ef":
		return true
	}
	return IsNumericTest(operator)
}

// IsNumericTest reports whether an operator of test compares integers.
func IsNumericTest(operator string) bool {
	switch operator {
	case "-eq", "-ne", "-lt", "-le", "-gt", "-ge":
		return true
	}
	return false
}

func (p *parser) test() *Test {
	p.newlines()
	p.charge(96)
	if negated := p.token() == "!" && p.peek(1) != '('; negated || p.peek(0) == '(' || p.at("!(") {
		t := &Test{Operator: p.source[p.pos : p.pos+1], Glued: p.at("!(")}
		p.pos++
		p.enter()
		if t.Operator == "!" {
			t.Operands = []*Test{p.test()}
		} else if t.Operands = []*Test{p.testList("||")}; !p.accept(")") {
			p.unexpected("`)' in a conditional expression")
		}
		p.depth--
		return t
	}
	left := p.testOperand()
	if IsUnaryTest(left.Text) {
		return &Test{Operator: left.Text, Left: p.testOperand()}
	}
	p.blanks()
	t := &Test{Operator: p.token(), Left: left}
	if operator := p.operator(); operator != "" {
		t.Operator = operator
	}
	switch t.Operator {
	case "]]", "&&", "||", ")":
		t.Operator = "-n"
		return t
	case "=~":
		p.pos += len(t.Operator)
		if p.blanks(); p.token() == "]]" {
			p.unexpected("a regular expression")
		}
		if t.Right = p.scan(context{word: true, tilde: true, regex: true}); t.Right.Text == "" {
			p.unexpected("a regular expression")
		}
		return t
	}
	if !IsBinaryTest(t.Operator) {
		p.unexpected("a conditional binary operator")
	}
	p.pos += len(t.Operator)
	switch t.Right = p.testOperand(); {
	case IsNumericTest(t.Operator):
		p.expression(t.Left)
		p.expression(t.Right)
	case strings.HasSuffix(t.Operator, "="):
		p.pattern(t.Right)
	}
	return t
}

func (p *parser) testOperand() *Word {
	if p.blanks(); p.token() == "]]" {
		p.unexpected("an operand in a conditional expression")
	}
	return p.requiredWord("an operand in a conditional expression")
}
