package gateway

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

// run is a capability as a command.
func (g *Gateway) run(c *command.Call, t *tool, args []string) error {
	if t.err != nil {
		return fail(c, t.ID, t.err)
	}
	if t.schema == nil {
		held := c.Held()
		t.schema = parseSchema(&c.Meter, t.Input)
		c.Hold(c.Held() - held) // it lasts for the run
	}
	if slices.Contains(args, "--help") && t.schema.property(&c.Meter, "help") == "" || len(args) == 1 && args[0] == "-h" {
		c.Stdout.PutString(t.help(&c.Meter))
		return nil
	}
	input, err := readInput(c, t.schema, args)
	if err == nil {
		err = t.schema.check(&c.Meter, input, "")
	}
	if err != nil {
		c.Notice(t.ID + ": " + err.Error())
		c.Stderr.PutLine(t.usage(&c.Meter))
		return command.Exit(2)
	}
	p := printers.Get().(*printer)
	defer p.release()
	p.Meter = &c.Meter
	p.Print(input)
	output, err := g.call(c, t, p.text, 0)
	if err != nil {
		return fail(c, t.ID, err)
	}
	if len(output) == 0 {
		return nil
	}
	result, err := jsonvalue.Parse(&c.Meter, stream.String(output))
	if err != nil {
		return fail(c, t.ID, fmt.Errorf("the call succeeded, but its result is not JSON: %w", err))
	}
	p.printResult(c.Stdout, result)
	return nil
}

// printer prints a call's input to text, and then its result to out. Making one costs more than a small call does.
type printer struct {
	jsonvalue.Printer
	text []byte
	out  *command.Writer
}

var printers = sync.Pool{New: func() any {
	p := new(printer)
	p.Sink = func(piece []byte) {
		if p.out != nil {
			p.out.Put(piece)
		} else {
			p.text = budget.Append(p.Meter, p.text, piece...)
		}
	}
	return p
}}

func (p *printer) release() {
	p.Meter, p.text, p.out = nil, nil, nil
	printers.Put(p)
}

func (p *printer) printResult(out *command.Writer, result jsonvalue.Value) {
	p.out = out
	switch {
	case result.Kind() == jsonvalue.String:
		out.PutString(strings.TrimSuffix(result.Text(), "\n"))
	case result.Kind() == jsonvalue.Array && result.Len() > 0:
		for i, element := range result.Elements() {
			out.PutString([...]string{"[\n", ",\n"}[min(i, 1)])
			p.Print(element)
		}
		out.PutString("\n]")
	default:
		p.Print(result)
	}
	out.PutByte('\n')
}
