package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/capability/http"
	"github.com/whelk-sh/whelk/capability/mcp"
	"github.com/whelk-sh/whelk/server"
)

// toolFlags grant the tools of MCP servers.
type toolFlags struct {
	tools       string
	allow, deny []string
}

func (f *toolFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.tools, "tools", "", "make commands named SERVER.TOOL of the mcpServers in the JSON `FILE`")
	flags.StringArrayVar(&f.allow, "allow", nil, "run the tools that match `GLOB` without asking")
	flags.StringArrayVar(&f.deny, "deny", nil, "hide the tools that match `GLOB`, even if they are allowed")
}

// matches is path.Match for names in which a slash is nothing special.
func matches(patterns []string, id string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(id, "/", "\x00")) // openTools checks them
		return matched
	})
}

func (f *toolFlags) openTools(s *sandbox) error {
	for _, pattern := range slices.Concat(f.allow, f.deny) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%s: %w", pattern, err)
		}
	}
	state, stateErr := stateDir()
	tokens, approvals := filepath.Join(state, "tokens"), filepath.Join(state, "approvals")
	if stateErr == nil {
		s.hidden = append(s.hidden, state)
	}
	var remembered approvalFiles
	if f.tools != "" {
		if os.Getenv(mcp.ParentVariable) != "" {
			return errors.New("--tools: whelk is one of its own servers; remove its entry, or mark it disabled")
		}
		servers, err := mcp.ReadConfig(f.tools)
		if err != nil {
			return fmt.Errorf("--tools: %w", err)
		}
		if stateErr != nil {
			tokens = ""
		} else if file, err := realPath(f.tools); err == nil {
			remembered = approvalFiles{approvals, file}
			s.policy.Remember = remembered.add
		}
		gateway, err := mcp.New(mcp.Config{Servers: servers, TokenDir: tokens})
		if err != nil {
			return fmt.Errorf("--tools: %w", err)
		}
		s.closers, s.hidden = append(s.closers, gateway), append(s.hidden, f.tools)
		if s.config.Capabilities == nil {
			s.config.Capabilities = gateway
		} else {
			s.config.Capabilities = capability.Join(s.config.Capabilities, gateway)
		}
	}
	if len(f.deny) > 0 && s.config.Capabilities != nil {
		s.config.Capabilities = capability.Filter(s.config.Capabilities, func(id string) bool { return !matches(f.deny, id) })
	}
	s.policy.Allowed = func(workspace, id string) bool {
		return id == http.ID && s.config.HTTP == id || matches(f.allow, id) || remembered.has(workspace, id)
	}
	return nil
}

// approvalFiles record the answer "from now on": a file of names for each workspace of a --tools file.
type approvalFiles struct{ dir, tools string }

func (a approvalFiles) path(workspace string) string {
	return filepath.Join(a.dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(a.tools+"\x00"+workspace))))
}

func (a approvalFiles) has(workspace, id string) bool {
	if a.dir == "" {
		return false
	}
	text, _ := os.ReadFile(a.path(workspace)) // what cannot be read is asked again
	return slices.Contains(strings.Split(string(text), "\n"), strconv.Quote(id))
}

func (a approvalFiles) add(workspace, id string) error {
	if err := os.MkdirAll(a.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(a.path(workspace), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strconv.Quote(id))
	return errors.Join(err, file.Close())
}

// askOnTerminal reads the terminal itself, since stdin is the script's.
func askOnTerminal(ctx context.Context, question string) (server.Answer, error) {
	nobody := errors.New("there is no terminal to ask on")
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return server.No, nobody
	}
	terminal, err := os.Open(terminalInput())
	if err != nil {
		return server.No, nobody
	}
	defer terminal.Close()
	fmt.Fprintf(os.Stderr, "whelk: %s\n[o]nce, for this [r]un, [a]lways, or [N]o? ", question)
	lines := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(terminal).ReadString('\n') // the end of the input is a no
		lines <- strings.ToLower(strings.TrimSpace(line))
	}()
	ctx, cancel := context.WithTimeout(ctx, server.DefaultAnswerTimeout)
	defer cancel()
	select {
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return server.No, fmt.Errorf("no answer came within %v", server.DefaultAnswerTimeout)
	case line := <-lines:
		for _, answer := range []server.Answer{server.Once, server.ThisRun, server.Always} {
			if line != "" && strings.HasPrefix(string(answer), line) {
				return answer, nil
			}
		}
		if line == "y" || line == "yes" {
			return server.Once, nil
		}
		return server.No, nil
	}
}

func terminalInput() string {
	if filepath.Separator == '\\' {
		return "CONIN$"
	}
	return "/dev/tty"
}

func loginCommand() *cobra.Command {
	var tools string
	c := action("login SERVER", "Log in to an MCP server that uses OAuth", func(ctx context.Context, args []string) error {
		if tools == "" {
			return errors.New("--tools is required")
		}
		servers, err := mcp.ReadConfig(tools)
		if err != nil {
			return err
		}
		target, known := servers[args[0]]
		if !known || target.URL == "" {
			return fmt.Errorf("%s has no server named %q with a url", tools, args[0])
		}
		state, err := stateDir()
		if err != nil {
			return err
		}
		if err := mcp.Login(ctx, target, filepath.Join(state, "tokens"), func(url string) {
			fmt.Fprintf(os.Stderr, "Open this address in a browser on this machine:\n%s\n", url)
		}); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		fmt.Fprintf(os.Stderr, "Logged in to %s.\n", args[0])
		return nil
	})
	c.Flags().StringVar(&tools, "tools", "", "the JSON `FILE` whose mcpServers has the server")
	return c
}
