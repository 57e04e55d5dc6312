package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// TestHelperProcess is the CLI, for the tests that run it as a process.
func TestHelperProcess(t *testing.T) {
	if arguments, ok := os.LookupEnv("WHELK_TEST_ARGUMENTS"); ok {
		os.Exit(execute(strings.FieldsFunc(arguments, func(r rune) bool { return r == '\x1f' })))
	}
	t.Skip("this is run by the other tests")
}

func cliProcess(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := exec.CommandContext(t.Context(), self, "-test.run=^TestHelperProcess$")
	c.Dir, c.Env = dir, append(os.Environ(), "WHELK_TEST_ARGUMENTS="+strings.Join(args, "\x1f"))
	return c
}

func TestRunModes(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "s.sh"), []byte("echo $0 $1; cat\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	const note = "whelk: note: changes to files in . were made in memory only; use --write to keep them, or --db to review them later\n"
	for _, c := range []struct {
		args        []string
		stdin, want string
		status      int
	}{
		{args: []string{"-c", "echo $0 $1; echo e >&2; cat; exit 3", "name", "-x"}, stdin: "in\n", want: "name -x\ne\nin\n", status: 3},
		{args: []string{"s.sh", "--json"}, stdin: "in\n", want: "s.sh --json\nin\n"},
		{args: []string{"-c", "echo $0", "export"}, want: "export\n"},
		{stdin: "echo from stdin", want: "from stdin\n"},
		{args: []string{"--dir", ".", "-c", "rm s.sh; ls"}, want: note},
		{args: []string{"--dir", ".", "--write", "--dry-run", "-c", "touch dry"}, want: "whelk: notice: changes to these files were discarded: /workspace/dry\n"},
		{args: []string{"--dir", ".", "--write", "-c", "touch made"}},
		{args: []string{"--mount", "/m=.", "--env", "A=b=c", "--no-clock", "-c", "ls /m; echo $A$WHELK_TEST_ARGUMENTS; date 2>/dev/null"},
			want: "made\ns.sh\nb=c\nwhelk: notice: bash: line 1: date: command not found\n", status: 127},
		{args: []string{"--limit", "timeout=10ms", "-c", "sleep 60"}, want: "whelk: limit exceeded: timeout=10ms\n", status: 124},
		{args: []string{"--json", "-c", "echo '<'"}, want: `{"stdout":"<\n","stderr":"","exitCode":0,"truncated":false,"usage":{"steps":`},
		{args: []string{"check", "-c", "ls; $x"}, want: `{"commands":["ls"],"capabilities":[],"functions":[],"unknown":[],"dynamic":["$x"]}`},
		{args: []string{"--limit", "memory=lots", "-c", ":"}, want: `whelk: invalid argument "memory=lots"`, status: 2},
		{args: []string{"--write", "-c", ":"}, want: "whelk: --write needs --dir\n", status: 2},
		{args: []string{"missing.sh"}, want: "whelk: open missing.sh: ", status: 127},
	} {
		process := cliProcess(t, dir, c.args...)
		process.Stdin = strings.NewReader(c.stdin)
		got, _ := process.CombinedOutput()
		if partial := c.want != "" && !strings.HasSuffix(c.want, "\n"); process.ProcessState.ExitCode() != c.status ||
			string(got) != c.want && (!partial || !bytes.HasPrefix(got, []byte(c.want))) {
			t.Errorf("%q: status %d and\n%s", c.args, process.ProcessState.ExitCode(), got)
		}
	}
}

func TestInterruptEndsTheRunAndLeavesOldContent(t *testing.T) {
	dir := t.TempDir()
	process := cliProcess(t, dir, "--dir", ".", "--write", "-c", "echo old > f; { seq 100000; echo ready >&3; sleep 60; } 3>&1 > f")
	out, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(out).ReadString('\n')
	}
	if err != nil || process.Process.Signal(os.Interrupt) != nil {
		t.Fatal(err)
	}
	_ = process.Wait()
	entries, _ := os.ReadDir(dir)
	if content, _ := os.ReadFile(filepath.Join(dir, "f")); process.ProcessState.ExitCode() != 130 || string(content) != "old\n" || len(entries) != 1 {
		t.Errorf("status %d, %d entries, and f holds %.20q", process.ProcessState.ExitCode(), len(entries), content)
	}
}

func TestSpansReachACollector(t *testing.T) {
	received := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var data tracepb.TracesData
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &data); err != nil {
			t.Error(err)
			return
		}
		spans := data.ResourceSpans[0].ScopeSpans[0].Spans
		command, script := spans[0], spans[1]
		received <- fmt.Sprintln(r.URL.Path, r.Header.Get("X-Key"), data.ResourceSpans[0].Resource.Attributes[0].Value.GetStringValue(),
			command.Name, command.Attributes[0].Value.GetStringValue(), command.Attributes[2].Value.GetIntValue(), command.Events[1].Name, command.Status.Code,
			script.Name, bytes.Equal(command.ParentSpanId, script.SpanId), command.EndTimeUnixNano >= command.StartTimeUnixNano)
	}))
	defer collector.Close()
	process := cliProcess(t, t.TempDir(), "-c", "false a b")
	process.Env = append(process.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b")
	out, _ := process.CombinedOutput()
	close(received)
	if got, want := <-received, "/v1/traces a b whelk shell.command false 2 shell.command.completed STATUS_CODE_ERROR shell.script true true\n"; got != want {
		t.Errorf("got %q\n%s", got, out)
	}
}
