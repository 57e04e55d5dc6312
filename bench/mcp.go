package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpServer times whelk mcp as a process, and counts what a task costs a model with and without it.
func mcpServer(only *regexp.Regexp) {
	cli := buildCLI()
	if only.MatchString("stdio") {
		session := dial(exec.Command(cli, "mcp"))
		fmt.Printf("One call over stdio: %s ms\n", milliseconds(measure(func(int) {
			if got := callTool(session, "shell", map[string]string{"command": mcpScript}); got != "HELLO\n" {
				log.Fatal(got)
			}
		})))
		check(session.Close())
	}
	if only.MatchString("http") {
		overHTTP(cli)
	}
	if only.MatchString("task") {
		fiveSteps(cli)
	}
}

const mcpScript = "echo hello > f; cat f | tr a-z A-Z"

func dial(process *exec.Cmd) *mcp.ClientSession {
	return must(mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(context.Background(), &mcp.CommandTransport{Command: process}, nil))
}

func callTool[Arguments any](session *mcp.ClientSession, name string, arguments Arguments) string {
	result := must(session.CallTool(context.Background(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		log.Fatal(text)
	}
	return text
}

func overHTTP(cli string) {
	tokens := make([]string, 200)
	for i := range tokens {
		tokens[i] = fmt.Sprint("token", i)
	}
	process := exec.Command(cli, "mcp", "--listen", "127.0.0.1:0")
	process.Env = append(os.Environ(), "WHELK_TOKEN="+strings.Join(tokens, ","))
	stderr := bufio.NewReader(must(process.StderrPipe()))
	check(process.Start())
	url := strings.TrimSpace(strings.TrimPrefix(must(stderr.ReadString('\n')), "whelk: listening on "))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: len(tokens)}}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shell","arguments":{"command":%q}}}`, mcpScript)
	call := func(token string) {
		request := must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
			"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"}, "Mcp-Session-Id": {token}}
		response, err := client.Do(request)
		check(err)
		defer response.Body.Close()
		if got := must(io.ReadAll(response.Body)); !bytes.Contains(got, []byte(`"stdout":"HELLO\n"`)) {
			log.Fatalf("%s", got)
		}
	}
	fmt.Printf("One call over HTTP: %s ms\n\n", milliseconds(measure(func(int) { call(tokens[0]) })))
	fmt.Printf("| %d clients, round | Calls a second | p99, ms | Resident |\n|---|--:|--:|--:|\n", len(tokens))
	for round := range 4 {
		times, begun := make([][]float64, len(tokens)), time.Now()
		var group sync.WaitGroup
		for i, token := range tokens {
			group.Go(func() {
				for time.Since(begun) < 4**duration {
					started := time.Now()
					call(token)
					times[i] = append(times[i], time.Since(started).Seconds()*1000)
				}
			})
		}
		group.Wait()
		elapsed, all := time.Since(begun), slices.Sorted(slices.Values(slices.Concat(times...)))
		resident := must(exec.Command("ps", "-o", "rss=", "-p", fmt.Sprint(process.Process.Pid)).Output())
		fmt.Printf("| %d | %.0f | %s | %s KiB |\n", round+1, float64(len(all))/elapsed.Seconds(), milliseconds(all[len(all)*99/100]), bytes.TrimSpace(resident))
	}
	check(process.Process.Signal(os.Interrupt))
	check(process.Wait())
}

// fiveSteps finds the newest report, stores its failed services in a knowledge graph, finds them again and saves a summary.
func fiveSteps(cli string) {
	bin := must(filepath.Abs("../server/testdata/clients/node_modules/.bin"))
	if _, err := os.Stat(bin); err != nil {
		log.Fatal("the reference servers are missing: run .ci/mcp-clients first")
	}
	dir := must(os.MkdirTemp("", "whelk-task"))
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	var report strings.Builder
	for i := range 200 {
		fmt.Fprintf(&report, "service-%d,%s,%d\n", i, map[bool]string{true: "failed", false: "ok"}[i%40 == 7], i*37%900)
	}
	for day := range 9 {
		check(os.WriteFile(fmt.Sprintf("%s/report-%d.csv", dir, day), []byte(report.String()), 0o600))
	}
	type entry struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
	}
	servers, direct := make(map[string]entry), make(map[string]*mcp.ClientSession)
	listed, sent := 0, 0
	list := func(session *mcp.ClientSession) {
		listed += len(must(json.Marshal(must(session.ListTools(context.Background(), nil)).Tools)))
	}
	for name, args := range map[string][]string{"everything": nil, "memory": nil, "filesystem": {dir}} {
		servers[name] = entry{bin + "/mcp-server-" + name, args, map[string]string{"MEMORY_FILE_PATH": dir + "/behind.json"}}
		process := exec.Command(servers[name].Command, args...)
		process.Env = append(os.Environ(), "MEMORY_FILE_PATH="+dir+"/direct.json")
		direct[name] = dial(process)
		defer direct[name].Close()
		list(direct[name])
	}
	step := func(session *mcp.ClientSession, tool, arguments string) string {
		text := callTool(session, tool, json.RawMessage(arguments))
		sent += len(arguments) + len(text)
		return text
	}
	newest := slices.Max(regexp.MustCompile(`report-\d.csv`).FindAllString(step(direct["filesystem"], "list_directory", fmt.Sprintf(`{"path":%q}`, dir)), -1))
	var entities []string
	for line := range strings.Lines(step(direct["filesystem"], "read_text_file", fmt.Sprintf(`{"path":"%s/%s"}`, dir, newest))) {
		if name, _, failed := strings.Cut(line, ",failed,"); failed {
			entities = append(entities, fmt.Sprintf(`{"name":%q,"entityType":"outage","observations":[]}`, name))
		}
	}
	step(direct["memory"], "create_entities", `{"entities":[`+strings.Join(entities, ",")+`]}`)
	found := regexp.MustCompile(`service-\d+`).FindAllString(step(direct["memory"], "search_nodes", `{"query":"outage"}`), -1)
	step(direct["filesystem"], "write_file", fmt.Sprintf(`{"path":"%s/direct.txt","content":%q}`, dir, strings.Join(found, "\n")))
	fmt.Printf("\n| Five steps | Tool list, bytes | Arguments and results, bytes | Round trips |\n|---|--:|--:|--:|\n| Direct | %d | %d | 5 |\n", listed, sent)

	check(os.WriteFile(dir+"/tools.json", must(json.Marshal(map[string]map[string]entry{"mcpServers": servers})), 0o600))
	session := dial(exec.Command(cli, "mcp", "--tools", dir+"/tools.json", "--allow", "*"))
	defer session.Close()
	listed, sent = 0, 0
	list(session)
	step(session, "shell", fmt.Sprintf(`{"command":%q}`, "d="+dir+`
f=$(filesystem.list_directory --path $d | grep -o 'report-..csv' | sort | tail -1)
filesystem.read_text_file --path $d/$f | jq '{entities: [.content | split("\n")[] | split(",") | select(.[1] == "failed") | {name: .[0], entityType: "outage", observations: []}]}' | memory.create_entities - >/dev/null
filesystem.write_file --path $d/behind.txt --content "$(memory.search_nodes --query outage | jq -r '.entities[].name')"`))
	if got := must(os.ReadFile(dir + "/behind.txt")); len(found) == 0 || !bytes.Equal(got, must(os.ReadFile(dir+"/direct.txt"))) {
		log.Fatalf("the summaries differ: %q", got)
	}
	fmt.Printf("| Through whelk | %d | %d | 1 |\n", listed, sent)
}
