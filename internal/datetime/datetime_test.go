package datetime

import (
	"errors"
	"testing"
	"time"

	"github.com/whelk-sh/whelk/internal/budget"
)

func wednesday() (time.Time, bool) { return time.Date(2024, 1, 31, 10, 20, 30, 0, time.UTC), true }

func TestParseAndFormat(t *testing.T) {
	m := budget.NewMeter(t.Context(), budget.Limits{})
	for _, c := range [][4]string{
		{"", "3 days ago", "%F %T", "2024-01-28 10:20:30"},
		{"", "next month", "%F", "2024-03-02"},
		{"", "last friday", "%c", "Fri Jan 26 00:00:00 2024"},
		{"", "next wed 3pm", "%F %r", "2024-02-07 03:00:00 PM"},
		{"", "Mon, 15 Jan 2024 10:30:00 -0500", "%s", "1705332600"},
		{"", "2024-01-15T10:30:00.25+05:30", "%T.%3N %Z", "05:00:00.250 UTC"},
		{"Asia/Kolkata", "@0", "%-d %_m %^b %10A %:z %q", "1  1 JAN   Thursday +05:30 1"},
		{"EST5EDT,M3.2.0,M11.1.0", "2024-07-01 12:00Z", "%H %Z %z", "08 EDT -0400"},
		{"UTC+3", "@0", "%H %Z", "21 UTC"},
		{"Nowhere/Land", "@0", "%H %Z %Q", "00 Nowhere %Q"},
	} {
		parsed, err := Parse(c[1], Zone(c[0]), wednesday)
		if got := Format(m, c[2], parsed); err != nil || got != c[3] {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
}

func TestWithoutClock(t *testing.T) {
	for text, want := range map[string]error{"yesterday": ErrNoClock, "Jan 5": ErrNoClock, "2024-01-05 +1 day": nil, "2024-02-30": ErrInvalid} {
		if _, err := Parse(text, time.UTC, func() (time.Time, bool) { return time.Time{}, false }); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2024-01-15T10:30:00+05:30 2 weeks ago", "CET-1CEST", "%_5d %::z %N")
	f.Fuzz(func(t *testing.T, text, tz, format string) {
		zone := Zone(tz)
		parsed, err := Parse(text, zone, wednesday)
		if err == nil && parsed.Location() != zone {
			t.Errorf("%q is in %v", text, parsed.Location())
		}
		if len(format) < 8 {
			Format(budget.NewMeter(t.Context(), budget.Limits{}), format, parsed)
		}
	})
}
