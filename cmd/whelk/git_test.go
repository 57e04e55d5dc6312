package main

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestGitFlags(t *testing.T) {
	served := t.TempDir()
	realGit := func(script string) string {
		bash := exec.CommandContext(t.Context(), "bash", "-ec", script)
		bash.Dir, bash.Env = served, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + served, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := bash.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	realGit("for r in team/app team/lib team2/app; do git init -q --bare -b main $r.git; git -C $r.git config http.receivepack true; done")
	path, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: path, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + served, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, given := r.BasicAuth()
		switch {
		case given && (!strings.HasPrefix(r.URL.Path, "/team/") || !strings.Contains(r.URL.Path, ".git/")):
			t.Errorf("credentials were sent to %s", r.URL)
		case user != "me" || password != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	const commit = "git init -qb main; git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m first; "
	const signedIn = "--allow-url URL/team --git-credentials URL/team=FORGE"
	for _, c := range []struct {
		flags, script, want string
		status              int
	}{
		{signedIn, commit + "git push URL/team/app.git main", "may not use git-receive-pack", 128},
		{signedIn + " --allow-push URL/team/app.git", commit + "git push URL/team/lib.git main", "not among the allowed URLs", 128},
		{"--allow-push URL/team/app.git", commit + "git push URL/team/app.git main", "Authentication failed", 128},
		{signedIn + " --allow-push URL/team/app.git --json", commit + "git push URL/team/app.git main; env; cat .git/config", `"capability":"git push"`, 0},
		{signedIn, "git clone -q URL/team/app.git .; git log --format=%s", "first\n", 0},
		{"--allow-push URL/team/app.git --git-credentials URL/team/=FORGE", "git ls-remote URL/team/app.git", "refs/heads/main", 0},
		{signedIn + " --allow-url URL/team2", "git ls-remote URL/team2/app.git", "Authentication failed", 128},
		{signedIn, "curl -s -w '%{http_code}' URL/team/app.git/HEAD", "401", 0},
		{"--git-credentials URL/team=FORGE", ":", "no --allow-url or --allow-push lies within", 2},
		{"--allow-url URL/team --git-credentials URL/team=UNSET_FORGE", ":", "with USER:TOKEN in that variable", 2},
	} {
		args := append(strings.Fields(c.flags), "-c", c.script)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "URL", server.URL)
		}
		process := cliProcess(t, t.TempDir(), args...)
		process.Env = append(process.Env, "FORGE=me:s3cret")
		out, _ := process.CombinedOutput()
		if got := string(out); process.ProcessState.ExitCode() != c.status || !strings.Contains(got, c.want) || strings.Contains(got, "s3cret") {
			t.Errorf("%q: status %d and\n%s", args, process.ProcessState.ExitCode(), got)
		}
	}
	if got := realGit("git -C team/app.git log --format=%s; git -C team/lib.git for-each-ref"); got != "first\n" {
		t.Errorf("the server has %q", got)
	}
}
