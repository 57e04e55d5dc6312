package system

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/stream"
)

type dateOptions struct {
	date, list, reference, format string
	dated, utc                    bool
	line                          []byte
	formats                       int
}

var date = command.Define(command.Spec[dateOptions]{
	Name:       "date",
	Usage:      "[OPTION]... [+FORMAT]",
	Summary:    "Print the time, in the zone of TZ.",
	Notes:      "A FORMAT has GNU's conversions, flags and widths, such as %F %T, %s, %-d and %3N.",
	Refused:    "-s --set --debug --resolution",
	NeedsClock: true,
	Options: func() []command.Option[dateOptions] {
		return []command.Option[dateOptions]{
			command.Text("-d --date=DATE", "print DATE, such as 2024-05-01T12:00Z, @1700000000 or '3 days ago'",
				func(o *dateOptions, v string) { o.date, o.dated = v, true }),
			command.Text("-f --file=FILE", "-d for each line of FILE", func(o *dateOptions, v string) { o.list = v }),
			command.Text("-r --reference=FILE", "print FILE's modification time", func(o *dateOptions, v string) { o.reference = v }),
			command.Flag("-u --utc --universal", "use UTC", func(o *dateOptions) { o.utc = true }),
			command.Value("-I --iso-8601[=UNIT]", "ISO 8601, to the date, hours, minutes, seconds or ns", func(o *dateOptions, v string) error {
				unit, err := command.Choose("--iso-8601", cmp.Or(v, "date"), "hours", "minutes", "date", "seconds", "ns")
				o.setFormat(formatTo(unit, "T", ","))
				return err
			}),
			command.Value("--rfc-3339=UNIT", "RFC 3339, to the date, seconds or ns", func(o *dateOptions, v string) error {
				unit, err := command.Choose("--rfc-3339", v, "date", "seconds", "ns")
				o.setFormat(formatTo(unit, " ", "."))
				return err
			}),
			command.Flag("-R --rfc-email --rfc-2822 --rfc-822", "as in mail", func(o *dateOptions) { o.setFormat("%a, %d %b %Y %T %z") }),
		}
	},
	Run: func(c *command.Call, o *dateOptions) error {
		if err := o.settle(c.Args); err != nil {
			return err
		}
		zone := time.UTC
		if !o.utc {
			zone = datetime.Zone(c.Getenv("TZ"))
		}
		switch {
		case o.dated:
			return o.putParsed(c, o.date, zone)
		case o.list != "":
			for in := range c.Inputs([]string{o.list}, command.Complaints{}) {
				for line := in.Line('\n'); line != nil; line = in.Line('\n') {
					c.Report(o.putParsed(c, stream.String(command.Chomp(line, '\n')), zone))
				}
			}
		case o.reference != "":
			info, err := c.Files.Stat(o.reference)
			if err != nil {
				return fmt.Errorf("%s: %w", command.QuoteIfNeeded(o.reference), err)
			}
			o.put(c, info.ModTime.In(zone))
		default:
			now, _ := c.Shell.Now()
			o.put(c, now.In(zone))
		}
		return nil
	},
})

func formatTo(unit, beforeTime, beforeFraction string) string {
	clock := "%T"
	switch unit {
	case "date":
		return "%F"
	case "hours":
		clock = "%H"
	case "minutes":
		clock = "%R"
	case "ns":
		clock += beforeFraction + "%N"
	}
	return "%F" + beforeTime + clock + "%:z"
}

func (o *dateOptions) setFormat(format string) { o.format, o.formats = format, o.formats+1 }

func (o *dateOptions) settle(args []string) error {
	switch {
	case o.dated && o.list+o.reference != "" || o.list != "" && o.reference != "":
		return command.Usagef("the options to specify dates for printing are mutually exclusive")
	case len(args) > 1:
		return command.Usagef("extra operand %s", command.Curly(args[1]))
	case len(args) == 0:
	case strings.HasPrefix(args[0], "+"):
		o.setFormat(args[0][1:])
	case o.dated || o.list+o.reference != "":
		return command.Usagef("the argument %s lacks a leading '+';\nwhen using an option to specify date(s), any non-option\n"+
			"argument must be a format string beginning with '+'", command.Curly(args[0]))
	case len(args[0]) >= 8 && strings.Trim(args[0], "0123456789.") == "":
		return command.Unsupported("setting the clock", "")
	default:
		return fmt.Errorf("invalid date %s", command.Curly(args[0]))
	}
	if o.formats > 1 {
		return errors.New("multiple output formats specified")
	} else if o.formats == 0 {
		o.format = "%a %b %e %T %Z %Y"
	}
	return nil
}

func (o *dateOptions) putParsed(c *command.Call, text string, zone *time.Location) error {
	c.Step(256 + 8*len(text))
	t, err := datetime.Parse(text, zone, c.Shell.Now)
	if err != nil {
		return fmt.Errorf("%w %s", err, command.Curly(text))
	}
	o.put(c, t)
	return nil
}

func (o *dateOptions) put(c *command.Call, t time.Time) {
	o.line = datetime.Append(&c.Meter, o.line[:0], o.format, t)
	c.Stdout.Put(o.line)
	c.Stdout.PutByte('\n')
}
