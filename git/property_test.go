package git_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
	"github.com/whelk-sh/whelk/vfs/hostfs"
)

var seeds = flag.Int("seeds", 10, "how many random sequences to compare with real git")

const identity = `export GIT_AUTHOR_NAME=A GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=C GIT_COMMITTER_EMAIL=c@example.com GIT_EDITOR=true
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
`

// inBash runs a script with the real tools.
func inBash(t *testing.T, dir, script string) string {
	t.Helper()
	bash := exec.CommandContext(t.Context(), "bash", "-c", identity+script)
	bash.Dir, bash.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "LANG=C.UTF-8"}
	out, err := bash.Output()
	if err != nil {
		t.Fatalf("in Bash: %v\n%s", err, out)
	}
	return string(out)
}

// onHost returns a shell that writes through to a directory.
func onHost(t *testing.T, dir string, config git.Config) *whelk.Shell {
	t.Helper()
	store, err := hostfs.Open(dir, hostfs.Options{Write: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	shell, err := whelk.New(whelk.Config{FS: store, Clock: time.Now, Commands: []*command.Command{git.Command(config)}})
	if err != nil {
		t.Fatal(err)
	}
	return shell
}

func randomStep(r *rand.Rand, n int) string {
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	file, other, branch := one("a", "b", "d/c", "d/e", "f"), one("a", "b", "d/c", "g", "h"), one("main", "x", "y")
	edit := fmt.Sprintf("[ -f %s ] && sed -i '%d%s' %[1]s", file, 1+r.IntN(12), one("d", "a }", "i x"+fmt.Sprint(n), "s/$/+/"))
	commit := fmt.Sprintf("git commit -am c%d", n)
	return one(
		edit, edit+"; "+commit, edit+"; "+commit, edit+"; "+commit, "git add -A; "+commit, "git add -A; "+commit,
		fmt.Sprintf("mkdir -p d; seq %d %d > %s", n*20, n*20+12, file),
		one("git add "+file, "git rm "+file, "git mv "+file+" "+other, "git mv "+file+" "+other+" && "+commit, "chmod +x "+file, "git commit --amend --no-edit"),
		"git checkout "+branch, "git switch "+branch, "git checkout "+branch,
		"git merge "+one("", "--no-ff ", "--squash ", "-X theirs ")+branch, "git merge "+branch, "git rebase "+branch,
		one("git cherry-pick "+branch, "git revert --no-edit HEAD~1"),
		"git add -A; git rebase --continue || git cherry-pick --continue || git merge --continue",
		"git merge --abort || git rebase --"+one("abort", "skip")+" || git cherry-pick --abort",
		one("git stash", "git stash -u", "git stash pop", "git stash pop"),
		one("git reset --hard", "git reset", "git reset --soft HEAD~", "git restore "+file, "git restore --staged "+file, "git checkout "+branch+" -- "+file, "git clean -fd"),
		one("git status", "git status --porcelain=v2", "git diff HEAD", "git diff --stat "+branch, "git log --graph --oneline --all", "git log --oneline -- "+file, "git blame -s HEAD -- "+file),
	)
}

// Random sequences give the output, statuses, ids and files of real git, in a repository that git finds sound.
func TestRandomSequences(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			script := "git init -qb main; mkdir d; seq 12 > a; seq 21 32 > b; seq 41 52 > d/c; git add .; git commit -qm root; git branch x; git branch y\n"
			for n := range 60 {
				step := randomStep(r, n+3)
				script += fmt.Sprintf("GIT_COMMITTER_DATE='%d +0000'; echo %q; { %s; } 2>/dev/null; echo $?; git status -s\n", 1700000000+n/2, "$ "+strings.ReplaceAll(step, "$", ""), step)
			}
			const state = "git for-each-ref; git rev-parse HEAD; git ls-files -s; git status -s; find . -name .git -prune -o -type f -print | sort | xargs -r sha1sum\n"
			want, dir := inBash(t, t.TempDir(), script+state), t.TempDir()
			result, err := onHost(t, dir, git.Config{}).Run(t.Context(), identity+script+state)
			if err != nil {
				t.Fatal(err)
			}
			if got := result.Stdout; got != want {
				at := 0
				for at < min(len(got), len(want)) && got[at] == want[at] {
					at++
				}
				at = max(strings.LastIndex(want[:at], "\n$ "), 0)
				t.Fatalf("%q\nafter:%s\nwhelk:%.400s\ngit:%.400s", result.Notices, want[max(at-120, 0):at], got[at:], want[at:])
			}
			if seen := inBash(t, dir, "git fsck --strict --no-dangling 2>&1 && GIT_TEST_CHECK_CACHE_TREE=1 git update-index --force-write-index && "+state); !strings.HasSuffix(want, seen) {
				t.Errorf("real git sees:\n%s", seen)
			}
		})
	}
}
