package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestMCPKeepsChangesAndSecrets(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	for name, text := range map[string]string{".env": "private", ".env.example": "public", "tools.json": `{"mcpServers":{}}`, "whelk/tokens/t": "private"} {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	for _, c := range [][2]string{
		{"echo kept > f; ls -A", ".env\n.env.example\nf\n"},
		{"cat f .env.example .env tools.json whelk/tokens/t 2>/dev/null", "kept\npublic\n[notice] "},
	} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
			Connect(t.Context(), &mcp.CommandTransport{Command: cliProcess(t, dir, "mcp", "--dir", ".", "--tools", "tools.json")}, nil)
		if err != nil {
			t.Fatal(err)
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "shell", Arguments: map[string]string{"command": c[0]}})
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; !strings.HasPrefix(got, c[1]) || strings.Contains(got, "private") || strings.Contains(got, "mcpServers") {
			t.Errorf("%s: %q", c[0], got)
		}
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	}
}
