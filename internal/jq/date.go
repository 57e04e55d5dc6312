package jq

import (
	"math"
	"time"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/datetime"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

func (t table) addDates() {
	universal := func(*machine) *time.Location { return time.FixedZone("GMT", 0) }
	local := func(m *machine) *time.Location {
		m.Step(1 << 10)
		return datetime.Zone(m.Command.Getenv("TZ"))
	}
	for names, zone := range map[[2]string]func(*machine) *time.Location{
		{"gmtime", "strftime"}: universal, {"localtime", "strflocaltime"}: local,
	} {
		t.plain(names[0], func(m *machine, in value) (value, error) { return m.breakDown(in, zone(m), names[0]) })
		t.unary(names[1], func(m *machine, in, format value) (value, error) { return m.formatTime(in, format, zone(m), names[1]) })
	}
	t.plain("mktime", func(m *machine, in value) (value, error) {
		if in.Kind() != jsonvalue.Array {
			return m.failure("mktime requires array inputs")
		}
		moment, ok := assemble(in, time.UTC)
		if !ok {
			return m.failure("mktime requires parsed datetime inputs")
		}
		return jsonvalue.Float(float64(moment.Unix())), nil
	})
	t.unary("strptime", (*machine).parseTime)
	t.plain("now", func(m *machine, _ value) (value, error) {
		now, ok := m.Command.Shell.Now()
		if !ok {
			return null, command.Unsupported("now, in a shell without a clock,", "")
		}
		return jsonvalue.Float(float64(now.UnixMicro()) / 1e6), nil
	})
}

// maxEpoch is about where the year no longer fits C's int.
const maxEpoch = 6.7e16

func (m *machine) breakDown(in value, zone *time.Location, name string) (value, error) {
	seconds := in.Float()
	switch {
	case in.Kind() != jsonvalue.Number:
		return m.failure("%s() requires numeric inputs", name)
	case !(math.Abs(seconds) < maxEpoch):
		return m.failure("error converting number of seconds since epoch to datetime")
	}
	return m.brokenDown(fieldsOf(time.Unix(int64(seconds), 0).In(zone)), seconds-math.Floor(seconds)), nil
}

// fields are the year, month from 0, day, hour, minute, second, weekday and day of the year from 0.
type fields [8]int

const (
	year = iota
	month
	day
	hour
	minute
	second
	weekday
	yearDay
)

func fieldsOf(t time.Time) fields {
	return fields{t.Year(), int(t.Month()) - 1, t.Day(), t.Hour(), t.Minute(), t.Second(), int(t.Weekday()), t.YearDay() - 1}
}

func (f fields) in(zone *time.Location) time.Time {
	return time.Date(f[year], time.Month(f[month]+1), f[day], f[hour], f[minute], f[second], 0, zone)
}

func (m *machine) brokenDown(f fields, fraction float64) value {
	m.Step(32)
	var values [len(f)]value
	for i, n := range f {
		values[i] = jsonvalue.Int(n)
	}
	values[second] = jsonvalue.Float(float64(f[second]) + fraction)
	return m.Heap.Array(values[:]...)
}

func assemble(in value, zone *time.Location) (time.Time, bool) {
	f := fields{year: 1900}
	for i, v := range in.Elements()[:min(in.Len(), len(f))] {
		if v.Kind() != jsonvalue.Number || math.IsNaN(v.Float()) {
			return time.Time{}, false
		}
		f[i] = position(v.Float())
	}
	return f.in(zone), true
}

func (m *machine) formatTime(in, format value, zone *time.Location, name string) (value, error) {
	moment, ok := time.Unix(int64(in.Float()), 0).In(zone), in.Kind() == jsonvalue.Number
	if in.Kind() == jsonvalue.Array {
		moment, ok = assemble(in, zone)
	}
	switch {
	case !ok:
		return m.failure("%s/1 requires parsed datetime inputs", name)
	case !(math.Abs(in.Float()) < maxEpoch):
		return m.breakDown(in, zone, name)
	case format.Kind() != jsonvalue.String:
		return m.failure("%s/1 requires a string format", name)
	}
	m.Step(64)
	return m.Heap.String(datetime.Format(m.Heap.Meter, format.Text(), moment)), nil
}
