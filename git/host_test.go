package git_test

import (
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/hostfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/vfs/overlay"
)

const diverged = `git init -qb main; for i in 1 2 3; do seq $((i * 900)) > n; echo $i > f$i; git add .; git commit -qm c$i; done
git switch -qc side; sed -i 5s/5/five/ n; git commit -qam five; git switch -q main; sed -i 5s/5/V/ n; git commit -qam V
git gc -q; git update-index --index-version 4`

func TestConflictOutlivesItsShell(t *testing.T) {
	dir := t.TempDir()
	inBash(t, dir, diverged)
	expect(t, onHost(t, dir, git.Config{}), "git rebase main side; git status -s", "UU n")
	expect(t, onHost(t, dir, git.Config{}), "git checkout --theirs n; git add n; git rebase --continue; git log --format=%s -3", "five\nV\nc3\n")
	if got := inBash(t, dir, "git fsck --strict --no-dangling; git status -sb; sed -n 5p n"); got != "## side\nfive\n" {
		t.Errorf("real git sees %q", got)
	}
}

// Wherever a limit stops a run, real git finds the repository sound.
func TestStoppedRunsLeaveASoundRepository(t *testing.T) {
	stops, original := 0, t.TempDir()
	inBash(t, original, diverged)
	for steps := int64(4000); ; steps += steps / 6 {
		dir := t.TempDir()
		inBash(t, dir, "cp -a "+original+"/. .")
		result, err := onHost(t, dir, git.Config{}).Run(t.Context(), identity+"seq 9 > new; git stash -u; git rebase -X theirs main side; git stash pop; git add .; git commit -m x",
			whelk.WithLimits(whelk.Limits{Steps: steps}))
		if err != nil {
			t.Fatal(err)
		}
		inBash(t, dir, "git fsck --strict && git status")
		if !strings.Contains(result.Text(), "limit exceeded") {
			break
		}
		stops++
	}
	if stops < 10 {
		t.Errorf("only %d runs were stopped", stops)
	}
}

func TestProtectedPathsAreRefusedBeforeAnyChange(t *testing.T) {
	original := t.TempDir()
	inBash(t, original, `git init -qb main; mkdir z; echo 1 | tee a z/.envrc; git add .; git commit -qm one
git switch -qc side; echo 2 | tee a z/.envrc; git commit -qam two; git switch -qc link main; echo 2 > a; ln -s /etc z/out; git add .; git commit -qm link
git switch -qc gone main; echo 2 > a; git rm -qr z; git commit -qam gone; git switch -q main; echo b > b; git add b; git commit -qm b
echo 3 > a; mkdir z/.claude; echo {} > z/.claude/settings.json; git stash -qu`)
	const look = "git status -sb; git stash list; git rev-parse HEAD; git ls-files -s; grep -r . --exclude-dir=.git . | sort; ls .git/*MERGE* || true"
	for script, before := range map[string]string{
		"git checkout side": "", "git switch link": "", "git checkout gone": "", "git merge side": "", "git reset --hard side": "",
		"git cherry-pick side": "", "git restore -s side .": "", "git diff main side | git apply": "", "git rm -r .": "", "git stash pop": "",
		"git stash": "echo 4 | tee a z/.envrc", "git stash -u": "echo 4 | tee a new z/.mcp.json",
	} {
		dir := t.TempDir()
		inBash(t, dir, "cp -a "+original+"/. .; "+before)
		want := inBash(t, dir, look)
		expect(t, onHost(t, dir, git.Config{}), script+" 2>/dev/null", "--allow-write")
		if got := inBash(t, dir, look); got != want {
			t.Errorf("%s left\n%s\nin place of\n%s", script, got, want)
		}
	}
}

func TestChangeOfTheSameSizeAndTimeIsNoticed(t *testing.T) {
	const commit = "git init -q; for f in a b c d; do echo $f > $f; done; touch -d 2020-01-01 *; git add .; git commit -qm x; "
	dir := t.TempDir()
	inBash(t, dir, commit)
	store, err := hostfs.Open(dir, hostfs.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for prepare, files := range map[string]vfs.FS{commit: memfs.New(), "": overlay.New(store, memfs.New(), "/")} {
		shell, err := whelk.New(whelk.Config{FS: files, Clock: time.Now, Commands: []*command.Command{git.Command(git.Config{})}})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, shell, prepare+"cp -p a b; mv c d; git status -s", " M b\n D c\n M d\n")
	}
	expect(t, onHost(t, dir, git.Config{}), "mv c d; git status -s", " D c\n M d\n")
}

func TestNoDateIsMadeUp(t *testing.T) {
	shell, err := whelk.New(whelk.Config{Commands: []*command.Command{git.Command(git.Config{})}})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, shell, "git init -q; unset GIT_COMMITTER_DATE; git commit --allow-empty -m x", "without a clock")
}

// No content of a repository's files, and no patch, makes git fail in any way but its own.
func FuzzFormats(f *testing.F) {
	f.Add("[a \"b\"]\n\tc = \"d\" \\\n e\n")
	f.Add("DIRC\x00\x00\x00\x04\x00\x00\x00\x01" + strings.Repeat("\x00", 63) + "a\x00" + strings.Repeat("\x00", 20))
	f.Add("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n\\ No newline\n")
	f.Add("HEAD~1^{tree}:%<(3,trunc)%s%(refname)")
	f.Fuzz(func(t *testing.T, data string) {
		shell, err := whelk.New(whelk.Config{Commands: []*command.Command{git.Command(git.Config{})}})
		if err != nil {
			t.Fatal(err)
		}
		result, err := shell.Run(t.Context(), identity+`cat > /tmp/x; x=$(</tmp/x); git init -q; echo a > f; git add f; git commit -qm f
git apply /tmp/x; git config -f /tmp/x -l; git rev-parse --verify "$x"; git log --format="$x"; git for-each-ref --format="$x"; git ls-files -- "$x"
for file in .gitattributes .git/{packed-refs,logs/HEAD,index}; do cp /tmp/x $file; git status; git reflog; done`, whelk.WithStdin(strings.NewReader(data)))
		if err != nil || strings.Contains(result.Text(), "runtime error") {
			t.Fatal(err, result.Text())
		}
	})
}
