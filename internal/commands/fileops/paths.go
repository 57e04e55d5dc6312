package fileops

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/vfs"
)

// The one user and group of the sandbox.
const (
	ownerName = "agent"
	ownerID   = "1000"
)

var errMissingOperand = command.Usagef("missing operand")

func extraOperand(operand string) error {
	return command.Usagef("extra operand %s", command.Curly(operand))
}

// failure words an error as "cannot remove 'name': reason". It is nil if err is.
func failure(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", action, command.Quote(name), err)
}

// trimSlashes removes trailing slashes, but leaves the root.
func trimSlashes(name string) string {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" || name == "" {
		return trimmed
	}
	return "/"
}

func baseName(name string) string {
	if name == "" {
		return ""
	}
	return path.Base(name)
}

// dirName is path.Dir without cleaning.
func dirName(name string) string {
	name = trimSlashes(name)
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		return trimSlashes(name[:slash+1])
	}
	return "."
}

func statOf(c *command.Call, name string, follow bool) (vfs.Info, error) {
	if follow {
		return c.Files.Stat(name)
	}
	return c.Files.Lstat(name)
}

func isDirectory(c *command.Call, name string) bool {
	info, err := c.Files.Stat(name)
	return err == nil && info.IsDir()
}

// allocated is the space that a file would take on a disk with blocks of 4 KiB.
func allocated(info *vfs.Info) int64 {
	if info.IsSymlink() {
		return 0
	}
	return (info.Size + 4095) &^ 4095
}

func localZone(c *command.Call) *time.Location { return datetime.Zone(c.Getenv("TZ")) }

// confirm asks on stderr and reads the answer from stdin.
func confirm(c *command.Call, question string) bool {
	c.Stderr.PutString(c.Name + ": " + question + "? ")
	answer := c.Stdin.Line('\n')
	return len(answer) > 0 && answer[0]|0x20 == 'y'
}

// lineEnd is set by -z.
type lineEnd struct{ zero bool }

func (e lineEnd) putLine(c *command.Call, line string) {
	if c.Stdout.PutString(line); e.zero {
		c.Stdout.PutByte(0)
	} else {
		c.Stdout.PutByte('\n')
	}
}

// existence is how much of a path must exist.
type existence uint8

const (
	allButLast existence = iota
	everything
	nothing
)

// canonical returns the absolute path with no link, "." or ".." in it.
func canonical(c *command.Call, name string, need existence) (string, error) {
	if name == "" {
		return "", vfs.ErrNotExist
	}
	const maxLinks = 40
	resolved, rest := "/", c.Files.Abs(name)
	for links := 0; rest != ""; {
		part, after, slashed := strings.Cut(rest, "/")
		c.Scan(len(resolved) + len(part))
		if rest = after; part == "" || part == "." || part == ".." {
			resolved = path.Join(resolved, part)
			continue
		}
		next := vfs.Join(resolved, part)
		info, err := c.Files.Lstat(next)
		switch {
		case err != nil:
		case info.IsSymlink() && links == maxLinks:
			err = vfs.ErrLoop
		case info.IsSymlink():
			rest, err = c.Files.Readlink(next)
			if links, next = links+1, resolved; path.IsAbs(rest) {
				next = "/"
			}
			if slashed {
				rest += "/" + after
			}
		case slashed && !info.IsDir():
			err = vfs.ErrNotDir
		}
		lastIsMissing := errors.Is(err, vfs.ErrNotExist) && strings.Trim(rest, "/") == ""
		if resolved = next; err != nil && need != nothing && (need == everything || !lastIsMissing) {
			return "", err
		}
	}
	return resolved, nil
}

// relative spells one clean absolute path as seen from another.
func relative(target, from string) string {
	up := ""
	for ; !vfs.Within(target, from); from = path.Dir(from) {
		up += "../"
	}
	return path.Clean(up + strings.TrimPrefix(target[len(from):], "/"))
}
