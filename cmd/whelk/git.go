package main

import (
	"encoding/base64"
	"fmt"
	nethttp "net/http"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/whelk-sh/whelk/capability/http"
	"github.com/whelk-sh/whelk/git"
)

// gitFlags say what git may do with remotes, beyond reading those of --allow-url.
type gitFlags struct{ allowPush, credentials []string }

func (f *gitFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.allowPush, "allow-push", nil, "let git push to, and fetch from, URLs that start with `PREFIX`")
	flags.StringArrayVar(&f.credentials, "git-credentials", nil, "sign git in at an allowed prefix with the USER:TOKEN in a variable of the host: `PREFIX=VARIABLE`")
}

func (f *sandboxFlags) openGit(s *sandbox) error {
	var pushes []http.Rule
	for _, prefix := range f.allowPush {
		pushes = append(pushes, http.Rule{Prefix: prefix})
	}
	rules := append(urlRules(f.allowURLs), pushes...)
	for _, setting := range f.credentials {
		if err := signIn(rules, setting); err != nil {
			return fmt.Errorf("--git-credentials: %w", err)
		}
	}
	var config git.Config
	var err error
	if config.Fetch, err = s.gitTransport(rules); err == nil {
		config.Push, err = s.gitTransport(rules[len(rules)-len(pushes):])
	}
	s.config.Commands = append(s.config.Commands, git.Command(config))
	return err
}

// signIn adds credentials to the rules that lie within a prefix. It allows nothing new.
func signIn(rules []http.Rule, setting string) error {
	prefix, variable, _ := strings.Cut(setting, "=")
	secret, used := os.Getenv(variable), false
	if !strings.Contains(secret, ":") {
		return fmt.Errorf("expected %s=VARIABLE, with USER:TOKEN in that variable", prefix)
	}
	for i := range rules {
		if strings.HasPrefix(rules[i].Prefix+"/", strings.TrimSuffix(prefix, "/")+"/") && strings.Contains(strings.TrimRight(prefix, "/"), "://") {
			rules[i].Headers, used = map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(secret))}, true
		}
	}
	if !used {
		return fmt.Errorf("no --allow-url or --allow-push lies within %s", prefix)
	}
	return nil
}

func (s *sandbox) gitTransport(rules []http.Rule) (nethttp.RoundTripper, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	transport, err := git.Allow(http.Config{Rules: rules})
	if err != nil {
		return nil, fmt.Errorf("git's URLs: %w", err)
	}
	s.closers = append(s.closers, transport)
	return transport, nil
}
