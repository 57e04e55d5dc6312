//go:build unix

package sqlfs_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/internal/pgtest"
)

// replica is a process of whelk mcp, which may be killed and started again.
type replica struct {
	process *exec.Cmd
	url     atomic.Value
}

func (r *replica) start(t *testing.T, whelk cli, db string, tokens []string) {
	t.Helper()
	process := exec.Command(string(whelk), "mcp", "--db", db, "--listen", "127.0.0.1:0", "--max-runs", "200")
	process.Env = append(os.Environ(), "WHELK_TOKEN="+strings.Join(tokens, ","), "XDG_STATE_HOME="+t.TempDir())
	stderr, err := process.StderrPipe()
	must(t, err)
	must(t, process.Start())
	r.process = process
	t.Cleanup(r.kill)
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	url, ok := strings.CutPrefix(strings.TrimSpace(line), "whelk: listening on ")
	if !ok {
		t.Fatalf("the replica said %q", line)
	}
	r.url.Store(url)
	go io.Copy(io.Discard, stderr) //nolint:errcheck // it ends with the process
}

func (r *replica) kill() {
	_ = r.process.Process.Kill()
	_ = r.process.Wait()
}

// call returns a script's output, and whether the replica acknowledged its success.
func (r *replica) call(web *http.Client, token, script string) (stdout string, acknowledged bool) {
	quoted, _ := json.Marshal(script)
	request, _ := http.NewRequest(http.MethodPost, r.url.Load().(string), bytes.NewReader(fmt.Appendf(nil,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shell","arguments":{"command":%s}}}`, quoted)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-06-18"},
	}
	response, err := web.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	var reply struct {
		Result struct {
			IsError           bool
			StructuredContent *struct {
				Stdout   string
				ExitCode int
			}
		}
	}
	_ = json.Unmarshal(body[max(bytes.IndexByte(body, '{'), 0):], &reply)
	if result := reply.Result.StructuredContent; result != nil && !reply.Result.IsError {
		return result.Stdout, result.ExitCode == 0
	}
	return "", false
}

// replicas has 100 clients alternate between two replicas, while one is killed and the database crashes. Each has its
// own workspace, but for ten that share one.
func (c cli) replicas(t *testing.T) {
	const clients, sharers = 100, 10
	server, web := pgtest.Start(t), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer web.CloseIdleConnections()
	tokens, entries := make([]string, clients), make([]string, clients)
	for i := range tokens {
		tokens[i] = fmt.Sprintf("a-long-enough-token-for-client-%d", i)
		if entries[i] = tokens[i]; i < sharers {
			entries[i] = "shared:" + tokens[i]
		}
	}
	var pair [2]replica
	pair[0].start(t, c, server.URL(), entries)
	pair[1].start(t, c, server.URL(), entries)

	var group sync.WaitGroup
	var total, failed atomic.Int64
	written := make([][]string, clients)
	ctx, stop := context.WithCancel(t.Context())
	defer group.Wait()
	defer stop()
	for i := range clients {
		group.Go(func() {
			for n, last := 1, 0; ctx.Err() == nil; n++ {
				line := fmt.Sprintf("%d-%d", i, n)
				seen, acknowledged := pair[(i+n)%2].call(web, tokens[i], fmt.Sprintf("printf %%d $n; n=%d; cd; echo %s >> log", n, line))
				if !acknowledged {
					failed.Add(1)
					time.Sleep(50 * time.Millisecond)
					continue
				}
				if before, _ := strconv.Atoi(seen); i >= sharers && (before < last || before >= n) {
					t.Errorf("client %d set n=%d, and then saw %s", i, last, seen)
				}
				last, written[i] = n, append(written[i], line)
				total.Add(1)
			}
		})
	}
	progress := func() {
		t.Helper()
		for goal, begun := total.Load()+5*clients, time.Now(); total.Load() < goal; time.Sleep(10 * time.Millisecond) {
			if time.Since(begun) > time.Minute {
				t.Fatal("the clients make no progress")
			}
		}
	}
	progress()
	if failed.Load() > 0 {
		t.Errorf("%d calls failed while all was well", failed.Load())
	}
	pair[0].kill()
	progress()
	pair[0].start(t, c, server.URL(), entries)
	progress()
	server.Crash()
	must(t, server.Resume())
	progress()
	stop()
	group.Wait()

	t.Logf("%d writes were acknowledged, and %d calls failed", total.Load(), failed.Load())
	for i := range clients {
		log, _ := pair[i%2].call(web, tokens[i], "sort log | uniq -u")
		stored := strings.Fields(log)
		if len(written[i]) == 0 || slices.ContainsFunc(written[i], func(line string) bool { return !slices.Contains(stored, line) }) ||
			i >= sharers && slices.ContainsFunc(stored, func(line string) bool { return !strings.HasPrefix(line, strconv.Itoa(i)+"-") }) {
			t.Errorf("client %d wrote %v, and has %v", i, written[i], stored)
		}
	}
}
