package whelk_test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git"
	"github.com/whelk-sh/whelk/internal/scripttest"
	"github.com/whelk-sh/whelk/vfs/memfs"
	"github.com/whelk-sh/whelk/yq"
)

// optional are the commands that an embedder opts into.
func optional() []*command.Command {
	return []*command.Command{
		git.Command(git.Config{}),
		yq.Command(),
	}
}

func TestScripts(t *testing.T) {
	scripttest.Run(t, "testdata/scripts/*.txtar", func(*testing.T) whelk.Config {
		return whelk.Config{Root: memfs.New(), Commands: optional()}
	})
}

// Each script ends by itself or at a limit, and never through a fault. One that starts with "# limit: NAME" must end
// at that limit.
func TestRunaways(t *testing.T) {
	limits := whelk.Limits{Timeout: time.Second, Steps: 20_000_000, Memory: 32 << 20, Storage: 32 << 20}
	scripttest.Archives(t, "testdata/runaway/*.txtar", func(t *testing.T, _ string, archive *txtar.Archive) {
		for _, c := range scripttest.Cases(archive) {
			t.Run(c.Name, func(t *testing.T) {
				config := whelk.Config{Root: memfs.New(), Commands: optional(), Limits: limits}
				first, _, _ := strings.Cut(c.Script, "\n")
				limit, named := strings.CutPrefix(first, "# limit: ")
				if named && limit != "timeout" {
					config.Limits.Timeout = time.Minute // so that a slow machine meets the same limit
				}
				if got := scripttest.InWhelk(t, c, config); named && !strings.Contains(got, "limit exceeded: "+limit+"=") {
					t.Errorf("script:\n%s\ngot:\n%.2000s", c.Script, got)
				}
			})
		}
	})
}
