package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Server says how to reach a server: by Command or by URL. Any value may hold ${VAR} or ${VAR:-DEFAULT}.
type Server struct {
	// Type is needed only to pick "sse", the older transport, for a URL.
	Type     string            `json:"type"`
	Command  string            `json:"command"`
	Args     []string          `json:"args"`
	Env      map[string]string `json:"env"`
	Dir      string            `json:"cwd"`
	URL      string            `json:"url"`
	Headers  map[string]string `json:"headers"`
	Disabled bool              `json:"disabled"`
}

// ReadConfig reads the mcpServers of a client's configuration file, but for whelk's own entry and disabled ones.
func ReadConfig(path string) (map[string]Server, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Servers map[string]Server `json:"mcpServers"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if file.Servers == nil {
		return nil, fmt.Errorf(`%s: it has no "mcpServers"`, path)
	}
	for name, s := range file.Servers {
		if s.Disabled || strings.TrimSuffix(filepath.Base(s.Command), ".exe") == "whelk" && slices.Contains(s.Args, "mcp") {
			delete(file.Servers, name)
		}
	}
	return file.Servers, nil
}

// expanded fills in the environment's variables.
func (s Server) expanded() (_ Server, err error) {
	expand := func(text string) string {
		var done strings.Builder
		for {
			before, rest, opened := strings.Cut(text, "${")
			reference, after, closed := strings.Cut(rest, "}")
			if !opened || !closed {
				return done.String() + text
			}
			name, fallback, optional := strings.Cut(strings.TrimPrefix(reference, "env:"), ":-")
			value, set := os.LookupEnv(name)
			if !set && !optional {
				err = fmt.Errorf("the environment variable %s is not set", name)
			}
			done.WriteString(before + cmp.Or(value, fallback))
			text = after
		}
	}
	expandValues := func(values map[string]string) map[string]string {
		filled := make(map[string]string, len(values))
		for key, value := range values {
			filled[key] = expand(value)
		}
		return filled
	}
	s.Command, s.Dir, s.URL, s.Args = expand(s.Command), expand(s.Dir), expand(s.URL), slices.Clone(s.Args)
	s.Env, s.Headers = expandValues(s.Env), expandValues(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	if err == nil && (s.Command == "") == (s.URL == "") {
		err = errors.New("it needs either a command or a url")
	}
	return s, err
}
