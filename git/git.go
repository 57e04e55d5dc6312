// Package git is the git command: the everyday porcelain, on a standard .git directory in any store.
//
//	shell, err := whelk.New(whelk.Config{Commands: []*command.Command{git.Command(git.Config{})}, Clock: time.Now})
//
// Output, object ids and exit statuses are those of git 2.39, and what it lacks is refused by name. It reads nothing
// of the host, runs no hook, and obeys the run's limits. Remotes outside the sandbox are off until [Config] allows them.
package git

import (
	"net/http"
	"strings"

	"github.com/whelk-sh/whelk/capability"
	web "github.com/whelk-sh/whelk/capability/http"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git/internal/cli"
	"github.com/whelk-sh/whelk/git/internal/remote"
)

// Config says which HTTP remotes a script can reach. The zero value allows none.
type Config struct {
	// Fetch carries clone, fetch, pull and ls-remote, and Push carries push. Each decides which URLs it allows and
	// adds any credentials. [Allow] makes one from rules.
	Fetch, Push http.RoundTripper
}

// Command returns the command, which is safe to share between shells.
func Command(config Config) *command.Command {
	network := remote.Network(config)
	return command.Define(command.Spec[struct{}]{
		Name:     "git",
		Usage:    "[-C DIR] [-c KEY=VALUE] SUBCOMMAND [ARG]...",
		Summary:  "Track changes in a git repository; git --help lists the subcommands.",
		Syntax:   command.Verbatim,
		Finishes: true,
		Run:      func(c *command.Call, _ *struct{}) error { return cli.Run(c, &network) },
	})
}

// Allow returns a transport for [Config] under the same rules as curl's. Whatever a rule's methods are, it allows
// the requests of git's protocol, with the rule's headers, and no others. Close it to drop its idle connections.
func Allow(config web.Config) (*Transport, error) {
	rules := make([]web.Rule, len(config.Rules))
	for i, rule := range config.Rules {
		rule.Methods = []string{http.MethodPost}
		rules[i] = rule
	}
	config.Rules = rules
	client, err := web.New(config)
	if err != nil {
		return nil, err
	}
	return &Transport{client}, nil
}

// Transport is an http.RoundTripper for git's protocol.
type Transport struct{ client *web.Client }

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	if !strings.HasSuffix(path, "/info/refs") && !strings.HasSuffix(path, "/git-upload-pack") && !strings.HasSuffix(path, "/git-receive-pack") {
		return nil, capability.Deny("%s is not part of git's protocol", path)
	}
	return t.client.RoundTrip(request)
}

// Close drops the connections that are kept for reuse.
func (t *Transport) Close() error { return t.client.Close() }
