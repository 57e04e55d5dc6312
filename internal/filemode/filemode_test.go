package filemode

import (
	"io/fs"
	"testing"
)

func TestApply(t *testing.T) {
	for _, c := range []struct {
		change string
		before fs.FileMode
		want   string
	}{
		{"755", 0o600, "-rwxr-xr-x"},
		{"+w", 0o444, "-rw-r--r--"},
		{"a+X,go-r", fs.ModeDir | 0o644, "drwx--x--x"},
		{"a+X", 0o644, "-rw-r--r--"},
		{"g=u,o=", 0o754, "-rwxrwx---"},
		{"u+s,+t", 0o644, "-rwSr--r-T"},
		{"700", fs.ModeDir | fs.ModeSetgid | 0o755, "drwx--S---"},
		{"00700", fs.ModeDir | fs.ModeSetgid | 0o755, "drwx------"},
		{"u-w+x", 0o644, "-r-xr--r--"},
	} {
		change, ok := Parse(c.change)
		if got := String(change.Apply(c.before, 0o022)); !ok || got != c.want {
			t.Errorf("%s on %v = %s, %v; want %s", c.change, c.before, got, ok, c.want)
		}
	}
	for _, bad := range []string{"", "u", "888", "17777", "u+q", "u+x,", "u+7"} {
		if _, ok := Parse(bad); ok {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("u+x,go=u-w")
	f.Add("=0644")
	f.Fuzz(func(t *testing.T, text string) {
		if change, ok := Parse(text); ok && !change.Apply(fs.ModeDir|0o750, 0o022).IsDir() {
			t.Errorf("%q changed the type", text)
		}
	})
}
