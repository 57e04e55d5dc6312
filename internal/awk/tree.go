package awk

// form is what a node of the syntax tree is.
type form uint8

const (
	numberForm form = iota
	stringForm
	regexForm
	variableForm
	elementForm // args are the array, then the subscripts
	fieldForm
	listForm // in parentheses
	assignForm
	preIncrementForm
	postIncrementForm
	conditionalForm
	andForm
	orForm
	notForm
	inForm // args as for an element
	matchForm
	compareForm
	concatForm
	arithmeticForm
	callForm
	getlineForm // args are the target and the source, either of which may be nil

	blockForm
	ifForm
	loopForm // args are the condition, the body and the step
	doForm
	forInForm
	switchForm // args are the subject, then each label and its statements
	printForm  // args are the destination, then the values
	printfForm
	deleteForm
	jumpForm
)

// node is an expression or a statement.
type node struct {
	form form
	// enclosed marks parentheses, after which ++ belongs to what follows.
	enclosed bool
	// slot is a local variable's place in its frame, counted from 1.
	slot int32
	// start is an offset in the source.
	start int32
	// text is a string, a name, an operator or a keyword.
	text   string
	number float64
	args   []*node
	room   [2]*node
}

type rule struct{ pattern, until, action *node }

type function struct {
	name       string
	parameters []string
	tree       *node
	body       statement
	cost, size int // in steps, and in bytes of stack
}

type program struct {
	begin, end, beginFile, endFile []*node
	rules                          []rule
}

func (n *node) isLvalue() bool {
	return n.form == variableForm || n.form == elementForm || n.form == fieldForm
}
