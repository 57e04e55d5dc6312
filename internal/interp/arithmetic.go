package interp

import (
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/arith"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// hole is the value of an expansion within arithmetic.
type hole struct {
	text   string
	number int64
	bare   bool // it came as a number, and text is not set
}

func (h *hole) String() string {
	if h.bare {
		return strconv.FormatInt(h.number, 10)
	}
	return h.text
}

// calculation evaluates one expression. After an error, which it leaves in the shell, it changes nothing.
type calculation struct {
	sh    *Shell
	text  string
	holes []hole
}

// mustCalculate evaluates a word where an error abandons the line.
func (sh *Shell) mustCalculate(w *syntax.Word) int64 {
	return sh.checked(sh.calculate(w, false), false)
}

// mustEvaluate evaluates a subscript or an integer variable's value, where an error abandons the outermost line.
func (sh *Shell) mustEvaluate(text string) int64 { return sh.checked(sh.evaluate(text, nil), true) }

func (sh *Shell) checked(n int64, outermost bool) int64 {
	if sh.arithmeticError != "" {
		sh.reportArithmetic("")
		panic(abort{status: 1, lenient: true, outermost: outermost})
	}
	return n
}

// reportArithmetic prints and forgets the error of a calculation, and reports whether there was none.
func (sh *Shell) reportArithmetic(prefix string) bool {
	problem := sh.arithmeticError
	if sh.arithmeticError = ""; problem != "" && problem != alreadyReported {
		sh.complain("%s%s", prefix, problem)
	}
	return problem == ""
}

const alreadyReported = "\x00"

func (sh *Shell) arithmeticCommand(w *syntax.Word) (int64, bool) {
	held := sh.meter.Held()
	n := sh.calculate(w, sh.has(optXtrace))
	sh.meter.ReleaseTo(held)
	return n, sh.arithmeticError == "" || sh.reportArithmetic("((: ")
}

// calculate expands a word and evaluates it. While every expansion is a plain integer, the planned tree serves.
func (sh *Shell) calculate(w *syntax.Word, traced bool) (n int64) {
	c := calculation{sh: sh, text: w.Template}
	if w.Constant && w.Tree != nil && !traced {
		return c.value(w.Tree)
	}
	start, planned := len(sh.holes), w.Tree != nil
	for i := range w.Parts {
		if part := &w.Parts[i]; part.Kind != syntax.Literal {
			h, numeric := sh.expandHole(part)
			sh.holes, planned = append(sh.holes, h), planned && (numeric || part.InSubscript)
		}
	}
	if c.holes = sh.holes[start:]; traced {
		sh.trace("(( " + c.fill(c.text, 0) + " ))")
	}
	if planned {
		n = c.value(w.Tree)
	} else {
		n = c.reparse(w)
	}
	sh.holes = sh.holes[:start]
	return n
}

func (sh *Shell) expandHole(part *syntax.Part) (h hole, numeric bool) {
	switch part.Kind {
	case syntax.ArithmeticExpansion:
		return hole{number: sh.mustCalculate(part.Word), bare: true}, true
	case syntax.Variable:
		if v := sh.vars.Get(part.Name); !v.Is(vars.Reference | vars.Computed) {
			if n, ok := v.Number(); ok {
				return hole{number: n, bare: true}, true
			}
		}
	default:
	}
	e := sh.expander(asText)
	e.part(part)
	h.text = e.text()
	h.number, numeric = vars.ParseInt(h.text)
	return h, numeric
}

// reparse puts the operands' text in place and parses the result. A key stays a hole, so that it is only ever text.
func (c *calculation) reparse(w *syntax.Word) int64 {
	pieces, keys, next := make([]string, 0, 8), []hole(nil), 0
	for i := range w.Parts {
		switch part := &w.Parts[i]; {
		case part.Kind == syntax.Literal:
			pieces = append(pieces, part.Name.Text)
			continue
		case part.InSubscript:
			pieces, keys = append(pieces, arith.HoleMark), append(keys, c.holes[next])
		default:
			pieces = append(pieces, c.holes[next].String())
		}
		next++
	}
	return c.sh.evaluate(c.sh.join(pieces, ""), keys)
}

// fill returns text with its holes, which start at a given one, filled.
func (c *calculation) fill(text string, next int) string {
	if text == arith.HoleMark && next < len(c.holes) {
		return c.holes[next].String()
	}
	pieces := make([]string, 0, 8)
	for ; next < len(c.holes); next++ {
		before, after, found := strings.Cut(text, arith.HoleMark)
		if !found {
			break
		}
		pieces, text = append(pieces, before, c.holes[next].String()), after
	}
	return c.sh.join(append(pieces, text), "")
}

func (sh *Shell) evaluate(text string, holes []hole) int64 {
	if n, ok := vars.ParseInt(text); ok || text == "" || sh.arithmeticError != "" {
		return n
	}
	held := sh.meter.Held()
	sh.descend()
	c := calculation{sh, text, holes}
	sh.meter.Scan(len(text))
	parsed, err := sh.parseExpression(text)
	var n int64
	if err != nil {
		c.fail(err.Problem, err.Token)
	} else {
		sh.meter.Reserve(parsed.size) // the stack that its depth may take
		n = c.value(parsed.tree)
	}
	sh.depth--
	sh.meter.ReleaseTo(held)
	return n
}

// expression is a text that was parsed at run time, and the memory that its tree takes.
type expression struct {
	tree *arith.Node
	size int
}

// A run keeps a few small trees, for a let or an integer variable in a loop.
const (
	maxCachedExpressions = 32
	maxCachedExpression  = 2 << 10
)

func (sh *Shell) parseExpression(text string) (expression, *arith.Error) {
	r, held := sh.run, sh.meter.Held()
	if parsed, ok := r.expressions[text]; ok {
		return parsed, nil
	}
	sh.meter.Reserve(len(text))
	text = strings.Clone(text) // or the tree would keep all that the text was cut from
	tree, err := arith.Parse(&sh.meter, text)
	parsed := expression{tree, sh.meter.Held() - held}
	if err == nil && parsed.size <= maxCachedExpression {
		if r.expressions == nil {
			r.expressions = make(map[string]expression)
		} else if len(r.expressions) == maxCachedExpressions {
			clear(r.expressions)
		}
		r.expressions[text] = parsed
	}
	return parsed, err
}

func (c *calculation) fail(problem, token string) int64 {
	if c.sh.arithmeticError == "" {
		after := strings.Count(token, arith.HoleMark)
		err := arith.Error{Problem: problem, Token: clip(c.fill(token, max(len(c.holes)-after, 0)))}
		c.sh.arithmeticError = clip(strings.TrimLeft(c.fill(c.text, 0), " \t\n")) + ": " + err.Error()
	}
	return 0
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (c *calculation) value(n *arith.Node) int64 {
	switch n.Op {
	case arith.Number:
		return n.Value
	case arith.Hole:
		if int(n.Value) >= len(c.holes) {
			return c.fail("syntax error: operand expected", "")
		}
		return c.holes[n.Value].number
	case arith.Variable:
		if v := c.sh.vars.Get(n.Name); n.Subscripts == nil && !v.Is(vars.Reference|vars.Computed) {
			if number, ok := v.Number(); ok {
				return number
			}
		}
		if number, ok := c.jsonMember(n); ok {
			return number
		}
		return c.read(c.place(n))
	case arith.Chain:
		left := c.value(n.Left)
		for step := n.Right; step != nil; step = step.Next {
			switch c.sh.meter.Step(2); step.Op {
			case arith.And:
				left = truth(left != 0 && c.value(step.Right) != 0)
			case arith.Or:
				left = truth(left != 0 || c.value(step.Right) != 0)
			default:
				left = c.apply(step.Op, left, c.value(step.Right), step)
			}
		}
		return left
	case arith.Negate:
		return -c.value(n.Left)
	case arith.Not:
		return truth(c.value(n.Left) == 0)
	case arith.Complement:
		return ^c.value(n.Left)
	case arith.Choice:
		if c.value(n.Left) != 0 {
			return c.value(n.Right)
		}
		return c.value(n.Else)
	default:
		return c.change(n)
	}
}

func (c *calculation) change(n *arith.Node) int64 {
	c.sh.meter.Step(2)
	if v := c.sh.vars.Get(n.Left.Name); n.Op != arith.Assign && n.Left.Subscripts == nil && c.sh.isPlain(v) && c.sh.arithmeticError == "" {
		if before, ok := v.Number(); ok { // a loop's counter
			c.sh.vars.SetNumber(v, before+n.Value)
			return before + n.Value*truth(n.Op == arith.PreStep)
		}
	}
	if n.Op == arith.Assign && n.With == 0 {
		value := c.value(n.Right)
		return c.write(c.place(n.Left), value)
	}
	p := c.place(n.Left)
	before := c.read(p)
	switch n.Op {
	case arith.PreStep:
		return c.write(p, before+n.Value)
	case arith.PostStep:
		c.write(p, before+n.Value)
		return before
	default:
		return c.write(p, c.apply(n.With, before, c.value(n.Right), n))
	}
}

func (c *calculation) place(n *arith.Node) place {
	sh := c.sh
	p := sh.placeOf(n.Name)
	if n.Subscripts == nil {
		return p
	}
	s := &n.Subscripts[0]
	switch {
	case len(n.Subscripts) > 1:
		c.fail("syntax error: invalid arithmetic operator", "["+n.Subscripts[1].Text+"]")
	case s.Text == "":
		c.fail("bad array subscript", n.Name.Text+"[]")
	case sh.vars.Get(p.name).Is(vars.Associative) || s.Tree == nil:
		if !strings.Contains(s.Text, arith.HoleMark) {
			return sh.elementNamed(p.name, s.Text)
		}
		return sh.elementAt(p.name, c.key(s))
	default:
		sound := sh.arithmeticError == ""
		if p = (place{name: p.name, element: true, index: c.value(s.Tree)}); sound {
			sh.checked(0, true)
		}
	}
	return p
}

func (c *calculation) key(s *arith.Subscript) string {
	text := s.Text
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		text = text[1 : len(text)-1]
	}
	return c.fill(text, s.FirstHole)
}

func (c *calculation) read(p place) int64 {
	sh := c.sh
	if v := sh.vars.Get(p.name); !p.element && !v.Is(vars.Computed) {
		if n, ok := v.Number(); ok {
			return n
		}
	}
	text, set := sh.get(p)
	if !set && sh.has(optNounset) && sh.arithmeticError == "" && !sh.variable(p.name).IsSet() {
		sh.fatal("%s: unbound variable", p.name.Text)
	}
	return sh.evaluate(text, nil)
}

func (c *calculation) write(p place, n int64) int64 {
	if c.sh.arithmeticError == "" && !c.sh.setNumber(p, n) {
		c.sh.arithmeticError = alreadyReported
	}
	return n
}

func (c *calculation) apply(op arith.Op, a, b int64, at *arith.Node) int64 {
	switch op {
	case arith.Add:
		return a + b
	case arith.Subtract:
		return a - b
	case arith.Multiply:
		return a * b
	case arith.Divide, arith.Remainder:
		if b == 0 {
			return c.fail("division by 0", at.Rest)
		}
		if op == arith.Divide {
			return a / b
		}
		return a % b
	case arith.Less:
		return truth(a < b)
	case arith.LessEqual:
		return truth(a <= b)
	case arith.Greater:
		return truth(a > b)
	case arith.GreaterEqual:
		return truth(a >= b)
	case arith.Equal:
		return truth(a == b)
	case arith.NotEqual:
		return truth(a != b)
	case arith.BitAnd:
		return a & b
	case arith.BitOr:
		return a | b
	case arith.BitXor:
		return a ^ b
	case arith.ShiftLeft:
		return a << (b & 63)
	case arith.ShiftRight:
		return a >> (b & 63)
	case arith.Power:
		if b < 0 {
			return c.fail("exponent less than 0", strings.TrimPrefix(at.Rest, "-"))
		}
		result := int64(1)
		for ; b > 0; a, b = a*a, b>>1 {
			if b&1 != 0 {
				result *= a
			}
		}
		return result
	default:
		return b
	}
}

func let(sh *Shell, _ *flags, args []string) int {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return sh.complain("let: expression expected")
	}
	var n int64
	for _, expression := range args {
		if n = sh.evaluate(expression, nil); !sh.reportArithmetic("let: ") {
			return 1
		}
	}
	return statusOf(n != 0)
}
