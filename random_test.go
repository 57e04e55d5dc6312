package whelk_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/whelk-sh/whelk"
	"github.com/whelk-sh/whelk/internal/scripttest"
	"github.com/whelk-sh/whelk/vfs/memfs"
)

var randomScripts = flag.Int("scripts", 300, "how many random scripts -bash compares")

// grammar makes scripts: each <name> in a production is replaced by one of that name's productions.
var grammar = map[string][]string{
	"list": {"<command>", "<command>; <list>", "<command>\n<list>", "<command> && <command>", "<command> || <command>", "! <command>"},
	"command": {
		"show <word> <word>", "show <word>", "echo $?", "<name>=<word>", "<name>+=<word>", "a=(<word> <word>)", "a+=(<word>)", "a[<digit>]=<word>", "m[<key>]=<word>",
		"unset <name>", "unset 'a[<digit>]'", "set -- <word> <word>", "shift", "IFS=<ifs>", "(( <sum> ))", "[[ <test> ]]", "[ \"<piece>\" <compare> \"<piece>\" ]", "false",
		"if <list>; then <list>; else <list>; fi", "for <name> in <word> <word>; do <list>; done", "case <word> in <pattern>) <list>;; <pattern>) <list>;& *) echo other;; esac",
		"( <list> )", "{ <list>; } > .o$((++o)); cat .o$o", "f() { local <name>=<word>; <list>; return <digit>; }; f <word>", "<source> | <filter>", "<source> | <filter> | <filter>",
		"read <readflag> x y <<< <word>", "<source> | while read -r x y; do show \"$x\" $y; done", "printf '<format>|' <word>; echo", "( set <option>; <list>; echo on )",
		"declare -p <name> a m", "x=$( show <word>; <name>=<word>; false )", "eval 'show <piece>'", "cat <<E\n<piece> <piece>\nE\n:",
	},
	"name":  {"x", "y", "n"},
	"digit": {"0", "1", "2", "3"},
	"key":   {"k", "'a b'", "1", "z$n"},
	"ifs":   {"':'", "''", "' :'", "$' \\t\\n'", "'a'"},
	"word":  {"<piece>", "\"<piece>\"", "<piece><piece>", "\"<piece>\"<piece>", "'a  b'", "''", "{1..3}", "p{q,r}", "*.t", "$'x\\ty'", "-", "a:b::c", "é"},
	"piece": {
		"ab", "7", "$x", "$y", "${n}", "$1", "$#", "$*", "${a[@]}", "${a[*]}", "${a[<digit>]}", "${#a[@]}", "${!a[@]}", "${m[<key>]}", "${#x}", "$((<sum>))", "$(echo <word>)",
		"${<name>:-<piece>}", "${<name>+<piece>}", "${<name>:=z}", "${<name>#<pattern>}", "${<name>%%<pattern>}", "${<name>/<pattern>/_}", "${<name>//<pattern>/[&]}",
		"${x:<digit>:<digit>}", "${x: -<digit>}", "${a[@]:<digit>}", "${@:2}", "${x^^}", "${y@Q}", "${a[@]%<pattern>}",
	},
	"pattern":  {"*", "a*", "*b", "?", "[a-c]", "[!a]", "*:", "ab", "?*", "[[:digit:]]"},
	"sum":      {"<digit>", "i", "i++", "i += <digit>", "<sum> + <sum>", "<sum> * <digit>", "(<sum>) % 3", "<digit> < <digit>", "!i", "i ? <digit> : <digit>", "-<digit> ** 2", "${#a[@]}", "<digit> << <digit>"},
	"test":     {"-z <word>", "-n <word>", "<word> == <pattern>", "<word> != \"<piece>\"", "$x =~ ^(a|b)+(.*)$", "-v <name>", "<test> && <test>", "! <test>", "-f a.t", "i -lt <digit>"},
	"compare":  {"=", "!=", "-a", "-lt"},
	"readflag": {"", "-r", "-d :", "-n 2"},
	"format":   {"%s", "%5s", "%-3s", "%.1s", "%q", "%b", "%s=%s"},
	"option":   {"-e", "-f", "-o pipefail", "-eu"},
	"source":   {"cat a.t", "cat a.t b.t", "seq 12", "printf '%s\\n' <word> <word> <word>", "grep -n <regex> a.t b.t", "ls", "paste a.t b.t"},
	"regex":    {"a", "'^b'", "'[0-9]$'", "'a.*b'", "-E 'a|1'", "-w ab", "-v a", "-i B"},
	"filter": {
		"sort", "sort -n", "sort -ru", "sort -k2", "sort -t: -k2,2n", "uniq -c", "uniq -d", "head -n <digit>", "head -c 7", "tail -n <digit>", "tail -n +2", "wc", "wc -l", "cut -c2-4",
		"cut -d: -f2", "tr a-c X", "tr -d ' '", "tr -s ' a'", "grep <regex>", "grep -c <regex>", "grep -o <regex>", "sed 's/a/<&>/g'", "sed -n '2,3p'", "sed '$d'", "sed 'N;s/\\n/+/'",
		"awk '{print NF, $1}'", "awk -F: '{s += $2} END {print s}'", "rev", "tac", "nl", "paste -sd,", "xargs", "xargs -n2 echo", "fold -w 3", "jq -R .", "jq -Rsc 'split(\"\\n\")'", "base64", "od -c", "cat -A",
	},
}

func generate(random *rand.Rand, symbol string, depth int) string {
	choices := grammar[symbol]
	if depth > 5 { // the first productions are the ones that end soonest
		choices = choices[:min(len(choices), 1+len(choices)/3)]
	}
	var text strings.Builder
	for rest := choices[random.IntN(len(choices))]; rest != ""; {
		name, after, _ := strings.Cut(rest[1:], ">")
		if rest[0] == '<' && grammar[name] != nil {
			text.WriteString(generate(random, name, depth+1))
			rest = after
		} else {
			text.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	return text.String()
}

// Without -bash, the scripts only have to run without a fault.
func TestRandomScripts(t *testing.T) {
	const start = `exec 2>/dev/null; show() { printf '<%s>' "$@"; echo; }; printf 'b:2 a\nab:10\n\n B  a1\nab:10\n' > a.t; printf '3 b\né:1' > b.t
declare -A m; x='ab b:1' y=' a*' n=2 i=1 a=(p 'q b' ''); set -- 'u v' w
`
	for seed := range uint64(*randomScripts) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := scripttest.Case{Script: start + generate(random, "list", 0) + "\n" + generate(random, "list", 0) + "\nshow \"$x\" \"$y\" \"${a[@]}\" $i"}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			got := scripttest.InWhelk(t, c, whelk.Config{Root: memfs.New(), Limits: whelk.Limits{Depth: 20}})
			if !scripttest.AgainstBash() || strings.Contains(got, "limit exceeded") {
				return
			}
			if want := scripttest.InBash(t, c); got != want {
				t.Errorf("script:\n%s\ngot:\n%s\nwant:\n%s", strings.TrimPrefix(c.Script, start), got, want)
			}
		})
	}
}
