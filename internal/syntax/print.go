package syntax

import (
	"strconv"
	"strings"
)

// String returns the definition as declare -f prints it, which is also source that defines the same function.
func (f *Function) String() string {
	var p printer
	p.function(f)
	p.flushHeredocs()
	return strings.TrimSuffix(p.String(), "\n")
}

type printer struct {
	strings.Builder
	indent   int
	heredocs []*Redirect
}

func (p *printer) put(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (p *printer) flushHeredocs() {
	if len(p.heredocs) > 0 {
		p.put("\n")
	}
	for _, r := range p.heredocs {
		delimiter, _ := r.Delimiter()
		p.put(r.Heredoc.Text, delimiter, "\n")
	}
	p.heredocs = nil
}

func (p *printer) newline() {
	p.flushHeredocs()
	p.put("\n", strings.Repeat("    ", p.indent))
}

func (p *printer) semicolon() {
	if len(p.heredocs) == 0 && !strings.HasSuffix(p.String(), " &") {
		p.put(";")
	}
}

// block prints commands on lines of their own, one level in, and starts the line after them.
func (p *printer) block(body Command, terminated bool) {
	if p.indent++; body == nil {
		p.put("\n")
	} else {
		p.newline()
	}
	if p.command(body); terminated {
		p.semicolon()
	}
	p.indent--
	p.newline()
}

func (p *printer) function(f *Function) {
	p.put(f.Name, " () ")
	p.newline()
	body, redirects := f.Body, []*Redirect(nil)
	if r, ok := body.(*Redirected); ok {
		body, redirects = r.Command, r.Redirects
	}
	if group, ok := body.(*Group); ok {
		body = group.Body
	}
	p.put("{ ")
	p.block(body, false)
	p.put("}")
	p.redirects(redirects)
}

func (p *printer) words(words []*Word, separator string) {
	for i, w := range words {
		if i > 0 {
			p.put(separator)
		}
		p.put(w.Text)
	}
}

func (p *printer) command(c Command) {
	switch c := c.(type) {
	case *Sequence:
		for i, each := range c.Commands {
			if i > 0 {
				p.semicolon()
				p.newline()
			}
			p.command(each)
		}
	case *Background:
		p.command(c.Command)
		p.put(" &")
	case *AndOr:
		for i, link := range c.Links {
			if link.And {
				p.put(" && ")
			} else if i > 0 {
				p.put(" || ")
			}
			p.command(link.Command)
		}
	case *Pipeline:
		p.pipeline(c)
	case *Simple:
		p.simple(c)
	case *Redirected:
		p.command(c.Command)
		p.redirects(c.Redirects)
	case *Subshell:
		p.put("( ")
		p.command(c.Body)
		p.flushHeredocs()
		p.put(" )")
	case *Function:
		p.put("function ")
		p.function(c)
	case *Arithmetic:
		p.put("((", c.Expression.Text, "))")
	case *Conditional:
		p.put(c.Text)
	default:
		p.compound(c)
	}
}

func (p *printer) pipeline(c *Pipeline) {
	if c.Timed {
		p.put("time ")
	}
	if c.POSIX {
		p.put("-p ")
	}
	if c.Negated {
		p.put("! ")
	}
	for i, stage := range c.Stages {
		if i > 0 {
			p.put(" | ")
		}
		p.command(stage)
	}
}

func (p *printer) compound(c Command) {
	switch c := c.(type) {
	case *Group:
		p.put("{ ")
		p.block(c.Body, false)
		p.put("}")
	case *If:
		p.ifCommand(c.Branches, c.Else)
	case *While:
		if c.Until {
			p.put("until ")
		} else {
			p.put("while ")
		}
		p.condition(c.Condition, "do")
		p.block(c.Body, true)
		p.put("done")
	case *For:
		p.put("for ", c.Name.Text, " in ")
		if p.words(c.Words, " "); !c.In {
			p.put(`"$@"`)
		}
		p.put(";")
		p.loopBody(c.Body)
	case *ArithmeticFor:
		p.put("for ((", strings.TrimLeft(c.Start.Text, " "), "; ", strings.TrimLeft(c.Condition.Text, " "), "; ", strings.TrimLeft(c.Step.Text, " "), "))")
		p.loopBody(c.Body)
	case *Case:
		p.put("case ", c.Subject.Text, " in ")
		p.indent++
		for _, clause := range c.Clauses {
			p.newline()
			p.words(clause.Patterns, " | ")
			p.put(")")
			p.block(clause.Body, false)
			p.put(clause.Terminator)
		}
		p.indent--
		p.newline()
		p.put("esac")
	}
}

func (p *printer) condition(c Command, keyword string) {
	p.command(c)
	p.semicolon()
	p.flushHeredocs()
	p.put(" ", keyword)
}

func (p *printer) loopBody(body Command) {
	p.newline()
	p.put("do")
	p.block(body, true)
	p.put("done")
}

// ifCommand nests each elif in an else, as Bash does, for as many as can be read back.
func (p *printer) ifCommand(branches []Branch, otherwise Command) {
	p.put("if ")
	for i, branch := range branches {
		p.condition(branch.Condition, "then")
		p.block(branch.Body, true)
		if i == len(branches)-1 {
			break
		}
		if len(branches) <= MaxNesting/4 {
			otherwise = &If{branches[1:], otherwise}
			break
		}
		p.put("elif ")
	}
	if otherwise != nil {
		p.put("else")
		p.block(otherwise, true)
	}
	p.put("fi")
}

func (p *printer) simple(c *Simple) {
	separator := ""
	for _, a := range c.Assignments {
		p.put(separator)
		p.assignment(a)
		separator = " "
	}
	if len(c.Words) > 0 {
		p.put(separator)
	}
	p.words(c.Words, " ")
	p.redirects(c.Redirects)
}

func (p *printer) assignment(a *Assignment) {
	if p.put(a.Name.Text); a.Subscript != nil {
		p.put("[", a.Subscript.Text, "]")
	}
	if a.Append {
		p.put("+")
	}
	if a.Name.Text != "" || a.Subscript != nil {
		p.put("=")
	}
	if a.Value != nil {
		p.put(a.Value.Text)
		return
	}
	p.put("(")
	for i, element := range a.Elements {
		if i > 0 {
			p.put(" ")
		}
		p.assignment(element)
	}
	p.put(")")
}

func (p *printer) redirects(redirects []*Redirect) {
	for _, r := range redirects {
		duplicates := strings.HasSuffix(r.Operator, "&")
		switch p.put(" "); {
		case r.Variable != "":
			p.put("{", r.Variable, "}")
		case r.FD >= 0:
			p.put(strconv.Itoa(r.FD))
		case duplicates && len(r.Target.Text) == 1:
			p.put(strconv.Itoa(strings.IndexByte("<>", r.Operator[0])))
		}
		if p.put(r.Operator); r.Heredoc != nil {
			p.heredocs = append(p.heredocs, r)
		} else if !duplicates {
			p.put(" ")
		}
		p.put(r.Target.Text)
	}
}

// Text returns the command as BASH_COMMAND shows it.
func Text(c Command) string {
	var p printer
	p.command(c)
	return p.String()
}
