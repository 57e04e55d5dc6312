package whelk_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
)

func Example() {
	shell, _ := whelk.New(whelk.Config{})
	result, _ := shell.Run(context.Background(), "sort | uniq -c", whelk.WithStdin(strings.NewReader("b\na\nb\n")))
	fmt.Print(result.Stdout)
	// Output:
	//       1 a
	//       2 b
}

func Example_capabilities() {
	type city struct{ Name string }
	weather := capability.Func("weather.get", "Get a city's temperature.", func(_ context.Context, in city) (int, error) {
		return 10 + len(in.Name), nil
	})
	shell, _ := whelk.New(whelk.Config{Capabilities: capability.NewSet(weather.MarkReadOnly())})
	result, _ := shell.Run(context.Background(), `for c in Oslo Lisbon; do echo "$c: $(weather.get --name $c)"; done`)
	fmt.Print(result.Text())
	// Output:
	// Oslo: 14
	// Lisbon: 16
}

func Example_command() {
	type options struct{ prefix string }
	label := command.Define(command.Spec[options]{
		Name: "label", Usage: "[OPTION]... [FILE]...", Summary: "Put a prefix before each line.",
		Options: func() []command.Option[options] {
			return []command.Option[options]{command.Text("-p --prefix=TEXT", "the prefix", func(o *options, v string) { o.prefix = v })}
		},
		Run: func(c *command.Call, o *options) error {
			for in := range c.Inputs(c.Args, command.Complaints{}) {
				for line := in.Line('\n'); line != nil; line = in.Line('\n') {
					c.Stdout.PutString(o.prefix)
					c.Stdout.Put(line)
				}
			}
			return nil
		},
	})
	shell, _ := whelk.New(whelk.Config{Commands: []*command.Command{label}})
	result, _ := shell.Run(context.Background(), "yes | label --prefix '> ' | head -2")
	fmt.Print(result.Text())
	// Output:
	// > y
	// > y
}

func Example_approval() {
	type order struct{ ID int }
	refund := capability.Func("orders.refund", "Refund an order.", func(context.Context, order) (string, error) { return "refunded", nil })
	shell, _ := whelk.New(whelk.Config{
		Capabilities: capability.NewSet(refund),
		Approve: func(_ context.Context, request whelk.Request) error {
			if request.ReadOnly {
				return nil
			}
			return errors.New("nobody agreed to " + string(request.Arguments))
		},
	})
	result, _ := shell.Run(context.Background(), "orders.refund --id 7 2>/dev/null")
	fmt.Print(result.Text())
	// Output:
	// [notice] orders.refund: denied: nobody agreed to {"ID":7}
	// [exit code 126]
}

func Example_tracing() {
	recorder := tracetest.NewSpanRecorder()
	shell, _ := whelk.New(whelk.Config{TracerProvider: trace.NewTracerProvider(trace.WithSpanProcessor(recorder))})
	_, _ = shell.Run(context.Background(), "greet() { echo hello; }; greet")
	for _, span := range recorder.Ended() {
		fmt.Println(span.Name(), span.Attributes()[0].Value.String())
	}
	// Output:
	// shell.command echo
	// shell.command <withheld>
	// shell.script 0
}
