package sed

import (
	"context"
	"testing"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// untilLimit runs work, and lets any panic but a limit's pass.
func untilLimit(work func()) {
	defer func() {
		if recovered := recover(); recovered != nil {
			if _, limit := recovered.(*budget.Stop); !limit {
				panic(recovered)
			}
		}
	}()
	work()
}

func FuzzScript(f *testing.F) {
	f.Add(`1,/b/{s/\(a\)\|[/]/\u\1&/2g;y/aé/\nb/};$!N;P;D`)
	f.Add(":a;0~2!{x;G;ta};l 3;a\\\n text\n2,+1c x")
	f.Fuzz(func(t *testing.T, script string) {
		m := budget.NewMeter(context.Background(), budget.Limits{Steps: 1e5})
		c := &command.Call{Meter: *m, Stdin: stream.FromBytes(m.Budget, []byte("aa\nb\n\nc\nd\né"))}
		e := editor{c: c, Sandbox: true, delimiter: '\n', stdout: output{Writer: stream.Direct(m.Budget, stream.Discard)}}
		untilLimit(func() {
			if err := e.parse([]Source{{Text: script}}); err == nil {
				_ = e.run(nil)
			} else if err.Error() == "" {
				t.Error("a fault has no message")
			}
		})
	})
}
