package edit

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/diff"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/vfs"
)

// patchJob applies one file's patch.
type patchJob struct {
	*patcher
	*filePatch
	application
	reversed, skipping bool
	// source is the file that is read, and target the one that is written.
	source, target string
	old            stagedFile
	// savesRejects is set once there is a file to save them next to.
	savesRejects bool
}

// side returns the old side for 0 and the new for 1, the way round that the patch is applied.
func (j *patchJob) side(i int) *patchSide {
	if j.reversed {
		i = 1 - i
	}
	return &j.sides[i]
}

func (j *patchJob) run() error {
	const gitSymlink, gitSubmodule = 0o120000, 0o160000
	const truncation = "patch unexpectedly ends in middle of line\n"
	for _, s := range j.sides {
		if s.mode == gitSymlink || s.mode == gitSubmodule {
			return command.Unsupported("a patch of a symbolic link or a submodule", "")
		}
	}
	j.rejected = stream.NewBuffer(j.c.Budget)
	defer j.rejected.Free()
	if err := j.begin(); err != nil {
		return err
	}
	for i, h := range j.hunks {
		if j.truncated && j.fault == nil && i == len(j.hunks)-1 {
			j.say(truncation)
		}
		j.applyHunk(i+1, h)
	}
	if j.truncated && j.fault != nil {
		j.say(truncation)
	}
	if j.fault != nil {
		return j.fault
	}
	if j.skipping {
		j.c.Status = 1
	} else {
		j.copyUpTo(max(len(j.lines), j.copied))
		j.store()
	}
	j.reportRejects()
	return nil
}

// begin chooses and reads the file, or sets skipping.
func (j *patchJob) begin() (err error) {
	if j.chooseFiles(); j.source != "" {
		if j.old, err = j.stage.read(j.source, j.copies || j.renames); err != nil {
			return fatal("Can't open file %s : %v", j.source, err)
		}
		j.checkExistence()
	}
	j.describe()
	switch {
	case j.source == "" || j.skipping:
		j.skipping = true
		return nil
	case j.binary:
		j.say("File %s: git binary diffs are not supported.\n", command.QuoteIfNeeded(j.target))
		j.skipping = true
		return nil
	}
	if j.savesRejects = true; j.refusesFile() {
		j.skipping = true
		return nil
	}
	if err := j.checkPrerequisite(); err != nil {
		return err
	}
	j.announce()
	j.lines = diff.Lines(&j.c.Meter, j.old.content)
	j.result = budget.Grow(&j.c.Meter, j.result, len(j.old.content)+1024)
	return nil
}

// safe reports whether a name from the patch stays within the working directory.
func (j *patchJob) safe(name string) bool {
	if name == "" || name[0] == '/' || slices.Contains(strings.Split(name, "/"), "..") {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, err := j.c.Files.Lstat(dir); err == nil {
			resolved, err := j.c.Files.RealPath(dir)
			return err == nil && vfs.Within(resolved, j.c.Files.Dir)
		}
	}
	return true
}

func (j *patchJob) chooseFiles() {
	if len(j.c.Args) > 0 {
		j.source, j.target, j.renames, j.copies = j.c.Args[0], j.c.Args[0], false, false
		return
	}
	creates := j.side(0).state != present || j.side(1).state != present
	names := []string{j.side(0).name, j.side(1).name}
	if names[0]+names[1] == "" {
		names = []string{j.index}
	}
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		safe := j.safe(name)
		if !safe && name != "" && (creates || name[0] != '/') {
			j.say("Ignoring potentially dangerous file name %s\n", command.QuoteIfNeeded(name))
		}
		return !safe
	})
	existing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !j.stage.exists(name) })
	switch {
	case j.renames || j.copies:
		if len(names) == 2 && len(existing) > 0 {
			j.source, j.target = existing[0], names[1]
		}
		return
	case len(existing) > 0:
		j.source = slices.MinFunc(existing, compareNames)
	case creates && len(names) > 0:
		j.source = slices.MinFunc(names, compareNames)
	}
	j.target = j.source
}

// compareNames puts the simpler name first.
func compareNames(a, b string) int {
	return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), len(path.Base(a))-len(path.Base(b)), len(a)-len(b))
}

func (j *patchJob) checkExistence() {
	var action, state string
	switch {
	case j.old.exists && !j.old.mode.IsRegular():
		return
	case !j.old.exists && j.side(1).state == missing:
		action, state = "delete", "does not exist"
	case j.old.exists && len(j.old.content) == 0 && j.side(1).state != present && len(j.hunks) > 0:
		action, state = "empty out", "is already empty"
	case len(j.old.content) > 0 && j.side(0).state == missing:
		action, state = "create", "already exists"
	default:
		return
	}
	opening := "The next patch"
	if j.reversed {
		opening += ", when reversed,"
	}
	j.considerReversing(opening + " would " + action + " the file " + command.QuoteIfNeeded(j.source) + ",\nwhich " + state + "!")
}

// describe says what is unusual about the patch, and why it has no file if it has none.
func (j *patchJob) describe() {
	if j.indent > 0 {
		j.remark("(Patch is indented %s.)\n", counted(j.indent, "space"))
	}
	if j.stripsCR {
		j.remark("(Stripping trailing CRs from patch; use --binary to disable.)\n")
	}
	if j.source == "" {
		j.remark("can't find file to patch at input line %d\n", j.start)
		switch {
		case j.format == normalFormat:
		case j.hasStrip:
			j.remark("Perhaps you used the wrong -p or --strip option?\n")
		default:
			j.remark("Perhaps you should have used the -p or --strip option?\n")
		}
	}
	if (j.source == "" || j.verbose) && len(j.preamble) > 0 {
		j.say("The text leading up to this was:\n--------------------------\n")
		for _, line := range j.preamble {
			j.say("|%s", line)
		}
		j.say("--------------------------\n")
	}
	switch {
	case j.source != "":
	case j.force || j.batch:
		j.say("No file to patch.  Skipping patch.\n")
	default:
		j.say("File to patch: \nSkip this patch? [y] \n")
		j.remark("Skipping patch.\n")
	}
}

func (j *patchJob) refusesFile() bool {
	name := command.QuoteIfNeeded(j.source)
	switch {
	case !j.old.exists:
	case !j.old.mode.IsRegular():
		j.say("File %s is not a regular file -- refusing to patch\n", name)
		return true
	case j.old.mode&0o200 != 0 || j.ignoreReadOnly || j.output != "":
	case j.failsReadOnly:
		j.say("File %s is read-only; refusing to patch\n", name)
		return true
	default:
		j.say("File %s is read-only; trying to patch anyway\n", name)
	}
	return false
}

func (j *patchJob) checkPrerequisite() error {
	if j.prerequisite == "" {
		return nil
	}
	for word := range bytes.FieldsSeq(j.old.content) {
		if j.c.Step(len(word)); string(word) == j.prerequisite {
			return nil
		}
	}
	if !j.force {
		return fatal("This file doesn't appear to be the %s version -- aborting.", j.prerequisite)
	}
	j.remark("Warning: this file doesn't appear to be the %s version -- patching anyway.\n", j.prerequisite)
	return nil
}

func (j *patchJob) announce() {
	verb, origin, source := "patching", "", j.source
	if j.dryRun {
		verb = "checking"
	}
	switch j.target = cmp.Or(j.output, j.target); {
	case j.renames && j.source == j.target:
		origin, source = "already renamed", j.side(0).name
	case j.renames:
		origin = "renamed"
	case j.source == j.target:
	case j.copies:
		origin = "copied"
	default:
		origin = "read"
	}
	if origin != "" {
		origin = " (" + origin + " from " + command.QuoteIfNeeded(source) + ")"
	}
	j.remark("%s file %s%s\n", verb, command.QuoteIfNeeded(j.target), origin)
}

// store stages the result, and the backup.
func (j *patchJob) store() {
	if j.output == "-" {
		j.c.Stdout.Put(j.result)
		return
	}
	if j.output != "" {
		j.stage.extend(j.output, j.result)
		return
	}
	if j.backup || j.inexact && !j.noMismatchBackup && j.old.exists {
		j.stage.backUp(j.source, j.backupName(j.source), j.old)
	}
	file := stagedFile{content: j.result, exists: true, mode: j.old.mode, arrived: j.source != j.target}
	if !j.old.exists {
		file.mode = 0o666 &^ j.c.Files.Umask
	}
	if after := j.side(1); after.mode != 0 && after.mode != j.side(0).mode {
		file.mode = after.permissions()
	}
	deletes := j.side(1).state == missing
	switch {
	case len(j.result) == 0 && (deletes || j.removeEmpty):
		file = stagedFile{}
	case deletes:
		j.remark("Not deleting file %s as content differs from patch\n", command.QuoteIfNeeded(j.target))
		j.c.Status = 1
	}
	if j.failures == 0 || j.failures < len(j.hunks) || j.source != j.target {
		j.stage.put(j.target, file)
	}
	if j.renames && j.source != j.target {
		j.stage.vacate(j.source)
	}
}

func (j *patchJob) reportRejects() {
	if j.failures == 0 {
		return
	}
	outcome := "FAILED"
	if j.c.Status = 1; j.skipping {
		outcome = "ignored"
	}
	j.say("%d out of %s %s", j.failures, counted(len(j.hunks), "hunk"), outcome)
	if j.savesRejects && !j.dryRun && j.rejects != "-" {
		name := cmp.Or(j.rejects, j.target+".rej")
		j.say(" -- saving rejects to file %s", command.QuoteIfNeeded(name))
		j.stage.extend(name, j.rejected.Bytes())
	}
	j.say("\n")
}
