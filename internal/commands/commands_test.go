package commands_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/commands/archive"
	"github.com/whelk-sh/whelk/internal/commands/fileops"
	"github.com/whelk-sh/whelk/internal/commands/system"
	"github.com/whelk-sh/whelk/internal/commands/text"
)

func toolbox() []*command.Command {
	return slices.Concat(text.Commands(), fileops.Commands(), system.Commands(), archive.Commands())
}

// tryCommand fails if a command line ends in a fault, which is how a panic reaches the caller.
func tryCommand(t *testing.T, input string, args []string) {
	t.Helper()
	limits := whelk.Limits{Timeout: 20 * time.Millisecond, Steps: 200_000, Memory: 16 << 20, Storage: 4 << 20}
	shell, err := whelk.New(whelk.Config{Limits: limits, Clock: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	script := "mkdir d; ln -s ../f d/l; cat > f; cp f g; "
	for _, arg := range args {
		script += "'" + strings.ReplaceAll(arg, "'", `'\''`) + "' "
	}
	if _, err := shell.Run(t.Context(), script+"< f", whelk.WithStdin(strings.NewReader(input))); err != nil {
		t.Errorf("%q on %q: %v", args, input, err)
	}
}

func TestOddOptionsCauseNoFault(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []string{"", "0", "1", "3", "-1", "-", "f", "g", "d", "d/", ".", "/", "x", "1.2,3", "2-", `\`, "%", "%5", "%.", "%f", "[", "é", ",", "99999999999999999999"}
	inputs := []string{"", "\n", "a", "b 2\n\n\ta,1K\xff\r\n b 2 \x00\n", "\x1f\x8b\x08", "[\n1"}
	for _, c := range toolbox() {
		options := append(c.Manual().Options, command.OptionManual{Spelling: "--"})
		for range 8 * len(options) {
			args := []string{c.Name()}
			for range 1 + random.IntN(3) {
				spelling := options[random.IntN(len(options))].Spelling
				if args = append(args, strings.FieldsFunc(spelling, func(r rune) bool { return strings.ContainsRune(",=[", r) })[0]); strings.Contains(spelling, "=") {
					args = append(args, values[random.IntN(len(values))])
				}
			}
			for range random.IntN(3) {
				args = append(args, values[random.IntN(len(values))])
			}
			tryCommand(t, inputs[random.IntN(len(inputs))], args)
		}
	}
}

func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{
		"sort -t, -k2.1b,3nr -k1V", "tr -s [:upper:]a-c\\012 [:lower:][x*]", "cut -d, -f1-2,4-", "seq -f %5.1f 1e1 .5 12", "stat --printf %5s\\n f",
		"numfmt --from=auto --to=iec", "od -tx1z -c", "xxd -r", "base64 -d", "md5sum -c", "tar xvf f", "unzip f", "file f", "xargs -L1", "join -o 1.2,0 f g",
		"iconv -f utf16 -t ascii//translit", "envsubst", "fmt -9", "column -t", "touch -t 202001020304.05 f", "unexpand -t 2,+3", "tsort", "gunzip",
	} {
		f.Add(line, "b,2 \"c\" ${d}\n00: 41\n")
	}
	f.Fuzz(func(t *testing.T, line, input string) { tryCommand(t, input, strings.Split(line, " ")) })
}

func BenchmarkShortPipelines(b *testing.B) {
	for name, script := range map[string]string{
		"empty":  ":",
		"sort":   `mkdir -p /tmp/a && printf 'b\na\nb\n' > /tmp/a/f && sort /tmp/a/f | uniq -c | head -1`,
		"fields": `printf 'a:1\nb:2\nc:3\n' | cut -d: -f2 | tr '\n' ' '`,
		"list":   `touch a b; ls -l | wc -l; seq 3 | xargs | tail -1`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				shell, err := whelk.New(whelk.Config{})
				if err == nil {
					_, err = shell.Run(b.Context(), script)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
