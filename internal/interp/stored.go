package interp

import (
	"fmt"
	"slices"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/vars"
)

// A shell's state is stored as the script that brings a new shell to it, so the format is Bash itself.

// save returns that script. What the shell had from the start, the caller's environment included, is left out.
func (sh *Shell) save(base []string) []byte {
	out := stream.NewBuffer(sh.meter.Budget)
	defer out.Free()
	initial := sandboxVariables()
	if dir := sh.workingDirectory(); dir != Workspace {
		out.PutLine("cd " + sh.quote(dir))
	}
	if sh.umask != 0o022 {
		out.PutLine(fmt.Sprintf("umask %03o", uint32(sh.umask)))
	}
	for _, v := range sh.vars.All(0) {
		held := sh.meter.Held()
		text, _ := v.Text()
		if v != initial.Get(v.Name) && !v.Is(vars.Computed) && vars.IsName(v.Name.Text) && !slices.Contains(base, v.Name.Text+"="+text) {
			out.PutLine(sh.declaration(v))
		}
		sh.meter.ReleaseTo(held)
	}
	for _, name := range sortedKeys(sh, sh.tables.functions) {
		f := sh.tables.functions[name]
		sh.meter.Step(len(f.Text))
		if out.PutLine("function " + f.String()); f.exported || f.readOnly {
			out.PutLine(f.declaration())
		}
	}
	return slices.Clone(out.Bytes())
}

// load runs a stored script, which can reach nothing but the builtins that such a script uses.
func (sh *Shell) load(script string) {
	std, file := sh.std, sh.file
	sh.std, sh.file, sh.run.loading = [3]*description{}, "", true
	sh.guard(func() { sh.runText(script, "", 1) })
	sh.std, sh.file, sh.run.loading = std, file, false
	sh.status, sh.flow, sh.lastWord = 0, flowing, ""
}

func loadingTarget(name string) target {
	if name != "cd" && name != "umask" && name != "declare" {
		name = "false"
	}
	return target{kind: KindBuiltin, builtin: builtinNamed(name), name: name}
}
