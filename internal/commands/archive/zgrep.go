package archive

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
)

var zgrep = command.Define(command.Spec[struct{}]{
	Name:    "zgrep",
	Usage:   "[OPTION]... PATTERN [FILE]...",
	Summary: "Run grep on files that may be compressed. The options are grep's.",
	Syntax:  command.Raw,
	Failure: 2,
	Run: func(c *command.Call, _ *struct{}) error {
		options, names, err := splitGrepArguments(c.Args)
		if err != nil {
			return err
		}
		if len(names) > 1 {
			options = slices.Insert(options, 0, "-H")
		} else if len(names) == 0 {
			names = []string{"-"}
		}
		status := 1
		for _, name := range names {
			if found := grepCompressed(c, options, name); found > 1 || status == 1 {
				status = found
			}
		}
		return command.Exit(status)
	},
})

// splitGrepArguments returns grep's options, with the pattern among them, and the files.
func splitGrepArguments(args []string) (options, names []string, err error) {
	const longWithValue = " --regexp --file --max-count --after-context --before-context --context --label --binary-files "
	hasPattern := false
	for len(args) > 0 {
		arg, takesNext := args[0], false
		switch args = args[1:]; {
		case arg == "--":
			names, args = append(names, args...), nil
			continue
		case len(arg) < 2 || arg[0] != '-':
			names = append(names, arg)
			continue
		case strings.HasSuffix(arg, "recursive") && arg[1] == '-':
			return nil, nil, command.Unsupported(arg, "find with -exec zgrep")
		case arg[1] == '-':
			name, _, _ := strings.Cut(arg, "=")
			hasPattern, takesNext = hasPattern || name == "--regexp" || name == "--file", strings.Contains(longWithValue, " "+arg+" ")
		default:
			i := strings.IndexAny(arg, "efmABCdDrR")
			if i > 0 && arg[i]|0x20 == 'r' {
				return nil, nil, command.Unsupported("-r", "find with -exec zgrep")
			}
			hasPattern, takesNext = hasPattern || i > 0 && (arg[i] == 'e' || arg[i] == 'f'), i == len(arg)-1
		}
		if options = append(options, arg); takesNext && len(args) > 0 {
			options, args = append(options, args[0]), args[1:]
		}
	}
	switch {
	case hasPattern:
		return options, names, nil
	case len(names) == 0:
		return nil, nil, command.Usagef("missing pattern")
	}
	return append(options, "-e", names[0]), names[1:], nil
}

func grepCompressed(c *command.Call, options []string, name string) int {
	pipe := stream.NewPipe(c.Shell.Scheduler())
	defer pipe.Reader.Close()
	unpack := c.Invocation("gzip", "-cdfq", "--", name)
	unpack.Stdout, unpack.Done = &pipe.Writer, pipe.CloseWriter
	job := c.Shell.Start(unpack)
	search := c.Invocation("grep")
	if name != "-" {
		search.Args = append(search.Args, "--label="+name)
	}
	search.Args, search.Stdin = append(search.Args, options...), &pipe.Reader
	status := c.Shell.Run(search)
	pipe.Reader.Close()
	if unpacked := job.Wait(); unpacked != 0 && unpacked != sched.BrokenPipe.Status() {
		return max(status, 2)
	}
	return status
}
