package repo

import (
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
)

// Setting is one value of a key, whose section and name are in lower case.
type Setting struct {
	Key, Value string
	// Bare marks a key with no "=", which is true.
	Bare bool
	File string

	start, end int // in the file
}

// Config is settings in order, of which the last for a key wins.
type Config []Setting

// Lookup returns the setting that wins.
func (c Config) Lookup(key string) (Setting, bool) {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting, true
		}
	}
	return Setting{}, false
}

// Get returns a key's value, or nothing.
func (c Config) Get(key string) string {
	setting, _ := c.Lookup(key)
	return setting.Value
}

// All returns each value of a key.
func (c Config) All(key string) (values []string) {
	for _, setting := range c {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// Bool returns a key's value as a truth.
func (c Config) Bool(key string, otherwise bool) bool {
	if setting, ok := c.Lookup(key); ok {
		return setting.Bool()
	}
	return otherwise
}

// Bool returns the value as a truth.
func (s Setting) Bool() bool {
	switch strings.ToLower(s.Value) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
		return s.Bare
	}
	n, err := strconv.Atoi(s.Value)
	if err != nil {
		fail.Fatal("bad boolean config value '%s' for '%s'", s.Value, s.Key)
	}
	return n != 0
}

// GlobalConfig is the path of the user's configuration in the sandbox.
func (s *Session) GlobalConfig() string {
	if name := s.Call.Getenv("GIT_CONFIG_GLOBAL"); name != "" {
		return name
	}
	return s.Call.Getenv("HOME") + "/.gitconfig"
}

// ReadConfig returns the user's settings, those of the files, and those of the command line.
func (s *Session) ReadConfig(files ...string) (config Config) {
	for _, name := range append([]string{s.Call.Getenv("HOME") + "/.config/git/config", s.GlobalConfig()}, files...) {
		config = append(config, s.ConfigFile(name).Settings...)
	}
	return append(config, s.Overrides...)
}

// ConfigFile is a file of settings. An edit is written at once, and keeps the rest of the text.
type ConfigFile struct {
	Settings Config

	session    *Session
	name, text string
	headers    []Setting
}

// ConfigFile reads a file of settings. A missing one is empty.
func (s *Session) ConfigFile(name string) *ConfigFile {
	f := &ConfigFile{session: s, name: name}
	f.text, _ = s.Slurp(name)
	f.parse()
	return f
}

const keyBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

func (f *ConfigFile) parse() {
	f.Settings, f.headers = nil, nil
	f.session.M.Step(len(f.text))
	section := ""
	for rest := strings.TrimPrefix(f.text, "\ufeff"); rest != ""; {
		var ok bool
		item := Setting{File: f.name, start: len(f.text) - len(rest)}
		switch rest = strings.TrimLeft(rest, " \t\r"); {
		case rest == "" || strings.IndexByte("\n#;", rest[0]) >= 0:
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		case rest[0] == '[':
			section, rest, ok = cutHeader(rest[1:])
			item.Key, item.end = section, len(f.text)-len(rest)
			f.headers = append(f.headers, item)
		default:
			after := strings.TrimLeft(rest, keyBytes)
			name := rest[:len(rest)-len(after)]
			after, assigned := strings.CutPrefix(strings.TrimLeft(after, " \t"), "=")
			item.Value, rest, ok = cutValue(after)
			item.Key, item.Bare, item.end = section+"."+strings.ToLower(name), !assigned, len(f.text)-len(rest)
			ok = ok && name != "" && (assigned || item.Value == "")
			f.Settings = append(f.Settings, item)
		}
		if f.session.Kept.Reserve(200 + len(item.Key) + len(item.Value)); !ok {
			fail.Fatal("bad config line %d in file %s", 1+strings.Count(f.text[:item.start], "\n"), f.name)
		}
	}
}

func cutHeader(text string) (section, rest string, ok bool) {
	rest = strings.TrimLeft(text, keyBytes+".")
	section = strings.ToLower(text[:len(text)-len(rest)])
	if quoted, found := strings.CutPrefix(strings.TrimLeft(rest, " \t"), `"`); found {
		name, i := []byte{'.'}, 0
		for ; i < len(quoted) && quoted[i] != '"' && quoted[i] != '\n'; i++ {
			if quoted[i] == '\\' && i+1 < len(quoted) {
				i++
			}
			name = append(name, quoted[i])
		}
		section, rest = section+string(name), strings.TrimPrefix(quoted[i:], `"`)
	}
	rest, ok = strings.CutPrefix(rest, "]")
	return section, strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n"), ok
}

func cutValue(text string) (value, rest string, ok bool) {
	var out []byte
	quoted, solid := false, 0 // the length without trailing blanks
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:solid]), rest, !quoted
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(out) > 0 {
				out = append(out, ' ')
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			if k := strings.IndexByte(`ntb\"`, text[i]); k >= 0 {
				out = append(out, "\n\t\b\\\""[k])
			} else if strings.HasPrefix(text[i:], "\r\n") {
				i++
			} else if text[i] != '\n' {
				return "", "", false
			}
		default:
			out = append(out, c)
		}
		solid = len(out)
	}
	return string(out[:solid]), "", !quoted
}

// CanonicalKey checks a key, and puts its section and name in lower case.
func CanonicalKey(key string) string {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	switch {
	case first <= 0:
		fail.With(2, "error: key does not contain a section: %s", key)
	case last == len(key)-1:
		fail.With(2, "error: key does not contain variable name: %s", key)
	case strings.Trim(key[:first]+key[last+1:], keyBytes) != "" || key[last+1] < 'A' || strings.Contains(key, "\n"):
		fail.Error("invalid key: %s", key)
	}
	return strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:])
}

func (f *ConfigFile) splice(start, end int, text string) {
	f.session.M.Reserve(len(f.text) + len(text))
	if start > 0 && f.text[start-1] != '\n' {
		text = "\n" + text
	}
	f.session.M.Release(len(f.text))
	f.text = f.text[:start] + text + f.text[end:]
	f.parse()
}

func (f *ConfigFile) save() { f.session.Publish(f.name, f.text) }

func header(section string) string {
	if name, sub, ok := strings.Cut(section, "."); ok {
		return "[" + name + ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(sub) + "\"]\n"
	}
	return "[" + section + "]\n"
}

// Set gives a key a value: in place of its last one or, with add, as one more.
func (f *ConfigFile) Set(key, value string, add bool) {
	canonical, dot := CanonicalKey(key), strings.LastIndexByte(key, '.')
	written := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(value)
	if strings.ContainsAny(value, "#;\r") || strings.Trim(value, " ") != value {
		written = `"` + written + `"`
	}
	line, at := "\t"+key[dot+1:]+" = "+written+"\n", -1
	for _, item := range f.headers {
		if item.Key == canonical[:dot] {
			at = item.end
		}
	}
	for _, item := range f.Settings {
		if strings.LastIndexByte(item.Key, '.') == dot && item.Key[:dot] == canonical[:dot] {
			at = max(at, item.end)
		}
	}
	if old, ok := f.Settings.Lookup(canonical); ok && !add {
		f.splice(old.start, old.end, line)
	} else if at >= 0 {
		f.splice(at, at, line)
	} else {
		f.splice(len(f.text), len(f.text), header(key[:dot])+line)
	}
	f.save()
}

// Unset removes every value of a key, and its section if that is left empty.
func (f *ConfigFile) Unset(key string) (found bool) {
	key = CanonicalKey(key)
	for old, ok := f.Settings.Lookup(key); ok; old, ok = f.Settings.Lookup(key) {
		if i := slices.IndexFunc(f.headers, func(h Setting) bool { return h.end == old.start }); i >= 0 && f.sectionEnd(i) == old.end {
			old.start = f.headers[i].start
		}
		f.splice(old.start, old.end, "")
		found = true
	}
	if found {
		f.save()
	}
	return found
}

func (f *ConfigFile) sectionEnd(i int) int {
	if i+1 < len(f.headers) {
		return f.headers[i+1].start
	}
	return len(f.text)
}

// RenameSection renames a section or, for an empty name, removes it.
func (f *ConfigFile) RenameSection(section, name string) (found bool) {
	for i, h := range slices.Backward(f.headers) {
		if h.Key == section && name == "" {
			f.splice(h.start, f.sectionEnd(i), "")
			found = true
		} else if h.Key == section {
			f.splice(h.start, h.end, header(name))
			found = true
		}
	}
	if found {
		f.save()
	}
	return found
}

// Configure edits the repository's own settings.
func (r *Repo) Configure(edit func(*ConfigFile)) {
	edit(r.ConfigFile(r.Path("config")))
	r.Config = r.ReadConfig(r.Path("config"))
}

// Set sets a key of the repository.
func (r *Repo) Set(key, value string) { r.Configure(func(f *ConfigFile) { f.Set(key, value, false) }) }
