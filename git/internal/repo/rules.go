package repo

import (
	"bytes"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/ignore"
	"github.com/whelk-sh/whelk/internal/stream"
)

// rules are the ignore and attribute files that have been read, by directory, each list with the weakest first.
type rules struct {
	ignores    map[string][]*ignoreFile
	attributes map[string][]attributeRule
	local      []attributeRule
	given      ignore.List // on the command line
	onlyGiven  bool
	incoming   object.ID // a tree being checked out, whose attributes count
}

type ignoreFile struct {
	ignore.List
	name string
	skip int // the length of its directory
}

func (r *Repo) ignoreFiles(dir string) []*ignoreFile {
	lists, ok := r.rules.ignores[dir]
	if ok {
		return lists
	}
	add := func(file, shown string, skip int) {
		if content, _ := r.Slurp(file); content != "" {
			list := &ignoreFile{name: shown, skip: skip}
			list.Fold = r.Config.Bool("core.ignorecase", false)
			list.Read(r.Kept, content)
			lists = append(slices.Clip(lists), list)
		}
	}
	if dir == "" {
		r.rules.ignores = make(map[string][]*ignoreFile)
		home := r.Call.Getenv("HOME")
		global := home + "/.config/git/ignore"
		if name := r.Config.Get("core.excludesfile"); name != "" {
			global = strings.Replace(name, "~", home, 1)
		}
		add(global, global, 0)
		add(r.Path("info/exclude"), ".git/info/exclude", 0)
		add(r.Root+".gitignore", ".gitignore", 0)
	} else {
		lists = r.ignoreFiles(Parent(dir))
		add(r.Root+dir+"/.gitignore", dir+"/.gitignore", len(dir)+1)
	}
	r.Kept.Reserve(100 + len(dir) + 8*len(lists))
	r.rules.ignores[dir] = lists
	return lists
}

// IgnoreRule returns the rule that decides about a path, which may take it back in, and the file that has the rule.
func (r *Repo) IgnoreRule(path string, isDir bool) (*ignore.Rule, string) {
	RequireShort(path)
	for i := range len(path) {
		if path[i] == '/' {
			if rule, file := r.ownRule(path[:i], true); rule != nil && !rule.Negated {
				return rule, file
			}
		}
	}
	return r.ownRule(path, isDir)
}

func (r *Repo) ownRule(path string, isDir bool) (*ignore.Rule, string) {
	if rule := r.rules.given.Match(r.M, path, isDir); rule != nil || r.rules.onlyGiven {
		return rule, ""
	}
	for _, list := range slices.Backward(r.ignoreFiles(Parent(path))) {
		if rule := list.Match(r.M, path[list.skip:], isDir); rule != nil {
			return rule, list.name
		}
	}
	return nil, ""
}

// Exclude adds ignore rules that come before those of any file or, with only, instead of them.
func (r *Repo) Exclude(patterns []string, only bool) {
	r.rules.given.Read(r.Kept, strings.Join(patterns, "\n"))
	r.rules.onlyGiven = only
}

// Ignored reports whether a path would be ignored if it were not tracked.
func (r *Repo) Ignored(path string, isDir bool) bool {
	rule, _ := r.IgnoreRule(path, isDir)
	return rule != nil && !rule.Negated
}

type attributeRule struct {
	pattern  *ignore.List
	skip     int
	settings []string
}

func (r *Repo) parseAttributes(content string, skip int) (list []attributeRule) {
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		r.Kept.ReserveEach(len(line), 16)
		words := strings.Fields(line)
		if len(words) < 2 || words[0][0] == '#' || words[0][0] == '!' {
			continue
		}
		if strings.HasPrefix(line, "[attr]") || words[0][0] == '"' {
			fail.Refuse("a macro or a quoted pattern in .gitattributes", "")
		}
		rule := attributeRule{new(ignore.List), skip, words[1:]}
		if rule.pattern.Add(r.Kept, words[0], 0); slices.Contains(rule.settings, "binary") {
			rule.settings = append([]string{"-diff", "-merge", "-text"}, rule.settings...)
		}
		list = append(list, rule)
	}
	return list
}

func (r *Repo) attributeRules(dir string) []attributeRule {
	list, ok := r.rules.attributes[dir]
	if ok {
		return list
	}
	name, skip := ".gitattributes", 0
	if dir == "" {
		r.rules.attributes, r.rules.local = make(map[string][]attributeRule), r.parseAttributes(r.State("info/attributes"), 0)
	} else {
		list, name, skip = slices.Clip(r.attributeRules(Parent(dir))), dir+"/"+name, len(dir)+1
	}
	var content string
	if file := r.Lookup(r.rules.incoming, name); file.Mode.IsRegular() {
		content = stream.String(r.Blob(file))
	} else if r.Root != "" {
		content, _ = r.Slurp(r.Root + name)
	}
	if content != "" {
		r.Kept.ReserveEach(len(list), 48)
		list = append(list, r.parseAttributes(content, skip)...)
	}
	r.Kept.Reserve(100 + len(dir))
	r.rules.attributes[dir] = list
	return list
}

// The values of an attribute that is set, and of one that is unset.
const (
	On  = "+"
	Off = "-"
)

// Attribute returns the value of a path's attribute, which is empty if it is not specified.
func (r *Repo) Attribute(path, name string) (value string) {
	inherited := r.attributeRules(Parent(path))
	for _, list := range [][]attributeRule{inherited, r.rules.local} {
		for _, rule := range list {
			for _, setting := range rule.settings {
				r.M.Step(4)
				key, given, assigned := strings.Cut(setting, "=")
				switch {
				case strings.TrimLeft(key, "-!") != name || rule.pattern.Match(r.M, path[rule.skip:], false) == nil:
				case assigned || key[0] == '!':
					value = given
				case key[0] == '-':
					value = Off
				default:
					value = On
				}
			}
		}
	}
	return value
}

// endings says whether a path's line ends are normalised, whether only if it looks like text, and whether it gets
// CRLF in the work tree.
func (r *Repo) endings(path string) (normalise, guess, crlf bool) {
	for _, name := range [...]string{"filter", "ident", "working-tree-encoding"} {
		if value := r.Attribute(path, name); value != "" && value != Off {
			fail.Refuse("the attribute "+strings.TrimSuffix(name+"="+value, "="+On)+" of '"+path+"'", "")
		}
	}
	kind, eol := r.Attribute(path, "text"), r.Attribute(path, "eol")
	input := r.Config.Get("core.autocrlf") == "input"
	automatic := !input && r.Config.Bool("core.autocrlf", false)
	if kind == Off || kind == "" && eol == "" && !input && !automatic {
		return false, false, false
	}
	return true, kind == "auto" || kind == "" && eol == "", eol == "crlf" || eol == "" && (automatic || !input && r.Config.Get("core.eol") == "crlf")
}

var crlf, lf = []byte("\r\n"), []byte("\n")

func looksLikeText(data []byte) bool {
	return !text.IsBinary(data) && bytes.Count(data, crlf[:1]) == bytes.Count(data, crlf)
}

// Normalise turns a file of the work tree into what is stored.
func (r *Repo) Normalise(path string, data []byte) []byte {
	normalise, guess, _ := r.endings(path)
	if !normalise || !bytes.Contains(data, crlf) || guess && (!looksLikeText(data) || !r.Renormalise && bytes.Contains(r.Blob(r.Index().File(path, 0)), crlf)) {
		return data
	}
	r.M.Reserve(len(data))
	r.M.Step(len(data) >> 2)
	return bytes.ReplaceAll(data, crlf, lf)
}

// localise turns what is stored into a file of the work tree.
func (r *Repo) localise(path string, data []byte) []byte {
	if _, guess, wanted := r.endings(path); !wanted || guess && (text.IsBinary(data) || bytes.Contains(data, crlf[:1])) {
		return data
	}
	r.M.ReserveEach(len(data), 3)
	r.M.Step(len(data))
	return bytes.ReplaceAll(bytes.ReplaceAll(data, crlf, lf), lf, crlf)
}
