package system

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/vfs"
)

// checkCommand returns why a command cannot be run, with status 126 or 127, after the words of subject. A missing
// command is a notice, as it is in the shell.
func checkCommand(c *command.Call, name, subject string) error {
	err := c.Shell.Find(name)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, vfs.ErrNotExist):
		c.Notice(c.Name + ": " + subject + ": " + err.Error())
		return command.Exit(127)
	}
	return command.Failf(126, "%s: %v", subject, err)
}

// parseInterval reads a number of seconds, or of the unit that s, m, h or d after it gives.
func parseInterval(text string) (time.Duration, error) {
	number, unit := text, 1.0
	if last := len(text) - 1; last > 0 && strings.IndexByte("smhd", text[last]) >= 0 {
		number, unit = text[:last], [...]float64{1, 60, 3600, 86400}[strings.IndexByte("smhd", text[last])]
	}
	seconds, err := strconv.ParseFloat(strings.TrimLeft(number, " "), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || seconds < 0 || math.IsNaN(seconds) {
		return 0, command.Usagef("invalid time interval %s", command.Curly(text))
	}
	return time.Duration(math.Ceil(min(seconds*unit*1e9, float64(forever)))), nil
}

const forever = time.Duration(1 << 61)

func noOperands(c *command.Call) error {
	if len(c.Args) > 0 {
		return command.Usagef("extra operand %s", command.Curly(c.Args[0]))
	}
	return nil
}
