package interp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/vars"
)

// A shell's state is stored as the script that brings a new shell to it, so the format is Bash itself. Each of
// its commands ends in NUL, so that a store can merge what two runs have changed.

// save returns that script. What the shell had from the start, the caller's environment included, is left out.
func (sh *Shell) save(base []string) []byte {
	out := stream.NewBuffer(sh.meter.Budget)
	defer out.Free()
	initial := sandboxVariables()
	record := func(command string) { out.PutString(command + "\n\x00") }
	if dir := sh.workingDirectory(); dir != Workspace || sh.lookup(nameOldPWD).IsSet() {
		record("cd " + sh.quote(dir))
	}
	if sh.umask != 0o022 {
		record(fmt.Sprintf("umask %03o", uint32(sh.umask)))
	}
	for _, v := range sh.vars.All(0) {
		held := sh.meter.Held()
		text, _ := v.Text()
		if v != initial.Get(v.Name) && !v.Is(vars.Computed) && vars.IsName(v.Name.Text) && !slices.Contains(base, v.Name.Text+"="+text) {
			record(sh.declaration(v))
		}
		sh.meter.ReleaseTo(held)
	}
	for _, name := range sortedKeys(sh, sh.tables.functions) {
		f := sh.tables.functions[name]
		sh.meter.Step(len(f.Text))
		if f.exported || f.readOnly {
			record("function " + f.String() + "\n" + f.declaration())
		} else {
			record("function " + f.String())
		}
	}
	return slices.Clone(out.Bytes())
}

// load runs a stored script, which can reach nothing but the builtins that such a script uses.
func (sh *Shell) load(script string) {
	std, file := sh.std, sh.file
	sh.std, sh.file, sh.run.loading = [3]*description{}, "", true
	sh.guard(func() { sh.runText(sh.latestRecords(script), "", 1) })
	sh.std, sh.file, sh.run.loading = std, file, false
	sh.status, sh.flow, sh.lastWord = 0, flowing, ""
}

// latestRecords joins the commands of a stored script. A merged one can declare a name twice, and the later
// declaration must not inherit the earlier one's elements or attributes.
func (sh *Shell) latestRecords(script string) string {
	sh.meter.Scan(len(script))
	sh.meter.ReserveEach(strings.Count(script, "\x00")+1, 4*wordSize)
	records, latest := strings.Split(script, "\x00"), make(map[string]int)
	for i, record := range records {
		sh.meter.Step(8)
		subject, _, _ := strings.Cut(record, "\n") // a function's first line has only its name
		if flagged, ok := strings.CutPrefix(subject, "declare "); ok {
			_, assignment, _ := strings.Cut(flagged, " ")
			subject, _, _ = strings.Cut(assignment, "=")
		}
		if earlier, ok := latest[subject]; ok {
			records[earlier] = ""
		}
		latest[subject] = i
	}
	return sh.join(records, "")
}

func loadingTarget(name string) target {
	if name != "cd" && name != "umask" && name != "declare" {
		name = "false"
	}
	return target{kind: KindBuiltin, builtin: builtinNamed(name), name: name}
}
