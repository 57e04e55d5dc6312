// Package syntax turns Bash source into a tree that is ready to run.
//
// [Parse] reads a whole script and then plans it: patterns and arithmetic that are constant are compiled, and what
// whelk refuses for good is reported. Both are pure. The tree never changes afterwards, and costs time and memory in
// proportion to the source, charged as it is built.
package syntax

import (
	"github.com/whelk-sh/whelk/internal/arith"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/vars"
)

// Script is a parsed text.
type Script struct {
	// Lines are the complete commands. An error in an expansion abandons the rest of one.
	Lines []Line
	// Commands and Functions list every simple command and definition, at any depth.
	Commands  []*Simple
	Functions []*Function
	Warnings  []Error
}

// Line is a complete command, and the text that was read for it.
type Line struct {
	Command Command
	Text    string
}

// Command is one of the pointer types below.
type Command interface{ command() }

type (
	// Sequence is commands that run one after another.
	Sequence struct{ Commands []Command }

	// Background is a command followed by &.
	Background struct {
		Command Command
		Text    string
	}

	// AndOr is pipelines joined by && and ||.
	AndOr struct{ Links []Link }

	// Pipeline has several stages, or is negated or timed.
	Pipeline struct {
		Line                  int
		Stages                []Command
		Negated, Timed, POSIX bool
	}

	// Simple is assignments, words and redirections.
	Simple struct {
		Line        int
		Text        string
		Assignments []*Assignment
		Words       []*Word
		Redirects   []*Redirect
	}

	// Redirected is a compound command with redirections.
	Redirected struct {
		Line      int
		Command   Command
		Redirects []*Redirect
	}

	// Group is { … }.
	Group struct{ Body Command }

	// Subshell is ( … ).
	Subshell struct {
		Line int
		Body Command
	}

	// If has a branch for if and for each elif. Else may be nil.
	If struct {
		Branches []Branch
		Else     Command
	}

	// While is a while or until loop.
	While struct {
		Branch
		Until bool
	}

	// For is a loop over words, or without "in" over the positional parameters.
	For struct {
		Line  int
		Name  vars.Name
		In    bool
		Words []*Word
		Body  Command
	}

	// ArithmeticFor is for (( … )).
	ArithmeticFor struct {
		Line                   int
		Start, Condition, Step *Word
		Body                   Command
	}

	// Case is case … esac.
	Case struct {
		Line    int
		Subject *Word
		Clauses []Clause
	}

	// Function is a definition.
	Function struct {
		Line int
		Name string
		Body Command
		Text string
		// Pinned is its share of the memory of the whole script, which it keeps alive.
		Pinned int
	}

	// Arithmetic is (( … )).
	Arithmetic struct {
		Line       int
		Expression *Word
	}

	// Conditional is [[ … ]].
	Conditional struct {
		Line int
		Text string
		Test *Test
	}
)

func (*Sequence) command()      {}
func (*Background) command()    {}
func (*AndOr) command()         {}
func (*Pipeline) command()      {}
func (*Simple) command()        {}
func (*Redirected) command()    {}
func (*Group) command()         {}
func (*Subshell) command()      {}
func (*If) command()            {}
func (*While) command()         {}
func (*For) command()           {}
func (*ArithmeticFor) command() {}
func (*Case) command()          {}
func (*Function) command()      {}
func (*Arithmetic) command()    {}
func (*Conditional) command()   {}

// Link is a pipeline and the operator before it.
type Link struct {
	And     bool
	Command Command
}

// Branch is a condition and what it guards.
type Branch struct{ Condition, Body Command }

// Clause is one arm of a case. Body may be nil.
type Clause struct {
	Patterns   []*Word
	Body       Command
	Terminator string // ";;", ";&" or ";;&"
}

// Test is an expression of [[ … ]]. The operators "&&", "||", "!" and "(" have Operands, and the rest words.
type Test struct {
	Operator    string
	Left, Right *Word
	Operands    []*Test
	// Glued marks !(…), which under extglob is no negation but a word, and so true.
	Glued bool
}

// Redirect is a redirection.
type Redirect struct {
	Operator string
	FD       int    // -1 for the operator's own
	Variable string // of {name}>file
	Target   *Word
	Heredoc  *Word // the body
}

// Assignment is NAME=VALUE in any of its forms, or an element of an array literal, which has no name.
type Assignment struct {
	Name      vars.Name
	Subscript *Word
	Append    bool
	Value     *Word // nil for an array literal
	Elements  []*Assignment
}

// Word is a word as it was written, and what it is made of.
type Word struct {
	Text  string
	Parts []Part
	// Value is the word's value without expansions, if Constant. A Plain word is also always exactly one field.
	Value           string
	Constant, Plain bool
	// Extended tells that the word has an extended glob's parentheses.
	Extended bool
	// Braces are the offsets in Text of the unquoted braces and commas, if there may be a brace expansion.
	Braces []int
	// Assignment is set on an argument of declare and its kin that has that form.
	Assignment *Assignment

	// Pattern is a constant word compiled with no options, where one is expected.
	Pattern *glob.Pattern
	// Template is the word with a hole for each expansion, where arithmetic is expected, and Tree that parsed.
	// Tree is nil if the text must be expanded before it can be parsed.
	Template string
	Tree     *arith.Node

	first [1]Part // the usual word's only part, saving an allocation
}

// PartKind is a kind of piece of a word.
type PartKind uint8

// The kinds of part.
const (
	Literal             PartKind = iota
	Tilde                        // Text is what follows it
	Variable                     // $name and ${name}
	Parameter                    // any other parameter expansion
	Substitution                 // $( ) and backquotes
	ArithmeticExpansion          // Word is the expression
	ProcessInput                 // <( )
	ProcessOutput                // >( )
	BadSubstitution              // an error only if it is reached
)

// Part is a piece of a word.
type Part struct {
	Kind   PartKind
	Quoted bool
	// InSubscript marks an expansion between brackets in arithmetic, whose value is a key and not an operand.
	InSubscript bool
	// BesideList marks an expansion that shares its double quotes with "$@", and so makes no field if it is empty.
	BesideList bool
	Name       vars.Name // for a Literal, Tilde or BadSubstitution, only its Text
	Parameter  *Expansion
	Word       *Word
	Body       Command // nil if empty
}

// Expansion is ${…}, or a special parameter.
type Expansion struct {
	Name       vars.Name
	Position   int // of a positional parameter, or -1
	Subscripts []*Word
	// Length is ${#…}, and Indirect ${!…}, which also lists keys or, with the operator "*" or "@", names.
	Length, Indirect bool
	Operator         string
	Operand, Second  *Word // Second is a replacement or a length, and may be nil
}

// UnknownTransformation is the operator of ${name@WORD} with a word that means nothing: an error if the name is set.
const UnknownTransformation = "@"

// Spread returns '@' or '*' if the word, a subscript, is just that, and otherwise 0.
func (w *Word) Spread() byte {
	if w.Text == "@" || w.Text == "*" {
		return w.Text[0]
	}
	return 0
}
