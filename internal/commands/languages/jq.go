package languages

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jq"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

type jqOptions struct {
	nullInput, rawInput, slurp, events, eventErrors, sequence bool
	compact, raw, join, zero, ascii, sortKeys                 bool
	color, monochrome, exitStatus, fromFile, version          bool
	indent                                                    *string
	libraryPath                                               []string
	variables                                                 []jqVariable
}

// jqVariable is a named argument, or a positional one without a name.
type jqVariable struct{ option, name, text string }

// jqRun is one execution of jq.
type jqRun struct {
	jqOptions
	call    *command.Call
	heap    jsonvalue.Heap
	inputs  jqInputs
	printer jsonvalue.Printer
	status  int // of the last input
	last    int // what -e makes of the last output
}

const (
	jqUsageStatus   = 2
	jqCompileStatus = 3
	jqNoOutput      = 4
	jqErrorStatus   = 5
)

var jqCommand = command.Define(command.Spec[jqRun]{
	Name:    "jq",
	Usage:   "[OPTION]... FILTER [FILE]...",
	Summary: "Filter JSON, as jq 1.8 does.",
	Syntax:  command.Exact,
	Failure: jqUsageStatus,
	Refused: "--build-configuration --run-tests --debug-dump-disasm --debug-trace",
	Rewrite: markJQOperands,
	Options: jqOptionList,
	Run: func(c *command.Call, r *jqRun) error {
		r.call, r.heap = c, jsonvalue.Heap{Meter: &c.Meter, Collects: true}
		if r.version {
			c.Stdout.PutLine("jq-1.8.2")
			return nil
		}
		program, err := r.compile()
		if mistake, ok := errors.AsType[*jq.CompileError](err); ok {
			return command.Failf(jqCompileStatus, "error: %s\njq: 1 compile error", mistake.Message)
		} else if err != nil {
			return err
		}
		defer r.inputs.close()
		return r.filter(program)
	},
})

func jqOptionList() []command.Option[jqRun] {
	variable := func(spelling, help string) command.Option[jqRun] {
		option, _, _ := strings.Cut(spelling, "=")
		return command.Pair(spelling, help, func(o *jqRun, name, text string) error {
			o.variables = append(o.variables, jqVariable{option, name, text})
			return nil
		})
	}
	return []command.Option[jqRun]{
		command.Flag("-n --null-input", "run once, on null", func(o *jqRun) { o.nullInput = true }),
		command.Flag("-R --raw-input", "read each line as a string", func(o *jqRun) { o.rawInput = true }),
		command.Flag("-s --slurp", "read all inputs into one array, or with -R one string", func(o *jqRun) { o.slurp = true }),
		command.Flag("-c --compact-output", "print each value on one line", func(o *jqRun) { o.compact = true }),
		command.Flag("-r --raw-output", "print strings without quotes", func(o *jqRun) { o.raw = true }),
		command.Flag("--raw-output0", "-r, with NUL after each value", func(o *jqRun) { o.raw, o.join, o.zero = true, true, true }),
		command.Flag("-j --join-output", "-r, with nothing after each value", func(o *jqRun) { o.raw, o.join = true, true }),
		command.Flag("-a --ascii-output", "escape all but ASCII", func(o *jqRun) { o.ascii = true }),
		command.Flag("-S --sort-keys", "print keys in order", func(o *jqRun) { o.sortKeys = true }),
		command.Flag("-C --color-output", "color the output", func(o *jqRun) { o.color = true }),
		command.Flag("-M --monochrome-output", "do not color the output", func(o *jqRun) { o.monochrome = true }),
		command.Flag("--tab", "indent with tabs", func(o *jqRun) { o.indent, o.compact = new("\t"), false }),
		command.Value("--indent=N", "indent with N spaces, up to 7", (*jqRun).setIndent),
		command.Flag("--stream", "read [path, leaf] events", func(o *jqRun) { o.events = true }),
		command.Flag("--stream-errors", "--stream, with a parse error as an event", func(o *jqRun) { o.events, o.eventErrors = true, true }),
		command.Flag("--seq", "read and write application/json-seq", func(o *jqRun) { o.sequence = true }),
		command.Flag("-f --from-file", "FILTER names a file", func(o *jqRun) { o.fromFile = true }),
		command.Text("-L --library-path=DIR", "search DIR for modules", func(o *jqRun, dir string) { o.libraryPath = append(o.libraryPath, dir) }),
		variable("--arg=NAME,VALUE", "set $NAME to a string"),
		variable("--argjson=NAME,JSON", "set $NAME to a value"),
		variable("--slurpfile=NAME,FILE", "set $NAME to an array of the values in FILE"),
		variable("--rawfile=NAME,FILE", "set $NAME to the text of FILE"),
		command.NoEffect[jqRun]("--unbuffered", "output is never held back"),
		command.NoEffect[jqRun]("-b --binary", "lines always end in LF"),
		command.Flag("--args", "further operands are strings in $ARGS.positional", func(*jqRun) {}),
		command.Flag("--jsonargs", "further operands are JSON in $ARGS.positional", func(*jqRun) {}),
		command.Flag("-e --exit-status", "fail if the last output is false or null (1), or there is none (4)", func(o *jqRun) { o.exitStatus = true }),
		command.Flag("-V --version", "print the version of the language", func(o *jqRun) { o.version = true }),
	}
}

func (r *jqRun) setIndent(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < -1 || n > 7 {
		return command.Usagef("--indent takes a number between -1 and 7")
	}
	if r.indent, r.compact = new("\t"), false; n >= 0 {
		*r.indent = strings.Repeat(" ", n)
	}
	return nil
}

// No argument can hold a NUL, so one starts the marks that markJQOperands puts before an operand.
const (
	operandMark = "\x00-"
	stringMark  = "\x00s"
	jsonMark    = "\x00j"
)

// markJQOperands marks the operands that follow --args or --jsonargs, and those like -1 that only start as options do.
func markJQOperands(args []string) []string {
	marked, mark, optionsEnded := args, operandMark, false
	set := func(i int, arg string) {
		if &marked[0] == &args[0] {
			marked = append([]string(nil), args...)
		}
		marked[i] = arg
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case optionsEnded || len(arg) < 2 || arg[0] != '-' || arg[1] != '-' && arg[1]|0x20-'a' >= 26:
			if mark != operandMark || strings.HasPrefix(arg, "-") {
				set(i, mark+arg)
			}
		case arg == "--":
			optionsEnded = true
		case arg == "-h":
			set(i, "--help")
		case arg == "--args":
			mark = stringMark
		case arg == "--jsonargs":
			mark = jsonMark
		case arg == "--indent", arg == "-L", arg == "--library-path":
			i++
		case arg == "--arg", arg == "--argjson", arg == "--slurpfile", arg == "--rawfile":
			i += 2
		}
	}
	return marked
}

func (r *jqRun) compile() (_ *jq.Program, err error) {
	c, text := r.call, "."
	r.inputs.jqRun = r
	for i, arg := range c.Args {
		mark := operandMark
		if strings.HasPrefix(arg, "\x00") {
			mark, arg = arg[:len(mark)], arg[len(mark):]
		}
		switch {
		case i == 0:
			text = arg
		case mark == stringMark:
			r.variables = append(r.variables, jqVariable{option: "--args", text: arg})
		case mark == jsonMark:
			r.variables = append(r.variables, jqVariable{option: "--jsonargs", text: arg})
		default:
			r.inputs.files = append(r.inputs.files, arg)
		}
	}
	config := jq.Config{Command: c, Heap: &r.heap, Inputs: &r.inputs, LibraryPath: r.libraryPath, Origin: c.Files.Dir}
	if config.Named, config.Positional, err = r.arguments(); err != nil {
		return nil, err
	}
	if r.fromFile {
		data, err := c.Files.ReadFile(&c.Meter, text)
		if err != nil {
			return nil, fmt.Errorf("Could not open %s: %w", text, err) //nolint:staticcheck // jq's words
		}
		text, config.Origin = stream.String(data), path.Dir(c.Files.Abs(text))
	}
	return jq.Compile(text, config)
}

func (r *jqRun) arguments() (named, positional jsonvalue.Value, _ error) {
	h := &r.heap
	if r.variables != nil {
		named, positional = h.NewObject(len(r.variables)), h.NewArray(0)
	}
	for _, variable := range r.variables {
		v, err := r.argument(variable)
		if err != nil {
			return named, positional, err
		}
		if strings.HasSuffix(variable.option, "args") {
			positional = h.Push(positional, v)
		} else if name := h.String(variable.name).Text(); named.Find(name) < 0 {
			named = h.Set(named, name, v, jsonvalue.Nobody)
		}
	}
	return named, positional, nil
}

func (r *jqRun) argument(variable jqVariable) (v jsonvalue.Value, err error) {
	switch variable.option {
	case "--arg", "--args":
		return r.heap.String(variable.text), nil
	case "--argjson", "--jsonargs":
		if v, err = r.heap.Parse(variable.text); err != nil {
			err = command.Usagef("invalid JSON text passed to %s", variable.option)
		}
		return v, err
	}
	file, err := r.call.Files.Open(variable.text)
	switch {
	case err != nil:
		err = fmt.Errorf("Could not open %s: %w", variable.text, err) //nolint:staticcheck // jq's words
	case variable.option == "--slurpfile":
		v, err = jq.Slurp(&r.heap, file)
		file.Close()
	default:
		v, err = wholeText(&r.heap, file.Chunk), file.Err()
		file.Close()
	}
	if err != nil {
		err = fmt.Errorf("Bad JSON in %s %s %s: %w", variable.option, variable.name, variable.text, err) //nolint:staticcheck // jq's words
	}
	return v, err
}

func (r *jqRun) filter(program *jq.Program) error {
	r.printer = jsonvalue.Printer{Format: r.format(), Meter: r.heap.Meter, Sink: r.call.Stdout.Put}
	r.last = jqNoOutput
	var err error
	if r.nullInput {
		err = r.process(program, jsonvalue.Value{}, r.print)
	} else {
		err = r.processInputs(program)
	}
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		return command.Exit(halt.Status)
	}
	switch {
	case err != nil:
		return err
	case r.inputs.failed:
		r.call.Status = jqUsageStatus
	case r.status == 0 && r.exitStatus:
		r.call.Status = r.last
	default:
		r.call.Status = r.status
	}
	return nil
}

func (r *jqRun) processInputs(program *jq.Program) error {
	yield := r.print
	for mark := r.heap.Mark(); ; r.heap.Forget(mark) {
		input, err := r.inputs.Next()
		switch {
		case err == nil:
			if err := r.process(program, input, yield); err != nil {
				return err
			}
		case errors.Is(err, io.EOF):
			return nil
		case r.sequence:
			r.call.Warnf("ignoring parse error: %s", err)
		default:
			return command.Failf(jqErrorStatus, "parse error: %s", err)
		}
	}
}

// process filters one input, and returns only the errors that end the command.
func (r *jqRun) process(program *jq.Program, input jsonvalue.Value, yield func(jsonvalue.Value) error) error {
	r.call.Step(8)
	r.status = 0
	err := program.Run(input, yield)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*jq.Error](err)
	if !ok {
		return err
	}
	r.status = jqErrorStatus
	where, stderr := "<unknown>", r.call.Stderr
	if name, lines := r.inputs.Position(); name != "" {
		where = name + ":" + strconv.Itoa(lines)
	}
	if failure.Value.Kind() == jsonvalue.String {
		r.call.Warnf("error (at %s): %s", where, failure.Value.Text())
		return nil
	}
	stderr.Printf("%s: error (at %s) (not a string): ", r.call.Name, where)
	(&jsonvalue.Printer{Meter: r.heap.Meter, Sink: stderr.Put}).Print(failure.Value)
	stderr.PutByte('\n')
	return nil
}

func (r *jqRun) format() jsonvalue.Format {
	format := jsonvalue.Format{Pretty: !r.compact, Indent: "  ", SortKeys: r.sortKeys, ASCII: r.ascii}
	if r.indent != nil {
		format.Indent = *r.indent
	}
	if !r.color || r.monochrome {
		return format
	}
	format.Colors = &jsonvalue.Palette{"0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34"}
	if custom := r.call.Getenv("JQ_COLORS"); strings.Trim(custom, "0123456789;:") != "" || len(custom) > 1<<10 {
		r.call.Stderr.PutLine("Failed to set $JQ_COLORS")
	} else if custom != "" {
		copy(format.Colors[:], strings.Split(strings.TrimSuffix(custom, ":"), ":"))
	}
	return format
}

func (r *jqRun) print(v jsonvalue.Value) error {
	out := r.call.Stdout
	switch r.call.Step(4); {
	case !r.raw || v.Kind() != jsonvalue.String:
		if r.sequence {
			out.PutByte(0x1e)
		}
		r.printer.Print(v)
	case r.ascii:
		r.printer.Print(v)
	case r.zero && strings.Contains(v.Text(), "\x00"):
		return &jq.Error{Value: jsonvalue.Text("Cannot dump a string containing NUL with --raw-output0 option")}
	default:
		out.PutString(v.Text())
	}
	if r.zero {
		out.PutByte(0)
	} else if !r.join {
		out.PutByte('\n')
	}
	if r.last = 1; v.Truthy() {
		r.last = 0
	}
	return nil
}
