package languages

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
)

var exprCommand = command.Define(command.Spec[struct{}]{
	Name:    "expr",
	Usage:   "EXPRESSION",
	Summary: "Print the value of an expression. The status is 1 if it is empty or 0.",
	Notes:   "Operators: | & < <= = != >= > + - * / % : ( ), match S REGEX, substr S POS LEN, index S CHARS, length S, + TOKEN.",
	Syntax:  command.Raw,
	Failure: 2,
	Run: func(c *command.Call, _ *struct{}) error {
		e := exprParser{Call: c, rest: c.Args}
		if len(e.rest) > 0 && e.rest[0] == "--" {
			e.rest = e.rest[1:]
		}
		if len(e.rest) == 0 {
			return command.Usagef("missing operand")
		}
		result := e.binary(0, true)
		if len(e.rest) > 0 {
			e.failf("syntax error: unexpected argument %s", command.Curly(e.rest[0]))
		}
		if e.err != nil {
			return e.err
		}
		if c.Stdout.PutLine(result); isNull(result) {
			c.Status = 1
		}
		return nil
	},
})

// exprParser evaluates as it parses. What is not live is only parsed.
type exprParser struct {
	*command.Call
	rest  []string
	last  string
	depth int
	err   error
}

const (
	exprMaxDepth  = 1000
	exprMaxDigits = 100_000
)

func (e *exprParser) fail(err error) string {
	if e.err == nil {
		e.err, e.rest = err, nil
	}
	return ""
}

func (e *exprParser) failf(format string, args ...any) string {
	return e.fail(fmt.Errorf(format, args...))
}

func (e *exprParser) next() string {
	if e.Step(8); len(e.rest) == 0 {
		return e.failf("syntax error: missing argument after %s", command.Curly(e.last))
	}
	e.last, e.rest = e.rest[0], e.rest[1:]
	return e.last
}

func isNull(text string) bool {
	return text != "-" && strings.Trim(strings.TrimPrefix(text, "-"), "0") == ""
}

func exprPrecedence(token string) int {
	return slices.IndexFunc([][]string{{"|"}, {"&"}, {"<", "<=", "=", "==", "!=", ">=", ">"}, {"+", "-"}, {"*", "/", "%"}, {":"}},
		func(operators []string) bool { return slices.Contains(operators, token) })
}

func (e *exprParser) binary(lowest int, live bool) string {
	left := e.primary(live)
	for len(e.rest) > 0 && exprPrecedence(e.rest[0]) >= lowest {
		operator := e.next()
		e.Scan(len(left))
		decided := operator == "|" && !isNull(left) || operator == "&" && isNull(left)
		if right := e.binary(exprPrecedence(operator)+1, live && !decided); live && e.err == nil {
			left = e.apply(operator, left, right)
		}
	}
	return left
}

func (e *exprParser) primary(live bool) string {
	if e.depth++; e.depth > exprMaxDepth {
		return e.fail(command.Unsupported(fmt.Sprintf("nesting more than %d deep", exprMaxDepth), ""))
	}
	defer func() { e.depth-- }()
	switch token := e.next(); token {
	case "+":
		return e.next()
	case "length":
		return strconv.Itoa(e.length(e.primary(live)))
	case "match":
		if text, pattern := e.primary(live), e.primary(live); live {
			return e.match(text, pattern)
		}
		return ""
	case "index":
		return strconv.Itoa(e.index(e.primary(live), e.primary(live)))
	case "substr":
		return e.substring(e.primary(live), e.primary(live), e.primary(live))
	case ")":
		return e.failf("syntax error: unexpected ')'")
	case "(":
		inner := e.binary(0, live)
		if len(e.rest) == 0 {
			return e.failf("syntax error: expecting ')' after %s", command.Curly(e.last))
		}
		if e.next() != ")" {
			return e.failf("syntax error: expecting ')' instead of %s", command.Curly(e.last))
		}
		return inner
	default:
		return token
	}
}

func (e *exprParser) integer(text string) *big.Int {
	if digits := strings.TrimPrefix(text, "-"); digits == "" || strings.Trim(digits, "0123456789") != "" {
		return nil
	}
	if len(text) > exprMaxDigits {
		e.fail(command.Unsupported(fmt.Sprintf("a number of more than %d digits", exprMaxDigits), ""))
		return nil
	}
	e.Step(32 + len(text)*(len(text)>>10+1))
	n, _ := new(big.Int).SetString(text, 10)
	return n
}

func (e *exprParser) apply(operator, left, right string) string {
	switch {
	case operator == ":":
		return e.match(left, right)
	case operator == "|" && !isNull(left), operator == "&" && !isNull(left) && !isNull(right):
		return left
	case operator == "|" && !isNull(right):
		return right
	case operator == "|", operator == "&":
		return "0"
	}
	a, b := e.integer(left), e.integer(right)
	arithmetic := strings.Index("+-*/%", operator)
	switch {
	case arithmetic < 0:
		order := strings.Compare(left, right)
		if a != nil && b != nil {
			order = a.Cmp(b)
		}
		if strings.Contains(strings.Replace(operator, "!=", "<>", 1), "<=>"[order+1:order+2]) {
			return "1"
		}
		return "0"
	case a == nil || b == nil:
		return e.failf("non-integer argument")
	case (operator == "/" || operator == "%") && b.Sign() == 0:
		return e.failf("division by zero")
	}
	return [...]func(x, y *big.Int) *big.Int{a.Add, a.Sub, a.Mul, a.Quo, a.Rem}[arithmetic](a, b).String()
}

func (e *exprParser) length(text string) int {
	if e.Scan(len(text)); e.UTF8() {
		return utf8.RuneCountInString(text)
	}
	return len(text)
}

// skip returns the bytes that the first n characters take.
func (e *exprParser) skip(text string, n int64) int {
	if e.Scan(len(text)); !e.UTF8() {
		return int(min(n, int64(len(text))))
	}
	for i := range text {
		if n--; n < 0 {
			return i
		}
	}
	return len(text)
}

func (e *exprParser) substring(text, position, length string) string {
	from, isPosition := command.ParseCount(position)
	count, isLength := command.ParseCount(length)
	if !isPosition || !isLength || from == 0 {
		return ""
	}
	text = text[e.skip(text, from-1):]
	return text[:e.skip(text, count)]
}

func (e *exprParser) index(text, set string) int {
	unicode := e.UTF8()
	for i, position, size := 0, 1, 1; i < len(text); i, position = i+size, position+1 {
		if unicode {
			_, size = utf8.DecodeRuneInString(text[i:])
		}
		if e.Scan(len(set)); strings.Contains(set, text[i:i+size]) {
			return position
		}
	}
	return 0
}

func (e *exprParser) match(text, pattern string) string {
	re, err := regex.Compile(&e.Meter, pattern, regex.Options{Bytes: !e.UTF8()})
	if fault, ok := errors.AsType[*regex.Error](err); ok && fault.Unsupported {
		return e.fail(command.Unsupported(fault.Message, ""))
	} else if err != nil {
		return e.fail(err)
	}
	defer re.Free(&e.Meter)
	spans := make([]int, 2*min(re.Groups()+1, 2))
	if !re.Submatch(&e.Meter, stream.Bytes(text), 0, spans) || spans[0] != 0 {
		clear(spans)
	}
	if re.Groups() == 0 {
		return strconv.Itoa(e.length(text[:spans[1]]))
	}
	return text[max(spans[2], 0):max(spans[3], 0)]
}
