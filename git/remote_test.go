package git_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/whelk-sh/whelk"
	web "github.com/whelk-sh/whelk/capability/http"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
)

const token = "Bearer s3cret"

// serve runs git http-backend on loopback, for dir/up.git, which holds deltas, a tag and two branches.
func serve(t *testing.T) (dir, url string) {
	t.Helper()
	dir = t.TempDir()
	inBash(t, dir, `git init -qb main seed; cd seed; for i in 1 2 3 4 5; do seq $((i * 3000)) > n; git add .; git commit -qm c$i; done
git tag -am one v1 HEAD~3; git branch old HEAD~1; git gc -q; git clone -q --bare . ../up.git; git -C ../up.git config http.receivepack true`)
	path, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: path, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return dir, server.URL + "/up.git"
}

func allow(t *testing.T, prefix, authorization string) http.RoundTripper {
	t.Helper()
	transport, err := git.Allow(web.Config{Rules: []web.Rule{{Prefix: prefix, Headers: map[string]string{"Authorization": authorization}}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = transport.Close() })
	return transport
}

func expect(t *testing.T, shell *whelk.Shell, script, want string, options ...whelk.RunOption) {
	t.Helper()
	result, err := shell.Run(t.Context(), identity+script, options...)
	if err != nil {
		t.Fatal(err)
	}
	if text := result.Text(); !strings.Contains(text, want) || strings.Contains(text, "s3cret") {
		t.Fatalf("%s\nwant %q in:\n%s", script, want, text)
	}
}

func TestCloneFetchAndPush(t *testing.T) {
	served, url := serve(t)
	dir, transport := t.TempDir(), allow(t, url, token)
	shell := onHost(t, dir, git.Config{Fetch: transport, Push: transport})
	const look = "git log --oneline --all --decorate --stat; git status -sb"
	for _, options := range []string{"", "--depth 2", "-b old", "--depth 1 -b v1"} {
		want := inBash(t, t.TempDir(), fmt.Sprintf("git -c http.extraHeader='Authorization: %s' clone -q %s %s .; %s", token, options, url, look))
		expect(t, shell, fmt.Sprintf("cd /workspace; rm -rf c; git clone -q %s %s c; cd c; %s", options, url, look), want)
		inBash(t, dir+"/c", "git fsck --strict && ! grep -r s3cret .git")
	}
	expect(t, shell, "cd ..; rm -r c; git clone -q --depth 1 "+url+" c; cd c; git fetch -q --unshallow; git rev-list --count HEAD", "5\n")
	inBash(t, served+"/seed", "echo theirs > t; git add t; git commit -qm theirs; git push -q ../up.git main")
	expect(t, shell, "seq 2000 > mine; git add .; git commit -qm mine; git push", "(fetch first)")
	expect(t, shell, "git push --force-with-lease", "(stale info)")
	expect(t, shell, "git pull --rebase && git push && git log --format=%s -3", "mine\ntheirs\nc5\n")
	expect(t, shell, "git commit -q --amend -m better; git push --force-with-lease", "(forced update)")
	expect(t, shell, "git push -u origin HEAD:topic :old; git ls-remote -h origin | cut -f2", "refs/heads/main\nrefs/heads/topic\n")
	if got := inBash(t, served+"/up.git", "git fsck --strict --no-dangling; git log -1 --format=%s; git show main:mine | wc -l"); got != "better\n2000\n" {
		t.Errorf("the server has %q", got)
	}
	inBash(t, dir+"/c", "git fsck --strict")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestPushesAreCalls(t *testing.T) {
	served, url := serve(t)
	inBash(t, served+"/up.git", "git config receive.denyDeletes true")
	tip, transport := strings.TrimSpace(inBash(t, served+"/up.git", "git rev-parse main")), allow(t, url, token)
	var interrupt context.CancelFunc
	cutShort := roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodGet {
			return transport.RoundTrip(r)
		}
		interrupt()
		<-r.Context().Done()
		return nil, r.Context().Err()
	})
	for _, c := range []struct {
		script       string
		push         http.RoundTripper
		option       whelk.RunOption
		want, notice string
	}{
		{"git push origin main:a; false", transport, whelk.Atomic(), "succeeded", `git push {"url":"` + url + `","refs":{"refs/heads/a":"` + tip + `"}} (succeeded)`},
		{"git push origin main:b; while :; do :; done", transport, whelk.WithLimits(whelk.Limits{Loops: 9}), "succeeded", `"refs/heads/b"`},
		{"git push origin :old", transport, whelk.Atomic(), "failed", "(failed)"},
		{"git push origin main:c", cutShort, whelk.Atomic(), "unknown", "(unknown)"},
		{"git push origin main:c", transport, whelk.DryRun(), "denied", ""},
		{"git push origin main:c", nil, whelk.Atomic(), "denied", ""},
		{"git push; git push --dry-run origin main:c; git fetch; false", transport, whelk.Atomic(), "", ""},
	} {
		audited := make(chan whelk.Call, 9)
		shell, err := whelk.New(whelk.Config{
			Commands: []*command.Command{git.Command(git.Config{Fetch: transport, Push: c.push})},
			Audit:    func(_ context.Context, call whelk.Call) error { audited <- call; return nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		var ctx context.Context
		ctx, interrupt = context.WithCancel(t.Context())
		result, _ := shell.Run(ctx, "git clone -q "+url+" .; "+c.script, c.option)
		interrupt()
		got := ""
		for _, call := range result.Calls {
			if got += string(call.Outcome); (<-audited).Outcome != call.Outcome {
				t.Errorf("%s: another outcome was audited", c.script)
			}
		}
		_, made, _ := strings.Cut(strings.Join(result.Notices, "\n"), "are not undone: ")
		if got != c.want || !strings.Contains(made, c.notice) || (made == "") != (c.notice == "") {
			t.Errorf("%s: the calls are %q, and\n%s", c.script, got, result.Text())
		}
	}
}

func TestRemotesNeedPermission(t *testing.T) {
	served, url := serve(t)
	shellWith := func(config git.Config) *whelk.Shell {
		shell, err := whelk.New(whelk.Config{Clock: time.Now, Commands: []*command.Command{git.Command(config)}})
		if err != nil {
			t.Fatal(err)
		}
		return shell
	}
	clone, transport := "git clone -q "+url+" . 2>/dev/null; ", allow(t, url, token)
	expect(t, shellWith(git.Config{}), clone, "denied")
	expect(t, shellWith(git.Config{Fetch: allow(t, url+"/other", token)}), clone, "not among the allowed URLs")
	expect(t, shellWith(git.Config{Fetch: allow(t, url, token+"x")}), "git ls-remote "+url, "Authentication failed")
	expect(t, shellWith(git.Config{Fetch: transport}), "git clone "+strings.Replace(url, "//", "//me:s3cret@", 1), "with credentials")
	expect(t, shellWith(git.Config{Fetch: transport}), clone+"git push origin main:new 2>/dev/null", "may not use git-receive-pack")
	expect(t, shellWith(git.Config{Fetch: transport, Push: transport}), clone+"git push origin main:new", "a dry run does not push", whelk.DryRun())
	if got := inBash(t, served+"/up.git", "git branch --list new"); got != "" {
		t.Errorf("the server has %q", got)
	}
}
