// Package yq is a command that queries YAML, in the manner of Mike Farah's yq, with whelk's jq evaluator.
//
// It is apart from the shell so that only those who want it link a YAML parser: add [Command] to Config.Commands.
package yq

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jq"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
	"github.com/whelk-sh/whelk/internal/stream"
)

// Command returns the yq command.
func Command() *command.Command { return definition }

type options struct {
	input, output                             string
	expression, expressionFile                *string
	indent                                    *int
	unwrap                                    *bool
	nullInput, exitStatus, noSeparator, plain bool
	zero, version                             bool
}

var definition = command.Define(command.Spec[options]{
	Name:    "yq",
	Usage:   "[eval] [OPTION]... [EXPRESSION] [FILE]...",
	Summary: "Query YAML or JSON, and print YAML or JSON.",
	Notes:   "Expressions are those that Mike Farah's yq shares with jq, and env, strenv and tag. For the rest: yq -o=json FILE | jq FILTER.",
	Syntax:  command.Exact,
	Refused: "-C --colors -f --front-matter -s --split-exp --split-exp-file -v --verbose -c --yaml-compact-seq-indent " +
		"--csv-auto-parse --csv-separator --debug-node-info --header-preprocess --lua-globals --lua-prefix --lua-suffix " +
		"--lua-unquoted --properties-array-brackets --properties-separator --security-disable-env-ops " +
		"--security-disable-file-ops --security-enable-system-operator --shell-key-separator --string-interpolation " +
		"--tsv-auto-parse --xml-attribute-prefix --xml-content-name --xml-directive-name --xml-keep-namespace " +
		"--xml-proc-inst-prefix --xml-raw-token --xml-skip-directives --xml-skip-proc-inst --xml-strict-mode",
	Rewrite: func(args []string) []string {
		args = slices.Clone(args)
		for i, arg := range args {
			if setting, ok := strings.CutPrefix(arg, "-r="); ok {
				args[i] = "--unwrapScalar=" + setting
			}
		}
		return args
	},
	Options: optionList,
	Run: func(c *command.Call, o *options) error {
		err := (&run{options: *o, call: c, heap: jsonvalue.Heap{Meter: &c.Meter, Collects: true}}).evaluate()
		if _, ok := errors.AsType[*command.Error](err); ok || err == nil {
			return err
		}
		c.Stderr.PutLine("Error: " + err.Error())
		return command.Exit(1)
	},
})

func optionList() []command.Option[options] {
	return []command.Option[options]{
		command.Value("-o --output-format=FORMAT", "yaml or json; by default, as the first file", func(o *options, v string) error { return setFormat(&o.output, v) }),
		command.Value("-p --input-format=FORMAT", "yaml or json; by default, by the first file's name", func(o *options, v string) error { return setFormat(&o.input, v) }),
		command.Flag("-j --tojson", "-o=json", func(o *options) { o.output = "json" }),
		command.Value("-I --indent=N", "indent by N, up to 9; 0 makes JSON compact", func(o *options, v string) error {
			n, err := strconv.Atoi(strings.TrimPrefix(v, "="))
			if o.indent = &n; err != nil || n < 0 || n > 9 {
				return command.Usagef("invalid indent %s", command.Quote(v))
			}
			return nil
		}),
		command.Flag("-r", "print a scalar bare, as is the default for YAML", func(o *options) { o.unwrap = new(true) }),
		command.Value("--unwrapScalar[=BOOL]", "-r, or with false its opposite", func(o *options, v string) error {
			if o.unwrap = new(v != "false"); v != "" && v != "true" && v != "false" {
				return command.Usagef("invalid boolean %s", command.Quote(v))
			}
			return nil
		}),
		command.Flag("-P --prettyPrint", "print YAML in block style, with quotes only where needed", func(o *options) { o.plain = true }),
		command.Flag("-N --no-doc", "print no --- between documents", func(o *options) { o.noSeparator = true }),
		command.Flag("-n --null-input", "read no input", func(o *options) { o.nullInput = true }),
		command.Flag("-e --exit-status", "fail unless some result is neither null nor false", func(o *options) { o.exitStatus = true }),
		command.Flag("-0 --nul-output", "end each result with NUL", func(o *options) { o.zero = true }),
		command.Text("--expression=TEXT", "the expression", func(o *options, v string) { o.expression = &v }),
		command.Text("--from-file=FILE", "read the expression from FILE", func(o *options, v string) { o.expressionFile = &v }),
		command.Value("-i --inplace[=BOOL]", "refused, since comments could be lost", func(*options, string) error {
			return command.Unsupported("-i", "sed -i, or write to another file")
		}),
		command.Flag("-V", "print the version", func(o *options) { o.version = true }),
		command.NoEffect[options]("-M --no-colors", "there are no colors"),
		command.NoEffect[options]("--yaml-fix-merge-anchor-to-spec", "<< never overrides a mapping's own keys"),
	}
}

func setFormat(format *string, name string) error {
	switch name = strings.TrimPrefix(name, "="); name {
	case "y", "yaml", "yml":
		*format = "yaml"
	case "j", "json":
		*format = "json"
	case "a", "auto":
		*format = ""
	default:
		return command.Unsupported("the format "+name, "yaml or json")
	}
	return nil
}

// run is one execution of yq.
type run struct {
	options
	call    *command.Call
	heap    jsonvalue.Heap
	program *jq.Program
	edits   bool // the expression yields its input with changes
	file    string

	printed, matched bool
}

// Next is for jq's input, which no expression can name.
func (r *run) Next() (jsonvalue.Value, error) { return jsonvalue.Value{}, io.EOF }

func (r *run) Position() (name string, lines int) { return r.file, 0 }

func (r *run) evaluate() error {
	if r.version {
		r.call.Stdout.PutLine("yq (whelk)")
		return nil
	}
	expression, files, err := r.operands()
	if err == nil {
		err = r.chooseFormats(files[0])
	}
	if err == nil {
		err = r.compile(expression)
	}
	for i := 0; i < len(files) && err == nil; i++ {
		if r.file = files[i]; r.nullInput {
			err = r.process(r.newDocument())
		} else {
			err = r.readFile()
		}
	}
	if err == nil && r.exitStatus && !r.matched {
		return errors.New("no matches found")
	}
	return err
}

func (r *run) operands() (expression string, files []string, _ error) {
	c := r.call
	if files = c.Args; len(files) > 0 {
		switch files[0] {
		case "e", "eval":
			files = files[1:]
		case "ea", "eval-all":
			return "", nil, command.Unsupported("eval-all", "yq -o=json FILE... | jq -s")
		}
	}
	switch expression = "."; {
	case r.expressionFile != nil:
		text, err := c.Files.ReadFile(&c.Meter, *r.expressionFile)
		if err != nil {
			return "", nil, openError(*r.expressionFile, err)
		}
		expression = stream.String(text)
	case r.expression != nil:
		expression = *r.expression
	case len(files) > 0 && files[0] != "-":
		if info, err := c.Files.Stat(files[0]); err != nil || info.IsDir() {
			expression, files = files[0], files[1:]
		}
	}
	if len(files) == 0 {
		return expression, []string{"-"}, nil
	} else if r.nullInput {
		return "", nil, errors.New("cannot pass files in when using null-input flag")
	}
	return expression, files, nil
}

func openError(name string, err error) error {
	return fmt.Errorf("open %s: %s", name, strings.ToLower(err.Error()))
}

func (r *run) chooseFormats(file string) error {
	if r.input == "" {
		switch extension := strings.ToLower(path.Ext(file)); extension {
		case ".json", ".xml", ".toml", ".csv", ".tsv", ".properties", ".ini", ".lua", ".hcl", ".tf":
			if err := setFormat(&r.input, extension[1:]); err != nil {
				return err
			}
		}
		if r.output == "" {
			r.output = r.input
		}
	}
	if r.unwrap == nil {
		r.unwrap = new(r.output != "json")
	}
	if r.indent == nil {
		r.indent = new(2)
	}
	return nil
}

func (r *run) readFile() error {
	file, err := r.call.Open(r.file)
	if err != nil {
		return openError(r.file, err)
	}
	text := file.All(&r.call.Meter)
	defer r.call.Release(cap(text))
	if err = file.Err(); err != nil {
		return openError(r.file, err)
	}
	r.call.Close(file)
	if r.input == "json" {
		return r.readJSON(text)
	}
	return r.readYAML(text)
}

func (r *run) badFile(err error) error { return fmt.Errorf("bad file '%s': %w", r.file, err) }

func (r *run) readJSON(text []byte) error {
	var decoder jsonvalue.Decoder
	decoder.Init(&r.heap, stream.FromBytes(r.call.Budget, text).Chunk)
	for mark := r.heap.Mark(); ; r.heap.Forget(mark) {
		d := r.newDocument()
		var err error
		if d.root, err = decoder.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return r.badFile(err)
		}
		if err = r.process(d); err != nil {
			return err
		}
	}
}

func (r *run) process(d *document) error {
	defer func() { r.call.Release(d.charged) }()
	separate := r.printed && !r.noSeparator && r.output != "json"
	return r.program.Run(d.root, func(v jsonvalue.Value) error {
		if separate {
			r.call.Stdout.PutLine("---")
		}
		separate, r.printed, r.matched = false, true, r.matched || v.Truthy()
		return d.print(v)
	})
}
