package yq

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jq"
)

//go:embed prelude.jq
var prelude string

// shared lists what means the same in yq as in jq's library.
const shared = " contains join select map map_values del has to_entries from_entries with_entries not any all sort sort_by reverse " +
	"flatten min max split test capture trim tostring tonumber error first @json @csv @tsv @base64 @base64d "

var dialect = jq.Dialect{Prelude: prelude, Allows: func(name string, _ int) bool { return strings.Contains(shared, " "+name+" ") }}

const maxExpression = 64 << 10

func (r *run) compile(expression string) error {
	if len(expression) > maxExpression {
		return command.Unsupported(fmt.Sprintf("an expression of more than %d bytes", maxExpression), "")
	}
	r.call.ReserveEach(len(expression), 512)
	r.call.Step(32 * len(expression))
	text, err := respell(cmp.Or(strings.TrimSpace(expression), "."))
	if err != nil {
		return err
	}
	query, err := gojq.Parse(text)
	if err != nil {
		return command.Unsupported(fmt.Sprintf("this expression (%s)", err), instead)
	}
	var t translator
	r.edits = edits(query)
	if t.query(query); t.refusal != nil {
		return t.refusal
	}
	r.program, err = jq.Compile(query.String(), jq.Config{Command: r.call, Heap: &r.heap, Inputs: r, Dialect: &dialect})
	if mistake, ok := errors.AsType[*jq.CompileError](err); ok {
		message, _, _ := strings.Cut(mistake.Message, " at <top-level>")
		return errors.New(message)
	}
	return err
}

const instead = "-o=json and jq"

func isKeyByte(c byte) bool {
	return c == '_' || c == '-' || c == '/' || c == '$' || c|0x20-'a' < 26 || c-'0' < 10 || c >= 0x80
}

func keyLength(text string) (n int) {
	for n < len(text) && isKeyByte(text[n]) {
		n++
	}
	return n
}

// respell turns the spellings that jq lacks into its own: .a-b, .0 and env(NAME).
func respell(text string) (string, error) {
	var out strings.Builder
	for text != "" {
		n := max(keyLength(text), 1)
		switch word := text[:n]; {
		case word == `"`:
			for ; n < len(text) && text[n] != '"'; n++ {
				if text[n] == '\\' {
					n++
				}
			}
			n = min(n+1, len(text))
		case word[0]-'0' < 10:
			n = len(text) - len(strings.TrimLeft(text, "0123456789."))
		case (word == "env" || word == "strenv") && strings.HasPrefix(text[n:], "("):
			name, rest, _ := strings.Cut(text[n+1:], ")")
			fmt.Fprintf(&out, "%s(%q)", word, strings.Trim(name, ` "`))
			text, n = rest, 0
		case word == ".":
			key := text[1 : 1+keyLength(text[1:])]
			if text, n = text[1+len(key):], 0; strings.HasPrefix(text, "*") || strings.HasPrefix(text, "+") && key != "" {
				return "", command.Unsupported("* or + in a key", ".[] for every key, or spaces around an operator")
			}
			switch {
			case key == "":
				out.WriteByte('.')
			case strings.Trim(key, "0123456789") == "":
				fmt.Fprintf(&out, ".[%s]", key)
			default:
				fmt.Fprintf(&out, `."%s"`, key)
			}
		}
		out.WriteString(text[:n])
		text = text[n:]
	}
	return out.String(), nil
}

func isAssignment(op gojq.Operator) bool { return op >= gojq.OpAssign && op <= gojq.OpUpdateAlt }

// edits reports whether a query yields its input, with changes.
func edits(q *gojq.Query) bool {
	if q.Term != nil {
		return q.Term.Type == gojq.TermTypeFunc && (q.Term.Func.Name == "del" || q.Term.Func.Name == "select") && q.Term.SuffixList == nil
	}
	return isAssignment(q.Op) || q.Op == gojq.OpPipe && edits(q.Left) && edits(q.Right)
}

// translator gives a tree yq's meaning, or refuses it.
type translator struct{ refusal error }

func (t *translator) refuse(what, instead string) {
	if t.refusal == nil {
		t.refusal = command.Unsupported(what, instead)
	}
}

func isArithmetic(op gojq.Operator) bool { return op >= gojq.OpAdd && op <= gojq.OpMod }

// groupsDifferently reports whether yq would not take inner as the operand of outer, as jq does.
func groupsDifferently(outer, inner gojq.Operator) bool {
	logical := inner == gojq.OpAnd || inner == gojq.OpOr
	switch {
	case inner == 0, inner == outer && outer != gojq.OpSub && outer != gojq.OpDiv && outer != gojq.OpMod:
		return false
	case outer == gojq.OpPipe:
		return inner == gojq.OpComma || logical
	case outer == gojq.OpOr || isAssignment(outer):
		return logical
	}
	return outer == gojq.OpAlt || isArithmetic(outer)
}

func call(name string, args ...*gojq.Query) gojq.Query {
	return gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

func (t *translator) query(q *gojq.Query) {
	switch {
	case q == nil:
		return
	case q.FuncDefs != nil || q.Imports != nil:
		t.refuse("def or import", instead)
		return
	case q.Term != nil:
		t.term(q.Term)
		return
	case q.Op == 0:
		return
	}
	for _, operand := range [...]*gojq.Query{q.Left, q.Right} {
		if groupsDifferently(q.Op, operand.Op) {
			t.refuse(fmt.Sprintf("'%s' next to '%s' without parentheses", operand.Op, q.Op), "parentheses")
		}
		t.query(operand)
	}
	if name, ok := map[gojq.Operator]string{gojq.OpEq: "_same", gojq.OpNe: "_different", gojq.OpAdd: "_plus"}[q.Op]; ok {
		*q = call(name, q.Left, q.Right)
	}
}

func (t *translator) term(term *gojq.Term) {
	switch term.Type {
	case gojq.TermTypeIf, gojq.TermTypeTry, gojq.TermTypeReduce, gojq.TermTypeForeach, gojq.TermTypeLabel:
		t.refuse("if, try, reduce, foreach or label", instead)
	case gojq.TermTypeFunc:
		for _, arg := range term.Func.Args {
			t.query(arg)
		}
	case gojq.TermTypeObject:
		for _, member := range term.Object.KeyVals {
			t.query(member.KeyQuery)
			t.query(member.Val)
		}
	case gojq.TermTypeArray:
		t.query(term.Array.Query)
	case gojq.TermTypeUnary:
		t.term(term.Unary.Term)
	}
	t.query(term.Query)
	t.index(term.Index)
	var suffixes []*gojq.Suffix
	for _, suffix := range term.SuffixList {
		if t.index(suffix.Index); suffix.Iter { // a scalar has no elements, and that is no error
			suffixes, suffix = append(suffixes, suffix), &gojq.Suffix{Optional: true}
		}
		suffixes = append(suffixes, suffix)
	}
	term.SuffixList = suffixes
}

func (t *translator) index(index *gojq.Index) {
	if index == nil {
		return
	}
	key := index.Str
	if index.Start != nil && index.Start.Term != nil {
		key = index.Start.Term.Str
	}
	if key != nil && strings.ContainsAny(key.Str, "*?") {
		t.refuse("a wildcard in a key", "to_entries and test")
	}
	t.query(index.Start)
	t.query(index.End)
}
