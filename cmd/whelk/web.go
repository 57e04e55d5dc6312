package main

import (
	"fmt"
	"strings"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/capability/http"
)

// urlRules reads the values of --allow-url, each "[METHOD,...] PREFIX".
func urlRules(settings []string) (rules []http.Rule) {
	for _, setting := range settings {
		rule := http.Rule{Prefix: setting}
		if methods, prefix, ok := strings.Cut(setting, " "); ok {
			rule = http.Rule{Prefix: strings.TrimSpace(prefix), Methods: strings.Split(strings.ToUpper(methods), ",")}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (f *sandboxFlags) openWeb(s *sandbox) error {
	if len(f.allowURLs) == 0 {
		return nil
	}
	client, err := http.New(http.Config{Rules: urlRules(f.allowURLs)})
	if err != nil {
		return fmt.Errorf("--allow-url: %w", err)
	}
	s.closers = append(s.closers, client)
	s.config.Capabilities, s.config.HTTP = capability.NewSet(client.Capability()), http.ID
	return nil
}
