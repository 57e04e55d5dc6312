package jq

import (
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

const blanks = " \t\n\v\f\r"

// timeParser reads a time as the C library's strptime does.
type timeParser struct {
	fields
	rest                          string
	hasDate, hasWeekday, hasDay   bool
	hasYearDay, twelveHours, isPM bool
}

func (m *machine) parseTime(in, format value) (value, error) {
	if !are(jsonvalue.String, in, format) {
		return m.failure("strptime/1 requires string inputs and arguments")
	}
	m.Step(in.Len() + 16*format.Len())
	p := timeParser{fields: fields{year: 1900, weekday: 8, yearDay: 367}, rest: in.Text()}
	if !p.parse(format.Text()) || p.rest != "" && !strings.Contains(blanks, p.rest[:1]) {
		return m.failure(`date "%s" does not match format "%s"`, in.Text(), format.Text())
	}
	p.complete()
	if p.rest != "" {
		return m.Heap.Push(m.brokenDown(p.fields, 0), m.Heap.Copy(p.rest)), nil
	}
	return m.brokenDown(p.fields, 0), nil
}

func (p *timeParser) complete() {
	f := &p.fields
	if p.twelveHours {
		if f[hour] %= 12; p.isPM {
			f[hour] += 12
		}
	}
	if !p.hasDate {
		return
	}
	if p.hasYearDay && !p.hasDay {
		date := fieldsOf(fields{year: f[year], day: f[yearDay] + 1}.in(time.UTC))
		f[month], f[day] = date[month], date[day]
	}
	if !p.hasWeekday {
		f[weekday] = fieldsOf(fields{f[year], f[month], f[day]}.in(time.UTC))[weekday]
	}
	if !p.hasYearDay {
		f[yearDay] = fieldsOf(fields{f[year], f[month], 1}.in(time.UTC))[yearDay] + f[day] - 1
	}
}

func (p *timeParser) parse(format string) (ok bool) {
	for ok = true; ok && format != ""; format = format[1:] {
		switch {
		case strings.Contains(blanks, format[:1]):
			p.rest = strings.TrimLeft(p.rest, blanks)
		case format[0] != '%':
			p.rest, ok = strings.CutPrefix(p.rest, format[:1])
		default:
			if format = strings.TrimLeft(format[1:], "_-^#0123456789EO"); format == "" {
				return false
			}
			p.hasDate = p.hasDate || strings.Contains("YymbBhde", format[:1])
			ok = p.conversion(format[0])
		}
	}
	return ok
}

func (p *timeParser) conversion(verb byte) (ok bool) {
	f := &p.fields
	var ignored int
	if i := strings.IndexByte("cDxFrRTXnt", verb); i >= 0 {
		return p.parse([...]string{"%a %b %e %T %Y", "%m/%d/%y", "%m/%d/%y", "%Y-%m-%d", "%I:%M:%S %p", "%H:%M", "%H:%M:%S", "%T", " ", " "}[i])
	}
	switch verb {
	case 'Y':
		return p.number(&f[year], 0, 9999)
	case 'y':
		ok = p.number(&f[year], 0, 99)
		f[year] = 1969 + (f[year]+31)%100
	case 'm':
		ok = p.number(&f[month], 1, 12)
		f[month]--
	case 'd', 'e':
		ok, p.hasDay = p.number(&f[day], 1, 31), true
	case 'j':
		ok, p.hasYearDay = p.number(&f[yearDay], 1, 366), true
		f[yearDay]--
	case 'H', 'k':
		ok, p.twelveHours = p.number(&f[hour], 0, 23), false
	case 'I', 'l':
		ok, p.twelveHours = p.number(&f[hour], 1, 12), true
	case 'M':
		return p.number(&f[minute], 0, 59)
	case 'S':
		return p.number(&f[second], 0, 61)
	case 'u', 'w':
		ok, p.hasWeekday = p.number(&f[weekday], 0, 7), true
		f[weekday] %= 7
	case 'U', 'V', 'W':
		return p.number(&ignored, 0, 53)
	case 'a', 'A':
		ok, p.hasWeekday = p.name(&f[weekday], 7, func(i int) string { return time.Weekday(i).String() }), true
	case 'b', 'B', 'h':
		return p.name(&f[month], 12, func(i int) string { return time.Month(i + 1).String() })
	case 'p':
		ok = p.name(&ignored, 2, func(i int) string { return [...]string{"AM", "PM"}[i] })
		p.isPM = ignored == 1
	case 's':
		seconds, err := strconv.ParseInt(p.take("0123456789"), 10, 56)
		p.fields, ok = fieldsOf(time.Unix(seconds, 0).UTC()), err == nil
	case 'Z':
		p.take(blanks)
		p.rest, ok = p.rest[strings.IndexAny(p.rest+" ", blanks):], true
	case 'z':
		return p.offset()
	case '%':
		p.rest, ok = strings.CutPrefix(p.rest, "%")
	}
	return ok
}

func (p *timeParser) take(set string) (taken string) {
	rest := strings.TrimLeft(p.rest, set)
	taken, p.rest = p.rest[:len(p.rest)-len(rest)], rest
	return taken
}

func (p *timeParser) number(into *int, low, high int) bool {
	p.take(" ")
	n, digits := 0, 0
	for width := len(strconv.Itoa(high)); digits < min(width, len(p.rest)) && p.rest[digits]-'0' <= 9 && n*10 <= high; digits++ {
		n = n*10 + int(p.rest[digits]-'0')
	}
	*into, p.rest = n, p.rest[digits:]
	return digits > 0 && n >= low && n <= high
}

func (p *timeParser) name(into *int, count int, name func(int) string) bool {
	for i := range count {
		full := name(i)
		for _, word := range [...]string{full, full[:min(len(full), 3)]} {
			if len(p.rest) >= len(word) && strings.EqualFold(p.rest[:len(word)], word) {
				*into, p.rest = i, p.rest[len(word):]
				return true
			}
		}
	}
	return false
}

// offset passes over a zone's offset, which jq does not apply.
func (p *timeParser) offset() (ok bool) {
	p.take(blanks)
	if p.rest, ok = strings.CutPrefix(p.rest, "Z"); ok || len(p.take("+-")) != 1 {
		return ok
	}
	digits := len(strings.Replace(p.take("0123456789:"), ":", "", 1))
	return digits == 2 || digits == 4
}
