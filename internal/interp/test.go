package interp

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// conditional evaluates an expression of [[ … ]] to a status.
func (sh *Shell) conditional(t *syntax.Test) (status int) {
	sh.meter.Step(4)
	switch {
	case t.Glued && sh.has(optExtglob):
		return 0
	case t.Operands != nil:
		for _, operand := range t.Operands {
			if status = sh.conditional(operand); (status == 0) == (t.Operator == "||") {
				break
			}
		}
		if t.Operator == "!" {
			return statusOf(status != 0)
		}
		return status
	case t.Right == nil:
		operand := sh.expandText(t.Left)
		if sh.has(optXtrace) {
			sh.trace("[[ " + t.Operator + " " + orQuotes(operand) + " ]]")
		}
		return statusOf(sh.unaryTest(t.Operator[1], operand))
	case sh.has(optXtrace):
		return sh.tracedComparison(t)
	case syntax.IsNumericTest(t.Operator):
		left := sh.calculate(t.Left, false)
		right := sh.calculate(t.Right, false)
		return statusOf(sh.reportArithmetic("[[: ") && compareIntegers(t.Operator, left, right))
	}
	left := sh.expandText(t.Left)
	switch t.Operator {
	case "==", "=", "!=":
		return statusOf(sh.pattern(t.Right, sh.matchOptions(left)|glob.Extended).Match(&sh.meter, left) != (t.Operator == "!="))
	case "=~":
		return sh.matchRegex(left, sh.expandAs(t.Right, asRegex))
	}
	return statusOf(sh.binaryTest(t.Operator, left, sh.expandText(t.Right)))
}

func orQuotes(text string) string {
	if text == "" {
		return "''"
	}
	return text
}

// tracedComparison expands both sides first, so that they are expanded once and can be shown.
func (sh *Shell) tracedComparison(t *syntax.Test) int {
	left, m := sh.expandText(t.Left), asText
	if t.Operator == "=~" {
		m = asRegex
	} else if strings.HasSuffix(t.Operator, "=") {
		m = asPattern
	}
	right := sh.expandAs(t.Right, m)
	sh.trace("[[ " + orQuotes(left) + " " + t.Operator + " " + orQuotes(right) + " ]]")
	switch {
	case m == asRegex:
		return sh.matchRegex(left, right)
	case m == asPattern:
		return statusOf(sh.compile(right, sh.matchOptions(left)|glob.Extended).Match(&sh.meter, left) != (t.Operator == "!="))
	case syntax.IsNumericTest(t.Operator):
		a, b := sh.evaluate(left, nil), sh.evaluate(right, nil)
		return statusOf(sh.reportArithmetic("[[: ") && compareIntegers(t.Operator, a, b))
	}
	return statusOf(sh.binaryTest(t.Operator, left, right))
}

type cachedRegex struct {
	pattern string
	options regex.Options
	*regex.Regexp
	meter budget.Meter
}

const maxCachedRegexes = 16

var nameRematch = vars.NameOf("BASH_REMATCH")

func (sh *Shell) matchRegex(text, pattern string) int {
	r := sh.run
	options := regex.Options{Dialect: regex.Extended, IgnoreCase: sh.has(optNocasematch), Bytes: sh.bytewise(text)}
	// An entry is out of the cache while it is in use, since matching may let another task run.
	var re *cachedRegex
	if i := slices.IndexFunc(r.regexes, func(c *cachedRegex) bool { return c.pattern == pattern && c.options == options }); i >= 0 {
		re = r.regexes[i]
		r.regexes = slices.Delete(r.regexes, i, i+1)
	} else {
		re = &cachedRegex{options: options, meter: budget.Meter{Budget: &r.Budget}}
		re.meter.Reserve(len(pattern))
		re.pattern = strings.Clone(pattern)
		var err error
		if re.Regexp, err = regex.Compile(&re.meter, re.pattern, options); err != nil {
			re.meter.ReleaseTo(0)
			if fault, ok := errors.AsType[*regex.Error](err); ok && fault.Unsupported {
				return sh.refuse("[[", fault.Message, "")
			}
			return 2
		}
	}
	spans := make([]int, 2*re.Groups()+2)
	matched := re.Submatch(&re.meter, stream.Bytes(text), 0, spans)
	if r.regexes = append(r.regexes, re); len(r.regexes) > maxCachedRegexes {
		r.regexes[0].meter.ReleaseTo(0)
		r.regexes = slices.Delete(r.regexes, 0, 1)
	}
	groups := make([]string, 0, 8)
	for i := 0; matched && i < len(spans); i += 2 {
		groups = append(groups, text[max(spans[i], 0):max(spans[i+1], 0)])
	}
	sh.vars.Below(nameRematch, 0, func() { sh.setList(nameRematch, groups) })
	return statusOf(matched)
}

func compareIntegers(operator string, a, b int64) bool {
	switch operator {
	case "-eq":
		return a == b
	case "-ne":
		return a != b
	case "-lt":
		return a < b
	case "-le":
		return a <= b
	case "-gt":
		return a > b
	}
	return a >= b
}

func (sh *Shell) binaryTest(operator, left, right string) bool {
	sh.meter.Scan(len(left))
	switch operator {
	case "=", "==":
		return left == right
	case "!=":
		return left != right
	case "<":
		return left < right
	case ">":
		return left > right
	case "-ot":
		left, right = right, left
	}
	f := sh.files()
	a, missingA := f.Stat(left)
	b, missingB := f.Stat(right)
	if operator == "-ef" {
		return missingA == nil && missingB == nil && a.Inode == b.Inode
	}
	return missingA == nil && (missingB != nil || a.ModTime.After(b.ModTime))
}

func (sh *Shell) unaryTest(operator byte, operand string) bool {
	switch operator {
	case 'n':
		return operand != ""
	case 'z':
		return operand == ""
	case 't':
		return false
	case 'o':
		o := findOption(setOptionTable[:], operand)
		return o != nil && o.isOn(sh)
	case 'R':
		return sh.vars.Get(vars.NameOf(operand)).Is(vars.Reference)
	case 'v':
		return sh.isSet(operand)
	case 'L', 'h':
		info, _ := sh.files().Lstat(operand)
		return info.IsSymlink()
	}
	info, err := sh.files().Stat(operand)
	switch i := strings.IndexByte("dprwxugkcS", operator); {
	case err != nil || operator == 'N':
		return false
	case i >= 0:
		bits := [...]fs.FileMode{fs.ModeDir, fs.ModeNamedPipe, 0o400, 0o200, 0o100, fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky, fs.ModeCharDevice, fs.ModeSocket}
		return info.Mode&bits[i] != 0
	case operator == 'f':
		return info.IsRegular()
	case operator == 's':
		return info.Size > 0
	case operator == 'b':
		return info.Mode&fs.ModeType == fs.ModeDevice
	}
	return true
}

func (sh *Shell) isSet(reference string) bool {
	if n, ok := vars.ParseInt(reference); ok {
		return n >= 0 && n <= int64(len(sh.params))
	}
	if name, subscript, ok := splitReference(reference); ok && subscript != "" {
		if _, isJSON := sh.jsonOf(vars.NameOf(name)); isJSON {
			w, err := syntax.ParseWord(&sh.meter, "${"+reference+"}", syntax.AsWord, sh.line)
			return err == nil && w.Parts[0].Kind == syntax.Parameter && sh.fetch(w.Parts[0].Parameter, false).set
		}
	}
	p, ok := sh.placeNamed(reference)
	if ok && p.spread != 0 && sh.vars.Get(p.name).Is(vars.Associative) {
		p.spread = 0
	}
	if ok {
		_, ok = sh.get(p)
	}
	return ok
}

// parseInteger reads a decimal operand of a builtin.
func parseInteger(text string) (int64, bool) {
	if n, ok := vars.ParseInt(text); ok {
		return n, true
	}
	n, err := strconv.ParseInt(strings.TrimRight(strings.TrimLeft(text, " \t\n\r\v\f"), " \t"), 10, 64)
	return n, err == nil
}

// tester evaluates the arguments of test.
type tester struct {
	sh    *Shell
	args  []string
	depth int
	fault string
}

func bracket(sh *Shell, _ *flags, args []string) int {
	if len(args) == 0 || args[len(args)-1] != "]" {
		sh.complain("[: missing `]'")
		return 2
	}
	return sh.test("[", args[:len(args)-1])
}

func test(sh *Shell, _ *flags, args []string) int { return sh.test("test", args) }

func (sh *Shell) test(name string, args []string) int {
	t := tester{sh: sh, args: args}
	result := t.byCount(len(args))
	if len(t.args) > 0 && strings.HasPrefix(t.args[0], "-") {
		t.fail("syntax error: `%s' unexpected", t.args[0])
	} else if len(t.args) > 0 {
		t.fail("too many arguments")
	}
	if t.fault != "" {
		sh.complain("%s: %s", name, t.fault)
		return 2
	}
	return statusOf(result)
}

func (t *tester) fail(format string, args ...any) bool {
	if t.args = nil; t.fault == "" {
		t.fault = clip(fmt.Sprintf(format, args...))
	}
	return false
}

func (t *tester) take(n int) (taken []string) {
	taken, t.args = t.args[:n], t.args[n:]
	return taken
}

func (t *tester) accept(word string) bool {
	found := len(t.args) > 0 && t.args[0] == word
	if found {
		t.take(1)
	}
	return found
}

// byCount applies POSIX's rules for up to four arguments.
func (t *tester) byCount(n int) bool {
	switch a := t.args; {
	case n == 0:
		return false
	case n == 1:
		return t.take(1)[0] != ""
	case n == 3 && syntax.IsBinaryTest(a[1]):
		return t.binary()
	case n == 3 && (a[1] == "-a" || a[1] == "-o"):
		t.take(3)
		return a[0] != "" && a[2] != "" || a[1] == "-o" && a[0]+a[2] != ""
	case n <= 4 && t.accept("!"):
		return !t.byCount(n - 1)
	case n == 2 && syntax.IsUnaryTest(a[0]):
		return t.sh.unaryTest(a[0][1], t.take(2)[1])
	case n == 2:
		return t.fail("%s: unary operator expected", a[0])
	case n <= 4 && a[n-1] == ")" && t.accept("("):
		result := t.byCount(n - 2)
		t.accept(")")
		return result
	case n == 3:
		return t.fail("%s: binary operator expected", a[1])
	}
	return t.or()
}

func (t *tester) or() (result bool) {
	for more := true; more; more = t.accept("-o") {
		all := t.term()
		for t.accept("-a") {
			all = t.term() && all
		}
		result = result || all
	}
	return result
}

func (t *tester) term() bool {
	negated := false
	for t.sh.meter.Step(2); t.accept("!"); {
		negated = !negated
	}
	switch a := t.args; {
	case len(a) == 0:
		return t.fail("argument expected")
	case t.accept("("):
		if t.depth++; t.depth > syntax.MaxNesting {
			return t.fail("nesting deeper than %d is not supported", syntax.MaxNesting)
		}
		result := t.or()
		if t.depth--; !t.accept(")") {
			return t.fail("`)' expected")
		}
		return result != negated
	case len(a) >= 3 && syntax.IsBinaryTest(a[1]):
		return t.binary() != negated
	case len(a) >= 2 && syntax.IsUnaryTest(a[0]):
		return t.sh.unaryTest(a[0][1], t.take(2)[1]) != negated
	}
	return (t.take(1)[0] != "") != negated
}

func (t *tester) binary() bool {
	a := t.take(3)
	if !syntax.IsNumericTest(a[1]) {
		return t.sh.binaryTest(a[1], a[0], a[2])
	}
	left, ok := parseInteger(a[0])
	if !ok {
		return t.fail("%s: integer expression expected", a[0])
	}
	right, ok := parseInteger(a[2])
	if !ok {
		return t.fail("%s: integer expression expected", a[2])
	}
	return compareIntegers(a[1], left, right)
}
