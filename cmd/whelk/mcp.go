package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/server"
)

const (
	tokenVariable = "WHELK_TOKEN"
	shutdownGrace = 25 * time.Second // within the 30 that orchestrators usually give
)

type mcpFlags struct {
	sandboxFlags
	server       server.Config
	listen       string
	hosts        []string
	allowSecrets bool
	totalMemory  whelk.Limits
}

func mcpCommand() *cobra.Command {
	var f mcpFlags
	c := action("mcp", "Serve the shell as one MCP tool, over stdio or HTTP", func(ctx context.Context, _ []string) error { return f.serve(ctx) })
	flags := c.Flags()
	f.declare(flags)
	flags.BoolVar(&f.allowSecrets, "allow-secrets", false, "let scripts read the host's .env files and private keys")
	flags.DurationVar(&f.server.MaxTimeout, "max-timeout", server.DefaultMaxTimeout, "the longest timeout that a call may ask for")
	flags.DurationVar(&f.server.AnswerTimeout, "answer-timeout", server.DefaultAnswerTimeout, "how long a run waits for an approval")
	flags.StringVar(&f.listen, "listen", "", "serve HTTP at `ADDR`, such as 127.0.0.1:8080, to the bearer tokens in $"+tokenVariable)
	flags.StringArrayVar(&f.hosts, "allow-host", nil, "with --listen, also answer to the host `NAME`")
	flags.DurationVar(&f.server.IdleTimeout, "idle-timeout", server.DefaultIdleTimeout, "with --listen, how long an unused shell is kept")
	flags.IntVar(&f.server.MaxShells, "max-shells", server.DefaultMaxShells, "the most shells kept at once")
	flags.IntVar(&f.server.MaxRuns, "max-runs", server.DefaultMaxRuns, "the most runs in progress at once")
	flags.Int64Var(&f.server.MaxRequest, "max-request", server.DefaultMaxRequest, "with --listen, the most `BYTES` in a request")
	flags.Func("max-memory", "the most memory that all runs hold together, such as 2GiB: `SIZE`", func(size string) error { return f.totalMemory.Set("memory=" + size) })
	return c
}

func (f *mcpFlags) serve(ctx context.Context) (err error) {
	c := &f.server
	if min(c.MaxTimeout, c.AnswerTimeout, c.IdleTimeout) <= 0 || min(int64(c.MaxShells), int64(c.MaxRuns), c.MaxRequest) <= 0 {
		return errors.New("timeouts and limits must be above zero")
	}
	if f.limits.Timeout > c.MaxTimeout {
		return fmt.Errorf("--limit timeout is above --max-timeout, which is %v", c.MaxTimeout)
	}
	access, generated, err := f.access()
	if err != nil {
		return err
	}
	if f.dir != "" && !f.write && f.db == "" {
		if f.db, err = defaultOverlayDB(f.dir); err != nil {
			return fmt.Errorf("there is nowhere to keep the changes to --dir: %w; name a place with --db or XDG_STATE_HOME", err)
		}
	}
	if !f.allowSecrets {
		f.secret = isSecret
	}
	box, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer box.close()
	if f.totalMemory.Memory > 0 {
		box.config.Pool = whelk.NewPool(f.totalMemory.Memory, 0)
	}
	if _, err := whelk.New(box.config); err != nil {
		return err
	}
	if tools := box.config.Capabilities; tools != nil {
		go tools.Granted(ctx) //nolint:errcheck // this only starts the servers early
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // a call is mostly garbage, and the live heap is small
	}
	c.Shell, c.Policy, c.Note, c.Version = box.configFor, box.policy, f.note(), version()
	s := server.New(*c)
	defer s.Close()
	if f.listen != "" {
		return f.serveHTTP(ctx, s, access, generated)
	}
	if err := s.Serve(ctx, &mcp.StdioTransport{}, f.name()); ctx.Err() == nil {
		return err
	}
	return nil
}

// note tells the model what becomes of its changes.
func (f *mcpFlags) note() string {
	switch {
	case f.write:
		return "/workspace is the user's directory, and changes to it are real at once."
	case f.dir != "":
		return "/workspace shows the user's directory. Changes are kept apart from it, until the user applies them with `whelk changes`."
	case f.db != "":
		return "Files are kept in a database, and outlast the server. None is on the user's disk."
	}
	return "Files are in memory, and are lost when the server stops. None is on the user's disk."
}

// access reads the tokens, each TOKEN or WORKSPACE:TOKEN, or makes one.
func (f *mcpFlags) access() (access server.Access, generated string, err error) {
	if f.listen == "" {
		return access, "", nil
	}
	access = server.Access{Tokens: make(map[string]string), Hosts: f.hosts}
	if host, _, err := net.SplitHostPort(f.listen); err == nil && host != "" {
		access.Hosts = append(access.Hosts, host)
	}
	entries := strings.FieldsFunc(os.Getenv(tokenVariable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(entries) == 0 {
		generated = rand.Text()
		entries = []string{f.name() + ":" + generated}
	}
	for _, entry := range entries {
		cut := strings.LastIndexByte(entry, ':')
		name, token := entry[:max(cut, 0)], entry[cut+1:]
		switch {
		case cut >= 0:
		case f.workspace != "" || len(entries) == 1 && f.db == "":
			name = f.name()
		default:
			name = fmt.Sprintf("token-%.12x", sha256.Sum256([]byte(token)))
		}
		if _, taken := access.Tokens[token]; taken || name == "" || token == "" {
			return access, "", errors.New(tokenVariable + ": expected different tokens, each TOKEN or WORKSPACE:TOKEN")
		}
		access.Tokens[token] = name
	}
	return access, generated, nil
}

func (f *mcpFlags) serveHTTP(ctx context.Context, s *server.Server, access server.Access, generated string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return err
	}
	if generated != "" {
		fmt.Fprintln(os.Stderr, "whelk: bearer token:", generated)
	}
	fmt.Fprintf(os.Stderr, "whelk: listening on http://%s/mcp\n", listener.Addr())
	web := &http.Server{Handler: s.Handler(access), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Runs that outlast the grace are ended, and their clients are still told what they did.
	defer time.AfterFunc(shutdownGrace, func() { _ = s.Close() }).Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace+2*time.Second)
	defer cancel()
	return web.Shutdown(ctx)
}

// isSecret picks, by name, the files that usually hold credentials.
func isSecret(file string) bool {
	name := strings.ToLower(path.Base(file))
	extension := path.Ext(name)
	if extension == ".env" || strings.HasPrefix(name, ".env.") {
		return !slices.Contains([]string{".example", ".sample", ".template", ".dist"}, extension)
	}
	for _, key := range []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"} {
		if strings.HasPrefix(name, key) {
			return extension != ".pub"
		}
	}
	return slices.Contains([]string{".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore"}, extension)
}
