package budget

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Limits bounds one run. A zero field takes its default.
type Limits struct {
	Timeout    time.Duration // wall-clock time
	Steps      int64         // units of work, the same on every machine
	Loops      int64         // shell loop iterations
	Depth      int64         // recursion through functions, source, eval, traps and nested commands
	Memory     int64         // live bytes of variables, pipes, commands' data and stacks
	Storage    int64         // bytes that the workspace holds; by default 1 GiB, or 16 GiB in a database
	Operations int64         // filesystem calls
	Read       int64         // bytes asked of a store in one call
	Calls      int64         // capability invocations
	Args       int64         // words of one command
	Jobs       int64         // jobs and pipeline stages alive at once
	Script     int64         // bytes of the caller's script
	Env        int64         // bytes of the caller's environment
	EnvEntries int64         // variables in the caller's environment
	Stdin      int64         // bytes of the caller's stdin; unbounded by default, since it streams
	Output     int64         // captured bytes of stdout, and of stderr
	Lines      int64         // captured lines of stdout, and of stderr
}

// Name identifies a limit in messages and on the command line.
type Name string

// The limits, by name.
const (
	Timeout    Name = "timeout"
	Steps      Name = "steps"
	Loops      Name = "loops"
	Depth      Name = "depth"
	Memory     Name = "memory"
	Storage    Name = "storage"
	Operations Name = "operations"
	Read       Name = "read"
	Calls      Name = "calls"
	Args       Name = "args"
	Jobs       Name = "jobs"
	Script     Name = "script"
	Env        Name = "env"
	EnvEntries Name = "env-entries"
	Stdin      Name = "stdin"
	Output     Name = "output"
	Lines      Name = "lines"
)

// The storage limit's defaults, which depend on the store.
const (
	StorageInMemory   = 1 << 30
	StorageInDatabase = 16 << 30
)

// Defaults returns the default limits. Storage is left to whoever knows the store.
func Defaults() Limits {
	return Limits{
		Timeout: 30 * time.Second, Steps: 2_000_000_000, Loops: 10_000_000, Depth: 1000, Memory: 256 << 20,
		Operations: 10_000_000, Read: 4 << 20, Calls: 1000, Args: 1_000_000, Jobs: 1024, Script: 4 << 20,
		Env: 1 << 20, EnvEntries: 4096, Stdin: math.MaxInt64, Output: 1_000_000, Lines: 20_000,
	}
}

// Edge returns limits for small hosts.
func Edge() Limits {
	return Limits{
		Timeout: 30 * time.Second, Steps: 100_000_000, Loops: 10_000, Depth: 64, Memory: 16 << 20, Storage: 32 << 20,
		Operations: 10_000, Read: 1_500_000, Calls: 32, Args: 10_000, Jobs: 64, Script: 1 << 20,
		Env: 1 << 20, EnvEntries: 256, Stdin: 1 << 20, Output: 256 << 10, Lines: 2000,
	}
}

var counted = [...]struct {
	name    Name
	inBytes bool
}{
	{Steps, false}, {Loops, false}, {Depth, false}, {Memory, true}, {Storage, true}, {Operations, false},
	{Read, true}, {Calls, false}, {Args, false}, {Jobs, false}, {Script, true}, {Env, true},
	{EnvEntries, false}, {Stdin, true}, {Output, true}, {Lines, false},
}

// fields lists the counted limits in the order of the table above.
func (l *Limits) fields() [len(counted)]*int64 {
	return [...]*int64{
		&l.Steps, &l.Loops, &l.Depth, &l.Memory, &l.Storage, &l.Operations, &l.Read, &l.Calls,
		&l.Args, &l.Jobs, &l.Script, &l.Env, &l.EnvEntries, &l.Stdin, &l.Output, &l.Lines,
	}
}

// Or returns l with each zero field taken from fallback.
func (l Limits) Or(fallback Limits) Limits {
	l.Timeout = cmp.Or(l.Timeout, fallback.Timeout)
	others := fallback.fields()
	for i, field := range l.fields() {
		if *field == 0 {
			*field = *others[i]
		}
	}
	return l
}

// Validate reports a negative limit.
func (l Limits) Validate() error {
	if l.Timeout < 0 {
		return fmt.Errorf("limit %s is negative", Timeout)
	}
	for i, field := range l.fields() {
		if *field < 0 {
			return fmt.Errorf("limit %s is negative", counted[i].name)
		}
	}
	return nil
}

// Set parses one NAME=VALUE setting, such as "timeout=1s" or "memory=32MiB".
func (l *Limits) Set(setting string) error {
	name, value, _ := strings.Cut(setting, "=")
	if Name(name) == Timeout {
		timeout, err := time.ParseDuration(value)
		if err != nil || timeout <= 0 {
			return fmt.Errorf("limit timeout: %q is not a positive duration, such as 30s", value)
		}
		l.Timeout = timeout
		return nil
	}
	names := []string{string(Timeout)}
	for i, field := range l.fields() {
		if counted[i].name == Name(name) {
			amount, ok := parseAmount(value)
			if !ok {
				return fmt.Errorf("limit %s: %q is not a positive whole amount, such as 1000 or 32MiB", name, value)
			}
			*field = amount
			return nil
		}
		names = append(names, string(counted[i].name))
	}
	return fmt.Errorf("no limit is named %q; the limits are %s", name, strings.Join(names, ", "))
}

var units = [...]struct {
	suffix string
	size   int64
}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"KB", 1e3}, {"B", 1}, {"", 1}}

func parseAmount(text string) (int64, bool) {
	for _, unit := range units {
		if digits, ok := strings.CutSuffix(text, unit.suffix); ok {
			n, err := strconv.ParseInt(digits, 10, 64)
			return n * unit.size, err == nil && n > 0 && n <= math.MaxInt64/unit.size
		}
	}
	return 0, false
}

// describe spells a limit's value as Set accepts it.
func (l *Limits) describe(name Name) string {
	for i, field := range l.fields() {
		if counted[i].name != name {
			continue
		}
		for _, unit := range units[:3] {
			if counted[i].inBytes && *field%unit.size == 0 {
				return strconv.FormatInt(*field/unit.size, 10) + unit.suffix
			}
		}
		return strconv.FormatInt(*field, 10)
	}
	return l.Timeout.String()
}
