package fileops

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/vfs"
)

type touchOptions struct {
	noCreate, noFollow, access, modify bool
	date, stamp, reference             string
}

var touch = command.Define(command.Spec[touchOptions]{
	Name:    "touch",
	Usage:   "[OPTION]... FILE...",
	Summary: "Set files' modification times, and create those that are missing.",
	Refused: "--time",
	Options: func() []command.Option[touchOptions] {
		return []command.Option[touchOptions]{
			command.Flag("-c --no-create", "create no file", func(o *touchOptions) { o.noCreate = true }),
			command.Text("-d --date=DATE", "use DATE, as date -d reads it", func(o *touchOptions, v string) { o.date = v }),
			command.Text("-t=STAMP", "use [[CC]YY]MMDDhhmm[.ss]", func(o *touchOptions, v string) { o.stamp = v }),
			command.Text("-r --reference=FILE", "use FILE's time", func(o *touchOptions, v string) { o.reference = v }),
			command.Flag("-h --no-dereference", "change a link and not its target", func(o *touchOptions) { o.noFollow, o.noCreate = true, true }),
			command.Flag("-m", "change the modification time", func(o *touchOptions) { o.modify = true }),
			command.Flag("-a", "leave it, unless -m is given; no access time is kept", func(o *touchOptions) { o.access = true }),
			command.NoEffect[touchOptions]("-f", "as in GNU touch"),
		}
	},
	Run: func(c *command.Call, o *touchOptions) error {
		when, err := o.time(c)
		if err != nil {
			return err
		}
		if len(c.Args) == 0 {
			return command.Usagef("missing file operand")
		}
		for _, name := range c.Args {
			_, err := statOf(c, name, !o.noFollow)
			if errors.Is(err, vfs.ErrNotExist) && name != "-" && !o.noCreate {
				err = c.Files.WriteFile(name, nil, vfs.Append, 0o666)
			} else if vfs.Missing(err) && !o.noFollow && (o.noCreate || name == "-") {
				continue
			}
			if err == nil && (o.modify || !o.access) {
				err = c.Files.Chtimes(name, when, !o.noFollow)
			}
			c.Report(failure("cannot touch", name, err))
		}
		return nil
	},
})

func (o *touchOptions) time(c *command.Call) (time.Time, error) {
	now := c.Shell.Now
	if o.stamp != "" && o.date+o.reference != "" {
		return time.Time{}, command.Usagef("cannot specify times from more than one source")
	}
	if o.reference != "" {
		info, err := statOf(c, o.reference, !o.noFollow)
		if err != nil || o.date == "" {
			return info.ModTime, failure("failed to get attributes of", o.reference, err)
		}
		now = func() (time.Time, bool) { return info.ModTime, true }
	}
	text := o.date
	if o.stamp != "" {
		text = spellStamp(o.stamp)
	} else if text == "" || text == "now" {
		return c.Files.Now(), nil
	}
	when, err := datetime.Parse(text, localZone(c), now)
	if errors.Is(err, datetime.ErrNoClock) {
		return when, command.Unsupported(command.Curly(o.date+o.stamp)+" in a shell without a clock", "a full date")
	} else if err != nil {
		return when, fmt.Errorf("invalid date format %s", command.Curly(o.date+o.stamp))
	}
	return when, nil
}

// spellStamp respells the argument of -t for the date parser.
func spellStamp(stamp string) string {
	digits, seconds, hasSeconds := strings.Cut(stamp, ".")
	if !hasSeconds {
		seconds = "00"
	}
	if n := len(digits); n != 8 && n != 10 && n != 12 || len(seconds) != 2 || strings.Trim(digits+seconds, "0123456789") != "" {
		return "invalid"
	}
	year, rest := digits[:len(digits)-8], digits[len(digits)-8:]
	return strings.TrimSuffix(rest[:2]+"/"+rest[2:4]+"/"+year, "/") + " " + rest[4:6] + ":" + rest[6:] + ":" + seconds
}
