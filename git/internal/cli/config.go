package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/internal/regex"
)

// directory makes a directory if it is missing, and returns its real path.
func (g *git) directory(name string) string {
	repo.Check(g.Files.MkdirAll(name), "create directory", name)
	dir, err := g.Files.RealPath(name)
	repo.Check(err, "open", name)
	return dir
}

func (g *git) init() {
	g.expect(0, 1)
	branch := cmp.Or(g.value("--initial-branch"), g.ReadConfig().Get("init.defaultbranch"), "master")
	if !repo.ValidRef(repo.Heads + branch) {
		fail.Fatal("invalid initial branch name: '%s'", branch)
	}
	dir := g.directory(g.arg(0, "."))
	existed := g.Open(dir) != nil
	made := g.Init(dir, branch, g.has("--bare"))
	if !existed && !g.has("-b") && made.Config.Get("init.defaultbranch") == "" {
		g.tell("hint: Using 'master' as the name for the initial branch. To choose another, use\nhint: \tgit init -b <name>")
	}
	g.say("%s Git repository in %s/", pick(existed, "Reinitialized existing", "Initialized empty"), made.Dir)
}

func (g *git) config() {
	name := cmp.Or(g.value("--file"), pick(g.has("--global"), g.GlobalConfig(), ""))
	writes := g.has("--unset", "--unset-all", "--remove-section", "--rename-section") || len(g.operands()) > 1 && !g.has("--get", "--get-all", "--get-regexp")
	if name == "" && (writes || g.has("--local")) {
		if g.Dir == "" {
			fail.Fatal("not in a git directory")
		}
		name = g.Path("config")
	}
	if !writes && name == "" {
		g.printSettings(g.Config)
		return
	}
	file, key := g.ConfigFile(name), g.arg(0, "")
	switch {
	case !writes:
		g.printSettings(file.Settings)
	case g.has("--remove-section", "--rename-section"):
		if g.expect(pick(g.has("--remove-section"), 1, 2), pick(g.has("--remove-section"), 1, 2)); !file.RenameSection(key, g.arg(1, "")) {
			fail.Fatal("no such section: %s", key)
		}
	case len(g.operands()) != pick(g.has("--unset", "--unset-all"), 1, 2):
		fail.Refuse("config with a pattern for values", "")
	case len(file.Settings.All(repo.CanonicalKey(key))) > 1 && !g.has("--add", "--unset-all", "--replace-all"):
		fail.With(5, "warning: %s has multiple values%s", key, pick(g.has("--unset"), "", "\nerror: cannot overwrite multiple values with a single value"))
	case g.has("--unset", "--unset-all"):
		if !file.Unset(key) {
			fail.With(5, "")
		}
	default:
		if g.has("--replace-all") {
			file.Unset(key)
		}
		file.Set(key, g.typed(repo.Setting{Key: key, Value: g.arg(1, "")}), g.has("--add"))
	}
}

func (g *git) typed(s repo.Setting) string {
	switch kind := cmp.Or(g.value("--type"), strings.TrimPrefix(g.last("--bool", "--int"), "--")); kind {
	case "bool":
		return strconv.FormatBool(s.Bool())
	case "int":
		if _, err := strconv.Atoi(s.Value); err != nil {
			fail.Fatal("bad numeric config value '%s' for '%s': invalid unit", s.Value, s.Key)
		}
	case "":
	default:
		fail.Refuse("config --type="+kind, "")
	}
	return s.Value
}

func (g *git) printSettings(settings repo.Config) {
	named := g.has("--list", "--get-regexp")
	g.expect(pick(g.has("--list"), 0, 1), pick(g.has("--list"), 0, 1))
	matches := func(key string) bool { return g.has("--list") || key == repo.CanonicalKey(g.arg(0, "")) }
	if g.has("--get-regexp") {
		re := g.compile(regex.Extended, regex.Options{IgnoreCase: true}, g.arg(0, ""))
		matches = func(key string) bool { return re.Match(g.Kept, []byte(key)) }
	}
	var lines []string
	for _, s := range settings {
		if !matches(s.Key) {
			continue
		}
		line := g.typed(s)
		if named {
			line = s.Key + pick(s.Bare || g.has("--name-only"), "", pick(g.has("--list"), "=", " ")+line)
		}
		if g.has("--show-origin") {
			line = pick(s.File == "", "command line:", "file:"+strings.TrimPrefix(s.File, g.Root)) + "\t" + line
		}
		lines = append(pick(named || g.has("--get-all"), lines, nil), line)
	}
	if lines == nil && g.has("--default") {
		lines = []string{g.value("--default")}
	} else if lines == nil && !g.has("--list") {
		fail.With(1, "")
	}
	g.out.PutString(strings.Join(lines, "\n") + pick(lines == nil, "", "\n"))
}
