package cli

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/units"
)

// date spells a moment in one of the styles of --date.
func (g *git) date(s object.Signature, style string) string {
	t := s.Time()
	name, format, _ := strings.Cut(style, ":")
	name, local := strings.CutSuffix(name, "-local")
	if local = local || name == "local"; local {
		t = t.In(g.Zone())
	}
	switch name {
	case "", "default", "local":
		return t.Format("Mon Jan 2 15:04:05 2006" + pick(local, "", " -0700"))
	case "short":
		return t.Format(time.DateOnly)
	case "iso", "iso8601":
		return t.Format(time.DateTime + " -0700")
	case "iso-strict", "iso8601-strict":
		return t.Format("2006-01-02T15:04:05-07:00")
	case "rfc", "rfc2822":
		return t.Format("Mon, 2 Jan 2006 15:04:05 -0700")
	case "unix":
		return strconv.FormatInt(s.When, 10)
	case "raw":
		return strconv.FormatInt(s.When, 10) + t.Format(" -0700")
	case "format":
		return datetime.Format(g.M, format, t)
	case "relative":
		return ago(int(g.Now().Unix() - s.When))
	}
	fail.Refuse("the date format '"+style+"'", "")
	return ""
}

func ago(seconds int) string {
	minutes := (seconds + 30) / 60
	hours := (minutes + 30) / 60
	days := (hours + 12) / 24
	switch months := (days*24 + 365) / 730; {
	case seconds < 0:
		return "in the future"
	case seconds < 90:
		return plural(seconds, "second") + " ago"
	case minutes < 90:
		return plural(minutes, "minute") + " ago"
	case hours < 36:
		return plural(hours, "hour") + " ago"
	case days < 14:
		return plural(days, "day") + " ago"
	case days < 70:
		return plural((days+3)/7, "week") + " ago"
	case days < 365:
		return plural((days+15)/30, "month") + " ago"
	case days < 1825:
		return plural(months/12, "year") + pick(months%12 == 0, "", ", "+plural(months%12, "month")) + " ago"
	}
	return plural((days+183)/365, "year") + " ago"
}

// printer spells commits.
type printer struct {
	*git
	dateStyle string
	labels    map[object.ID][]string
	mailmap   []alias
	mapRead   bool
	// The rest describe the commit at hand.
	mark   string
	logged *logged
}

// logged is the entry of a reflog that led to a commit.
type logged struct {
	repo.LogEntry
	ref    string
	number int
}

func (p *printer) selector(short bool) string {
	name := pick(short, repo.ShortRef(p.logged.ref), p.logged.ref)
	if p.has("--date") {
		return name + "@{" + p.date(p.logged.Who, p.dateStyle) + "}"
	}
	return name + "@{" + itoa(p.logged.number) + "}"
}

func (p *printer) short(id object.ID) string {
	return p.Abbreviate(id, pick(p.has("--no-abbrev"), 40, p.number("--abbrev", 0)))
}

func (p *printer) decorations(id object.ID) string {
	if p.labels == nil {
		p.labels = make(map[object.ID][]string)
		current, head := p.Follow("HEAD")
		name := func(full string) string {
			return pick(p.value("--decorate") == "full" || full == "refs/stash", full, repo.ShortRef(full))
		}
		if !head.IsZero() {
			p.labels[head] = []string{pick(current == "HEAD", "HEAD", "HEAD -> "+name(current))}
		}
		for _, ref := range slices.Backward(p.Refs("refs/")) {
			tag := strings.HasPrefix(ref.Name, repo.Tags)
			if ref.Name != current && (tag || strings.HasPrefix(ref.Name, repo.Heads) || strings.HasPrefix(ref.Name, repo.Remotes) || ref.Name == "refs/stash") {
				target := p.Peel(ref.ID)
				p.labels[target] = append(p.labels[target], pick(tag, "tag: ", "")+name(ref.Name))
			}
		}
	}
	if p.Shallow()[id] {
		return strings.Join(append([]string{"grafted"}, p.labels[id]...), ", ")
	}
	return strings.Join(p.labels[id], ", ")
}

// alias is a line of .mailmap.
type alias struct{ proper, seen object.Signature }

func (p *printer) mapped(who object.Signature) object.Signature {
	if !p.mapRead && p.Root != "" {
		content, _ := p.Slurp(p.Root + ".mailmap")
		for line := range strings.Lines(content) {
			if first, second, ok := strings.Cut(line, ">"); ok && line[0] != '#' {
				a := alias{object.ParseSignature(first), object.ParseSignature(second)}
				if a.seen.Email == "" {
					a.seen, a.proper.Email = object.Signature{Email: a.proper.Email}, ""
				}
				p.mailmap = budget.Append(p.Kept, p.mailmap, a)
			}
		}
	}
	p.mapRead = true
	p.M.Step(4 * len(p.mailmap))
	proper := who
	for _, a := range p.mailmap {
		if strings.EqualFold(a.seen.Email, who.Email) && (a.seen.Name == "" || strings.EqualFold(a.seen.Name, who.Name)) {
			proper.Name, proper.Email = pick(a.proper.Name == "", proper.Name, a.proper.Name), pick(a.proper.Email == "", proper.Email, a.proper.Email)
		}
	}
	return proper
}

// expand fills in the placeholders of --format. The result is charged to M.
func (p *printer) expand(format string, c *object.Commit) string {
	var out []byte
	var pad padding
	for {
		literal, rest, found := strings.Cut(format, "%")
		if out = budget.AppendString(p.M, out, literal); !found {
			return string(out)
		}
		magic := ""
		if rest != "" && strings.Contains("+- ", rest[:1]) {
			magic, rest = rest[:1], rest[1:]
		}
		value, n := p.placeholder(rest, c, &pad)
		p.M.Step(16 + len(value)>>4)
		if format = rest[n:]; n == 0 {
			value, magic = "%"+magic, ""
		} else if pad.width > 0 && !strings.Contains("<>C%", rest[:1]) {
			value, pad = pad.apply(value), padding{}
		}
		if magic == "-" && value == "" {
			out = bytes.TrimRight(out, "\n")
		} else if magic != "-" && value != "" {
			value = strings.Replace(magic, "+", "\n", 1) + value
		}
		out = budget.AppendString(p.M, out, value)
	}
}

type padding struct {
	width       int
	side, trunc string
}

func (pad padding) apply(value string) string {
	gap := pad.width - units.Width(value)
	if runes := []rune(value); gap < 0 && pad.trunc != "" {
		keep := min(max(pad.width-2, 0), len(runes))
		head := map[string]int{"trunc": keep, "mtrunc": keep / 2}[pad.trunc]
		return string(runes[:head]) + ".." + string(runes[len(runes)-keep+head:])
	}
	gap = max(gap, 0)
	left := map[string]int{">": gap, "><": gap / 2}[pad.side]
	return strings.Repeat(" ", left) + value + strings.Repeat(" ", gap-left)
}

// placeholder returns the value of the one that text starts with, and its length, which is zero if there is none.
func (p *printer) placeholder(text string, c *object.Commit, pad *padding) (string, int) {
	if text == "" {
		return "", 0
	}
	if strings.Contains("sbf(", text[:1]) { // these go through the message, however little they give
		p.M.Step(len(c.Message))
	}
	switch letter := text[0]; letter {
	case '%', 'n':
		return pick(letter == 'n', "\n", "%"), 1
	case 'H', 'h', 'T', 't', 'P', 'p':
		return p.spellIDs(map[byte][]object.ID{'h': {c.ID}, 't': {c.Tree}, 'p': c.Parents}[letter|0x20], letter >= 'a'), 1
	case 's':
		return c.Subject(), 1
	case 'b':
		_, body := object.SplitMessage(c.Message)
		return body, 1
	case 'B':
		return c.Message, 1
	case 'f':
		return slug(c.Subject()), 1
	case 'd', 'D':
		labels := p.decorations(c.ID)
		return pick(letter == 'D' || labels == "", labels, " ("+labels+")"), 1
	case 'm':
		return pick(p.mark == "", ">", p.mark), 1
	case 'e':
		return "", 1
	case 'a', 'c':
		return p.personal(text[1:min(len(text), 2)], pick(letter == 'a', c.Author, c.Committer))
	case 'x':
		if b, err := strconv.ParseUint(text[1:min(len(text), 3)], 16, 8); err == nil && len(text) >= 3 {
			return string([]byte{byte(b)}), 3
		}
	case 'g':
		if len(text) < 2 || !strings.Contains("dDs", text[1:2]) {
			fail.Refuse("the placeholder %"+text[:min(len(text), 2)], "")
		}
		if p.logged == nil {
			return "", 2
		}
		return pick(text[1] == 's', p.logged.Why, p.selector(text[1] == 'd')), 2
	case '(':
		if atom, _, closed := strings.Cut(text[1:], ")"); closed && strings.HasPrefix(atom+":", "trailers:") {
			p.M.Step(len(atom))
			p.M.ReserveEach(len(atom), 8)
			return trailers(c.Message, atom), len(atom) + 2
		}
		fallthrough
	case 'C', '<', '>', 'w', 'G', 'N', 'S':
		return "", p.directive(text, pad)
	}
	return "", 0
}

// trailers is the value of %(trailers), with its options.
func trailers(message, atom string) string {
	keys, valueOnly := make(map[string]bool), false
	_, options, _ := strings.Cut(atom, ":")
	for option := range strings.SplitSeq(options, ",") {
		if key, ok := strings.CutPrefix(option, "key="); ok {
			keys[strings.ToLower(strings.TrimSuffix(key, ":"))] = true
		} else if valueOnly = valueOnly || option == "valueonly"; option != "" && option != "valueonly" {
			fail.Refuse("the placeholder %("+atom+")", "")
		}
	}
	var b strings.Builder
	wanted := false
	for line := range strings.Lines(trailerBlock(message)) {
		if key, value, _ := strings.Cut(line, ":"); line[0] != ' ' && options != "" {
			wanted = len(keys) == 0 || keys[strings.ToLower(key)]
			line = pick(valueOnly, "", key+": ") + strings.TrimLeft(value, " ")
		}
		b.WriteString(pick(wanted || options == "", line, ""))
	}
	return b.String()
}

// directive reads a placeholder for colour, which is off, or for padding.
func (p *printer) directive(text string, pad *padding) int {
	for _, color := range []string{"Cred", "Cgreen", "Cblue", "Creset"} {
		if strings.HasPrefix(text, color) {
			return len(color)
		}
	}
	whole, _, closed := strings.Cut(text, ")")
	side, arguments, _ := strings.Cut(whole, "(")
	digits, trunc, _ := strings.Cut(arguments, ",")
	if width, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 14); closed && err == nil && (side == "<" || side == ">" || side == "><") {
		*pad = padding{int(width), side, strings.TrimSpace(trunc)}
	} else if !closed || side != "C" || digits == "always" {
		fail.Refuse("the placeholder %"+pick(closed, whole+")", text[:1]), "")
	}
	return len(whole) + 1
}

func (p *printer) spellIDs(ids []object.ID, short bool) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		if words[i] = id.String(); short {
			words[i] = p.short(id)
		}
	}
	return strings.Join(words, " ")
}

func (p *printer) personal(letter string, who object.Signature) (string, int) {
	if letter == "N" || letter == "E" || letter == "L" {
		who, letter = p.mapped(who), strings.ToLower(letter)
	}
	switch letter {
	case "n":
		return who.Name, 2
	case "e":
		return who.Email, 2
	case "l":
		local, _, _ := strings.Cut(who.Email, "@")
		return local, 2
	}
	if i := strings.Index("dDrtiIsh", letter); i >= 0 && letter != "" {
		return p.date(who, [...]string{p.dateStyle, "rfc", "relative", "unix", "iso", "iso-strict", "short", "human"}[i]), 2
	}
	return "", 0
}

func slug(subject string) string {
	words := strings.FieldsFunc(subject, func(c rune) bool {
		return c != '.' && c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	})
	return strings.TrimRight(strings.Join(words, "-"), ".-")
}

// details is what follows the first line in a built-in format of several lines.
func (p *printer) details(style string, c *object.Commit) string {
	var b strings.Builder
	if len(c.Parents) > 1 && style != "raw" {
		b.WriteString("Merge: " + p.spellIDs(c.Parents, true) + "\n")
	}
	author, committer := p.mapped(c.Author), p.mapped(c.Committer)
	switch style {
	case "short":
		fmt.Fprintf(&b, "Author: %s\n", author.Person())
	case "medium":
		fmt.Fprintf(&b, "Author: %s\nDate:   %s\n", author.Person(), p.date(author, p.dateStyle))
	case "full":
		fmt.Fprintf(&b, "Author: %s\nCommit: %s\n", author.Person(), committer.Person())
	case "fuller":
		fmt.Fprintf(&b, "Author:     %s\nAuthorDate: %s\nCommit:     %s\nCommitDate: %s\n", author.Person(), p.date(author, p.dateStyle), committer.Person(), p.date(committer, p.dateStyle))
	case "raw":
		_, data := p.Read(c.ID)
		header, _, _ := strings.Cut(string(data), "\n\n")
		b.WriteString(header + "\n")
	}
	p.M.ReserveEach(len(c.Message), 8)
	b.WriteByte('\n')
	for line := range strings.Lines(strings.TrimLeft(c.Message, "\n")) {
		if line = strings.TrimRight(line, blanks); line == "" && style == "short" {
			break
		}
		b.WriteString("    ")
		for before, after, tab := strings.Cut(line, "\t"); tab && style != "short" && style != "raw"; before, after, tab = strings.Cut(line, "\t") {
			b.WriteString(before + "        "[units.Width(before)%8:])
			line = after
		}
		b.WriteString(line + "\n")
	}
	return strings.TrimRight(b.String(), blanks) + "\n"
}
