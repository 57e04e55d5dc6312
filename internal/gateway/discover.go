package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/whelk-sh/whelk/capability"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/glob"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

type capOptions struct{ mode string }

// Cap returns the command with which a script finds and calls its capabilities.
func (g *Gateway) Cap() *command.Command {
	mode := func(spelling, help string) command.Option[capOptions] {
		return command.Flag(spelling, help, func(o *capOptions) { o.mode = spelling })
	}
	return command.Define(command.Spec[capOptions]{
		Name:    "cap",
		Usage:   "--list [GLOB] | --search WORD... | --describe ID | ID [ARGUMENT]...",
		Summary: "Find the host's tools, or call one.",
		Notes:   "A tool is also a command: `ID --help` shows its flags. It takes --flags, one JSON object, or - for one on stdin.",
		Syntax:  command.OptionsFirst,
		Options: func() []command.Option[capOptions] {
			return []command.Option[capOptions]{
				mode("--list", "list the tools, or those that match GLOB"),
				mode("--search", "list the tools that best match the words"),
				mode("--describe", "print a tool's description and schemas as JSON"),
			}
		},
		Run: func(c *command.Call, o *capOptions) error {
			switch {
			case o.mode == "--list" && len(c.Args) <= 1:
				return g.list(c, cmp.Or(strings.Join(c.Args, ""), "*"))
			case o.mode == "--search" && len(c.Args) > 0:
				return g.search(c, strings.Join(c.Args, " "))
			case o.mode == "--describe" && len(c.Args) == 1 || o.mode == "" && len(c.Args) > 0:
				return g.reach(c, o.mode == "--describe")
			}
			return command.Usagef("give --list [GLOB], --search WORDS, --describe ID, or a tool's ID")
		},
		BadUsage: 2,
	})
}

func (g *Gateway) reach(c *command.Call, describe bool) error {
	t := g.find(c.Args[0])
	switch {
	case t == nil:
		err := fail(c, "cap: "+c.Args[0], capability.ErrNotFound)
		if advice := g.Suggest(&c.Meter, c.Args[0]); advice != "" {
			c.Stderr.PutLine(advice)
		}
		return err
	case !describe || t.err != nil:
		return g.run(c, t, c.Args[1:])
	}
	encoder := json.NewEncoder(c.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(t.Description)
}

// Suggest names the granted capability that a word is most like, in a sentence, or returns "".
func (g *Gateway) Suggest(m *command.Meter, word string) string {
	all, _ := g.granted()
	ids := make([]string, len(all))
	for i := range all {
		ids[i] = all[i].ID
	}
	best := nearest(m, word, ids)
	if best != "" && !IsBare(best) {
		best = "cap " + best
	}
	if best == "" {
		return ""
	}
	return "Did you mean " + best + "?"
}

func printTool(c *command.Call, d *capability.Description) {
	const longest = 120
	summary, _, _ := strings.Cut(strings.TrimSpace(d.Summary), "\n")
	if len(summary) > longest {
		summary = strings.ToValidUTF8(summary[:longest], "") + "…"
	}
	if c.Stdout.PutString(d.ID); summary != "" {
		c.Stdout.PutString("\t" + summary)
	}
	c.Stdout.PutByte('\n')
}

func (g *Gateway) list(c *command.Call, pattern string) error {
	all, err := g.granted()
	c.ReserveEach(len(pattern), glob.SizeFactor)
	c.Step(32 * len(all))
	matcher := glob.Compile(pattern, 0)
	var found []*capability.Description
	for i := range all {
		if matcher.Match(&c.Meter, all[i].ID) || strings.HasPrefix(all[i].ID, pattern+".") {
			found = append(found, &all[i])
		}
	}
	slices.SortFunc(found, func(a, b *capability.Description) int { return cmp.Compare(a.ID, b.ID) })
	for _, d := range found {
		printTool(c, d)
	}
	if err != nil {
		return fail(c, "cap", err)
	}
	return nil
}

// stem cuts a common ending off a word in lower case, so that it is found in its other forms.
func stem(word string) string {
	for _, ending := range [...]string{"ing", "ies", "es", "ed", "s", "e", "y"} {
		if root, ok := strings.CutSuffix(word, ending); ok && len(root) >= 3 {
			return root
		}
	}
	return word
}

// search ranks by the words that a tool has, counting rare words and those in its name for more.
func (g *Gateway) search(c *command.Call, query string) error {
	const shown = 15
	all, err := g.granted()
	type match struct {
		*capability.Description
		name, text string
		score      float64
	}
	matches := make([]match, len(all))
	for i := range all {
		c.Reserve(len(all[i].ID) + len(all[i].Summary) + 128)
		matches[i] = match{Description: &all[i], name: strings.ToLower(all[i].ID), text: strings.ToLower(all[i].Summary)}
	}
	weights := make([]float64, len(all))
	for word := range strings.FieldsFuncSeq(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		word, having := stem(word), 0
		for i := range matches {
			c.Scan(len(matches[i].name) + len(matches[i].text) + 64)
			if weights[i] = 0; strings.Contains(matches[i].name, word) {
				weights[i] = 3
			}
			if weights[i] += min(float64(strings.Count(matches[i].text, word)), 2) / 2; weights[i] > 0 {
				having++
			}
		}
		rarity := math.Log(1 + float64(len(all))/float64(max(having, 1)))
		for i := range matches {
			matches[i].score += weights[i] * rarity
		}
	}
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.score == 0 })
	c.Step(32 * len(matches))
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID))
	})
	for _, m := range matches[:min(len(matches), shown)] {
		printTool(c, m.Description)
	}
	switch {
	case err != nil:
		return fail(c, "cap", err)
	case len(matches) == 0:
		return fmt.Errorf("no tool matches; cap --list shows all %d", len(all))
	case len(matches) > shown:
		c.Warnf("these are the best %d of %d matches", shown, len(matches))
	}
	return nil
}

func (t *tool) flagSpelling(m *command.Meter, key string) string {
	spelling, s := "--"+kebabCase(key), t.schema.member(key)
	switch shape := s.outline(m, 3); {
	case shape == "boolean":
		return spelling
	case strings.HasPrefix(shape, "[") && strings.HasSuffix(shape, "]"):
		return spelling + " <" + shape[1:len(shape)-1] + ">..."
	default:
		return spelling + " <" + shape + ">"
	}
}

func (t *tool) usage(m *command.Meter) string {
	usage := "Usage: " + t.ID
	if !IsBare(t.ID) {
		usage = "Usage: cap " + t.ID
	}
	for _, key := range t.schema.keys(m) {
		if t.schema.requires(key) {
			usage += " " + t.flagSpelling(m, key)
		} else {
			usage += " [" + t.flagSpelling(m, key) + "]"
		}
	}
	if !t.schema.isClosed(m) {
		usage += " [--NAME VALUE]..."
	}
	return usage
}

func (t *tool) help(m *command.Meter) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%s\n", t.usage(m), strings.TrimSpace(t.Summary))
	for i, key := range t.schema.keys(m) {
		if i == 0 {
			text.WriteByte('\n')
		}
		s := t.schema.member(key)
		about := strings.Join(strings.Fields(s.get("description").Text()), " ")
		if initial := s.get("default"); initial.Kind() != jsonvalue.Null {
			about += " (default " + jsonvalue.Compact(m, initial) + ")"
		}
		text.WriteString(strings.TrimRight(fmt.Sprintf("  %-27s  %s", t.flagSpelling(m, key), strings.TrimSpace(about)), " ") + "\n")
	}
	text.WriteString("\nThe input can also be one JSON object, or - for one on stdin.\n")
	if shape := parseSchema(m, t.Output).outline(m, 4); shape != "any" {
		text.WriteString("Result: " + shape + "\n")
	}
	if t.ReadOnly {
		text.WriteString("It changes nothing.\n")
	}
	return text.String()
}
