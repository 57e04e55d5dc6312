package whelk_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/internal/scripttest"
)

// survive runs a script under small limits. Whatever it is, that must not be a fault.
func survive(t *testing.T, script string, args ...string) {
	t.Helper()
	limits := whelk.Limits{Timeout: 100 * time.Millisecond, Steps: 500_000, Memory: 8 << 20, Storage: 1 << 20}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "\x00", "")
	}
	newShell(t, whelk.Config{Limits: limits, Clock: time.Now, Commands: optional(), Capabilities: testTools()}).run(script, whelk.WithArgs(args...))
}

func FuzzScript(f *testing.F) {
	paths, _ := filepath.Glob("testdata/scripts/language*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, c := range scripttest.Cases(archive) {
			f.Add(c.Script)
		}
	}
	f.Add(`v='{"a":[1,{"b":2}]}'; echo ${v[a][1][b]} $((v[a][0])); store.put --id 1 --tags x; cap --search x`)
	f.Fuzz(func(t *testing.T, script string) { survive(t, script) })
}

func FuzzArithmetic(f *testing.F) {
	f.Add("a[1] += x++ ? 2**3 : 16#f % -b, m[k] <<= !~0", "3")
	f.Fuzz(func(t *testing.T, expression, value string) {
		survive(t, `declare -A m; x=$2; let "$1"; echo $(($1)) $((a[$1] + m[$2]))`, expression, value)
	})
}

func FuzzPrintf(f *testing.F) {
	f.Add(`%-+5.2f %*d %q %b %(%F)T \x41\u00e9`, "1.5e3")
	f.Fuzz(func(t *testing.T, format, argument string) {
		survive(t, `printf "$1" "$2" "$2"; echo -e "$1"; echo "${1@E}" "${1@P}"`, format, argument)
	})
}

func FuzzPattern(f *testing.F) {
	f.Add(`*([[:alpha:]]|?)!(é\*)[^a-c]`, "abé*d")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		survive(t, `shopt -s extglob; echo "${2#$1}${2%%$1}${2//$1/&}${2^^$1}" $1; [[ $2 == $1 || $2 =~ $1 ]]; find . -name "$1" $2`, pattern, text)
	})
}
