package whelk_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/vfs"
	"github.com/whelk-sh/whelk/vfs/memfs"
)

type message struct {
	Message string `json:"message" jsonschema:"what to say"`
}

type record struct {
	ID      string          `json:"id"`
	UserID  int64           `json:"user_id,omitempty"`
	DryRun  bool            `json:"dryRun,omitempty"`
	Tags    []string        `json:"tags,omitempty"`
	Weights map[string]bool `json:"weights,omitempty"`
}

func raw(id string, invoke func(context.Context, json.RawMessage) (json.RawMessage, error)) capability.Capability {
	return capability.Capability{ID: id, Invoke: invoke}
}

func mirror(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil }

func testTools(more ...capability.Capability) *capability.Set {
	typed := capability.Func("store.put", "Save a record for a user.", func(_ context.Context, in record) (record, error) { return in, nil })
	return capability.NewSet(append(more, typed, raw("plain", mirror), raw("no-schema", mirror),
		capability.Func("echo.echo", "Repeat a message.", func(_ context.Context, in message) (message, error) { return in, nil }).MarkReadOnly(),
		capability.Func("echo.text", "Repeat a text.", func(_ context.Context, in message) (string, error) { return in.Message, nil }),
		capability.Func("echo.list", "List words.", func(_ context.Context, in message) ([]string, error) { return strings.Split(in.Message, ","), nil }),
		capability.Func("echo.fail", "Fail.", func(_ context.Context, in message) (bool, error) { return false, errors.New(in.Message) }))...)
}

func TestCapabilityInputAndOutput(t *testing.T) {
	s := newShell(t, whelk.Config{Capabilities: testTools(raw("echo.panic", func(context.Context, json.RawMessage) (json.RawMessage, error) { panic("bang") }))})
	for script, want := range map[string]string{
		`echo.echo --message hi | jq -r .message`:                                                "hi\n",
		`store.put --id 007 --user-id 9007199254740993 --dry-run --tags a --tags 1`:              `{"id":"007","user_id":9007199254740993,"dryRun":true,"tags":["a","1"]}` + "\n",
		`store.put --ID=x --userId 5 --dry_run false --tags one --weights '{"w":true}'`:          `{"id":"x","user_id":5,"tags":["one"],"weights":{"w":true}}` + "\n",
		`no-schema --per-page 10 --id 007 --on --none null --t true --s '[1]' --r 1 --r x`:       `{"perPage":10,"id":"007","on":true,"none":null,"t":true,"s":"[1]","r":[1,"x"]}` + "\n",
		`no-schema '{"z":1.0,"a":12345678901234567890}'; echo '{"in": 1}' | no-schema -`:         `{"z":1.0,"a":12345678901234567890}` + "\n" + `{"in":1}` + "\n",
		`printf 'a\nb\n' | while read x; do echo.text --message $x; done`:                        "a\nb\n",
		`echo.list --message 'a b,c'; for x in $(echo.list --message 'a b,c'); do echo $x; done`: "[\n\"a b\",\n\"c\"\n]\na b\nc\n",
		`cap plain --x -1; (echo.echo() { echo function; }; echo.echo); type -t echo.text`:       "{\"x\":-1}\nfunction\nfile\n",
		`cap --list 'echo.[et]*'; cap --search saving users`:                                     "echo.echo\tRepeat a message.\necho.text\tRepeat a text.\nstore.put\tSave a record for a user.\n",
		`cap --describe echo.echo | jq -c '[.readOnly, .inputSchema.required]'`:                  "[true,[\"message\"]]\n",
		`echo.echo --help`: "Usage: echo.echo --message <string>\nRepeat a message.\n\n  --message <string>           what to say\n\n" +
			"The input can also be one JSON object, or - for one on stdin.\nResult: {message: string}\nIt changes nothing.\n",
		`echo.fail --message broken 2>/dev/null`: "[notice] echo.fail: broken\n[exit code 1]\n",
		`plain`:                                  "[stderr]\nbash: line 1: plain: command not found\nDid you mean cap plain?\n[exit code 127]\n",
		`echo.ecko`:                              "[stderr]\nbash: line 1: echo.ecko: command not found\nDid you mean echo.echo?\n[exit code 127]\n",
	} {
		s.expect(script, want)
	}
	for script, want := range map[string]string{
		`store.put`: "--id is required", `store.put --id 1 --user-id x`: `--user-id must be of type integer, not "x"`, `store.put --id 1 --user-id 1.5`: "integer",
		`store.put --id 1 --usr-id 2`: "unknown flag --usr-id; did you mean --user-id?", `store.put '{"id":1}'`: "--id must be of type string", `store.put '{"id"'`: "not a JSON object",
		`store.put --id a --id b`: "string", `store.put a`: "unexpected argument", `store.put --id $'\xff'`: "not UTF-8", `store.put '{"id":"","tag":[]}'`: "did you mean tags?",
	} {
		if result := s.run(script); result.ExitCode != 2 || result.Calls != nil || !strings.Contains(result.Stderr, want) || !strings.Contains(result.Stderr, "Usage: store.put --id <string> [") {
			t.Errorf("%s:\n%s", script, result.Text())
		}
	}
	if _, err := s.Run(t.Context(), "echo.panic"); err == nil || !strings.Contains(err.Error(), "bang") {
		t.Errorf("got %v", err)
	}
	s.expect("echo.text --message usable", "usable\n")
}

func TestJoinedAndFilteredCapabilities(t *testing.T) {
	second := capability.NewSet(raw("echo.text", mirror), raw("more.one", mirror), raw("more.secret", mirror))
	granted := capability.Filter(capability.Join(testTools(), second), func(id string) bool { return id != "more.secret" })
	s := newShell(t, whelk.Config{Capabilities: granted})
	s.expect(`echo.text --message first; more.one --n 1; cap --list 'more.*' | cut -f1`, "first\n{\"n\":1}\nmore.one\n")
	if result := s.run("more.secret || cap more.secret"); result.ExitCode != 127 || len(result.Calls) > 0 {
		t.Error(result.Text())
	}
	if _, err := granted.Invoke(t.Context(), "more.secret", nil); !errors.Is(err, capability.ErrNotFound) || granted.IsGranted(t.Context(), "more.secret") {
		t.Errorf("the filter let a call through: %v", err)
	}
}

func TestNoBuiltInNameLooksLikeACapability(t *testing.T) {
	newShell(t, whelk.Config{Commands: optional(), Clock: time.Now}).expect(`compgen -c | grep -E '.[._-].'; compgen -c | grep -c '^grep$'`, "1\n")
}

func TestWhatIsNotGrantedLooksMisspelt(t *testing.T) {
	s := newShell(t, whelk.Config{Capabilities: capability.Filter(testTools(), func(id string) bool { return id != "store.put" })})
	probe := func(name string) string {
		script := strings.ReplaceAll(`NAME --help; echo $?; type NAME; which NAME; command -v NAME; ls /usr/bin/NAME; help NAME; cap NAME; cap --describe NAME; cap --list NAME; compgen -c NAME`, "NAME", name)
		return strings.ReplaceAll(s.run(script).Text(), name, "NAME")
	}
	for absent, misspelt := range map[string]string{"store.put": "store.pux", "curl": "curx", "date": "datx"} {
		if got, want := probe(absent), probe(misspelt); got != want || !strings.Contains(got, "NAME: command not found") {
			t.Errorf("%s gives\n%s\nand %s gives\n%s", absent, got, misspelt, want)
		}
	}
}

func TestApprovalAuditAndDryRuns(t *testing.T) {
	var audited []string
	s := newShell(t, whelk.Config{
		Capabilities: testTools(),
		Approve: func(_ context.Context, r whelk.Request) error {
			if string(r.Arguments) == `{"id":"no"}` {
				return errors.New("not that one")
			}
			return nil
		},
		Audit: func(_ context.Context, c whelk.Call) error {
			if audited = append(audited, fmt.Sprintf("%s %s %s", c.Capability, c.Input, c.Outcome)); c.Capability == "plain" {
				return errors.New("enough")
			}
			return nil
		},
	})
	s.expect("store.put --id no 2>/dev/null; echo $?; store.put --id ok >/dev/null; while :; do :; done", "126\n[stderr]\nwhelk: limit exceeded: loops=1\n"+
		"[notice] store.put: denied: not that one\n[notice] these calls were made and are not undone: store.put {\"id\":\"ok\"} (succeeded)\n[exit code 2]\n", whelk.WithLimits(whelk.Limits{Loops: 1}))
	if result := s.run("store.put --id ok; echo $?; echo.echo --message m", whelk.DryRun()); result.Stdout != "126\n{\"message\":\"m\"}\n" {
		t.Error(result.Text())
	}
	if result, err := s.Run(t.Context(), "cap plain; echo after"); err == nil || strings.Contains(result.Stdout, "after") {
		t.Errorf("%v\n%s", err, result.Text())
	}
	want := `store.put {"id":"no"} denied; store.put {"id":"ok"} succeeded; store.put {"id":"ok"} denied; echo.echo {"message":"m"} succeeded; plain {} succeeded`
	if got := strings.Join(audited, "; "); got != want {
		t.Errorf("got %s", got)
	}
	if none, few := s.run("no-schema", whelk.WithCapabilities(nil)), s.run("no-schema; no-schema", whelk.WithLimits(whelk.Limits{Calls: 1})); none.ExitCode != 127 || !strings.Contains(few.Stderr, "calls=1") {
		t.Error(none.Text(), few.Text())
	}
}

func TestDeadlinePausesForApprovalAndNotForACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var outcome whelk.Call
		s := newShell(t, whelk.Config{
			Capabilities: testTools(raw("stuck.tool", func(context.Context, json.RawMessage) (json.RawMessage, error) {
				<-release
				return nil, nil
			})),
			Approve: func(context.Context, whelk.Request) error {
				time.Sleep(time.Hour)
				return nil
			},
			Audit: func(_ context.Context, c whelk.Call) error {
				outcome = c
				return nil
			},
		})
		s.expect("no-schema; stuck.tool", "{}\n[stderr]\nwhelk: limit exceeded: timeout=30s\n"+
			"[notice] these calls were made and are not undone: no-schema {} (succeeded), stuck.tool {} (unknown)\n[exit code 124]\n")
		if outcome.Outcome != whelk.Unknown || outcome.Duration != 30*time.Second {
			t.Errorf("the audit hook saw %+v", outcome)
		}
	})
}

func TestCallsOverlap(t *testing.T) {
	for _, script := range []string{"seq 20 | xargs -P 20 -n 1 meet.up --n", "for n in $(seq 20); do meet.up --n $n & done; wait"} {
		var arrived sync.WaitGroup
		arrived.Add(20)
		s := newShell(t, whelk.Config{Capabilities: testTools(raw("meet.up", func(_ context.Context, in json.RawMessage) (json.RawMessage, error) {
			arrived.Done()
			arrived.Wait()
			return in, nil
		}))})
		s.expect("{ "+script+"; } | jq -s 'map(.n) | add'", "210\n")
	}
}

func TestFilesAreCommittedBeforeACallAndAttachedAfterIt(t *testing.T) {
	store := memfs.New()
	s := newShell(t, whelk.Config{FS: store, Capabilities: testTools(raw("look.up", func(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
		data, err := vfs.ReadFile(ctx, store, "f")
		caller, _ := capability.CallerOf(ctx)
		return fmt.Appendf(nil, "%q", caller.Attach(".bin", data)), err
	}))})
	s.expect("echo stored > f; cat $(look.up)", "stored\n")
}

func TestDescriptionIsShortAndTrue(t *testing.T) {
	var many []capability.Capability
	for i := range 5000 {
		many = append(many, raw(fmt.Sprintf("service%d.tool%d", i/10, i), mirror))
	}
	bare, _ := newShell(t, whelk.Config{}).Description(t.Context())
	full, err := newShell(t, whelk.Config{Capabilities: testTools(many...), HTTP: "plain", Clock: time.Now, Commands: optional()}).Description(t.Context())
	if err != nil || len(strings.Fields(full)) >= 300 || !strings.Contains(full, "service0.*") || !strings.Contains(full, "curl, date") ||
		strings.Contains(bare, "cap --") || !strings.Contains(bare, "no curl, and cannot tell the time") {
		t.Errorf("%v\n%s\n%s", err, bare, full)
	}
}

func TestSpansHoldNothingThatAScriptWrote(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	s := newShell(t, whelk.Config{Capabilities: testTools(), TracerProvider: trace.NewTracerProvider(trace.WithSpanProcessor(recorder))})
	s.run(`SECRET_f() { seq 2 | xargs -n 1 echo.fail --message SECRET --message; }; SECRET_f SECRET; SECRET.word; cap SECRET; cat > SECRET; chmod +x SECRET; ./SECRET
		cat SECRET2; echo.fail --message SECRET; for i in {1..1000}; do : SECRET; done; cap plain --k SECRET`, whelk.WithStdin(strings.NewReader("echo SECRET")))
	spans := tracetest.SpanStubsFromReadOnlySpans(recorder.Ended())
	all, _ := json.Marshal(spans)
	names, parents := make(map[string]string), make(map[string][]string)
	for _, span := range spans {
		names[span.SpanContext.SpanID().String()] = span.Attributes[0].Value.String()
	}
	for _, span := range spans {
		name := names[span.SpanContext.SpanID().String()]
		if parents[name] = append(parents[name], names[span.Parent.SpanID().String()]); span.Name == "shell.command" && len(span.Events) != 2 {
			t.Errorf("%s has the events %v", name, span.Events)
		}
	}
	if strings.Contains(string(all), "SECRET") || len(spans) > 510 || spans[len(spans)-1].Name != "shell.script" || len(parents["cap"]) != 2 ||
		fmt.Sprint(parents["echo.fail"][:2], parents["xargs"]) != "[xargs xargs] [<withheld>]" {
		t.Errorf("%d spans, with the parents %v", len(spans), parents)
	}
}
