package datetime

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// The failures of [Parse].
var (
	ErrInvalid = errors.New("invalid date")
	ErrNoClock = errors.New("the date depends on the current time, and this shell has no clock")
)

// maxLength is far beyond any real date, and makes the cost of parsing one a constant.
const maxLength = 1024

// Parse reads a date as GNU date -d does: ISO 8601, RFC 2822, @epoch, names of months and days, and relative items
// such as "3 days ago". A date without a zone is in zone, and so is the result. Now is asked only if the text needs it.
func Parse(text string, zone *time.Location, now func() (time.Time, bool)) (time.Time, error) {
	if text = strings.TrimSpace(text); len(text) > maxLength {
		return time.Time{}, ErrInvalid
	}
	p := parser{zone: zone}
	if rest, ok := strings.CutPrefix(text, `TZ="`); ok {
		name, rest, _ := strings.Cut(rest, `"`)
		p.zone, text = Zone(name), rest
	}
	if number, ok := strings.CutPrefix(strings.TrimSpace(text), "@"); ok && number != "" {
		seconds, rest := readNumber(strings.TrimSpace(number))
		if rest != "" || seconds.digits == 0 || max(seconds.value, -seconds.value) > 1<<55 {
			return time.Time{}, ErrInvalid
		}
		return time.Unix(seconds.value, seconds.nanos).In(zone), nil
	}
	for p.tokens = tokenize(strings.ToLower(text)); len(p.tokens) > 0; {
		if !p.item() || max(p.dates, p.times, p.zones, p.weekdays) > 1 {
			return time.Time{}, ErrInvalid
		}
	}
	t, err := p.resolve(now)
	return t.In(zone), err
}

// token is a number if it has digits, and otherwise a word or one mark.
type token struct {
	text             string
	value, nanos     int64
	digits           int
	signed, negative bool
	fractional       bool
}

func (t token) unsigned() bool { return t.digits > 0 && !t.signed && !t.fractional }

func tokenize(text string) []token {
	for tokens := make([]token, 0, 10); ; {
		if text = strings.TrimLeft(text, " \t\r\n"); text == "" {
			return tokens
		}
		end := 1
		switch c := text[0]; {
		case c == '(':
			_, text, _ = strings.Cut(text, ")")
			continue
		case isLetter(c):
			end = span(text, func(c byte) bool { return isLetter(c) || c == '.' })
		case c == '+' || c == '-' || isDigit(c):
			var number token
			if number, text = readNumber(text); number.digits > 0 || number.text != "" {
				tokens = append(tokens, number)
			}
			continue
		}
		tokens, text = append(tokens, token{text: strings.ReplaceAll(text[:end], ".", "")}), text[end:]
	}
}

// readNumber returns an empty token for a sign that no number follows, which means nothing.
func readNumber(text string) (t token, rest string) {
	if text[0] == '+' || text[0] == '-' {
		t.signed, t.negative, text = true, text[0] == '-', strings.TrimLeft(text[1:], " \t")
	}
	if t.digits = span(text, isDigit); t.digits == 0 {
		return token{}, text
	}
	value, err := strconv.ParseInt(text[:t.digits], 10, 64)
	if t.value, rest = value, text[t.digits:]; err != nil {
		return token{text: "overflow"}, rest
	}
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
		end := 1 + span(rest[1:], isDigit)
		t.nanos, _ = strconv.ParseInt((rest[1:end] + "00000000")[:9], 10, 64)
		t.fractional, rest = true, rest[end:]
	}
	if t.negative {
		t.value, t.nanos = -t.value, -t.nanos
	}
	return t, rest
}

// shift is a relative item, or their sum.
type shift struct{ months, days, seconds, nanos int64 }

type parser struct {
	tokens                        []token
	zone                          *time.Location
	dates, times, zones, weekdays int // how many of each were seen
	year, month, day              int64
	hour, minute, second, nanos   int64
	weekday, ordinal              int64
	shift                         shift
	hasYear, relative             bool
}

func (p *parser) at(i int) token {
	if i < len(p.tokens) {
		return p.tokens[i]
	}
	return token{}
}

func (p *parser) take() token {
	t := p.at(0)
	p.skip(1)
	return t
}

func (p *parser) skip(n int) { p.tokens = p.tokens[min(n, len(p.tokens)):] }

func (p *parser) accept(text string) bool {
	found := p.at(0).text == text
	if found {
		p.skip(1)
	}
	return found
}

// countAt reports whether token i is the number of a relative item.
func (p *parser) countAt(i int) bool { return p.at(i).digits > 0 && unitOf(p.at(i+1).text) != shift{} }

func (p *parser) item() bool {
	switch first := p.at(0); {
	case p.countAt(0):
		return p.relativeItem(p.take())
	case first.digits == 0:
		return p.wordItem()
	case !first.unsigned():
		return false
	}
	return p.numberItem()
}

func (p *parser) relativeItem(count token) bool {
	unit := unitOf(p.take().text)
	if p.accept("ago") {
		count.value, count.nanos = -count.value, -count.nanos
	} else {
		p.accept("hence")
	}
	p.relative = true
	p.shift.months += unit.months * count.value
	p.shift.days += unit.days * count.value
	p.shift.seconds += unit.seconds * count.value
	p.shift.nanos += count.nanos
	return max(count.value, -count.value) < 1<<40 && (!count.fractional || unit.seconds == 1)
}

func (p *parser) wordItem() bool {
	if unitOf(p.at(0).text) != (shift{}) {
		return p.relativeItem(token{value: 1})
	}
	word := p.take().text
	if days := indexOf("yesterday today tomorrow", strings.Replace(word, "now", "today", 1)); days >= 0 {
		p.shift.days, p.relative = p.shift.days+days-1, true
		return true
	}
	if ordinal, ok := ordinalOf(word); ok {
		if unitOf(p.at(0).text) != (shift{}) {
			return p.relativeItem(token{value: ordinal})
		}
		p.ordinal = ordinal
		return p.weekdayItem(p.take().text)
	}
	if month := monthOf(word); month > 0 {
		return p.monthFirst(month)
	}
	if minutes, ok := offsetOf(word); ok {
		if p.accept("dst") {
			minutes += 60
		}
		return p.zoneItem(minutes)
	}
	return p.weekdayItem(word)
}

func (p *parser) weekdayItem(word string) bool {
	p.weekday, p.weekdays = weekdayOf(word), p.weekdays+1
	p.accept(",")
	return p.weekday >= 0
}

// zoneItem sets the zone to an offset, plus any correction such as -0500 or +05:30 that comes next.
func (p *parser) zoneItem(minutes int64) bool {
	if p.at(0).signed && !p.countAt(0) {
		t := p.take()
		hours, rest := max(t.value, -t.value), int64(0)
		if p.accept(":") {
			rest = p.take().value
		} else if t.digits > 2 {
			hours, rest = hours/100, hours%100
		}
		if hours > 24 || rest > 99 || rest < 0 {
			return false
		}
		if rest += 60 * hours; t.negative {
			rest = -rest
		}
		minutes += rest
	}
	p.zone, p.zones = time.FixedZone("", int(minutes*60)), p.zones+1
	return true
}

func (p *parser) setDate(month, day int64) { p.month, p.day, p.dates = month, day, p.dates+1 }

func (p *parser) setYear(t token) {
	if p.year, p.hasYear = max(t.value, -t.value), true; t.digits == 2 {
		p.year = 1969 + (p.year+31)%100
	}
}

func (p *parser) monthFirst(month int64) bool {
	day := p.take()
	p.setDate(month, max(day.value, -day.value))
	if day.negative && p.at(0).negative || p.accept(",") {
		p.setYear(p.take())
	}
	return day.digits > 0
}

func (p *parser) numberItem() bool {
	first, next := p.at(0), p.at(1)
	switch {
	case next.text == ":" || next.text == "am" || next.text == "pm":
		return p.timeItem()
	case next.text == "/":
		return p.slashedDate()
	case next.negative && p.at(2).negative:
		p.setYear(first)
		p.setDate(-next.value, -p.at(2).value)
		p.skip(3)
		return !p.accept("t") || p.timeItem()
	case monthOf(next.text) > 0:
		p.setDate(monthOf(next.text), first.value)
		if p.skip(2); p.at(0).digits > 0 && p.at(1).text != ":" && !p.countAt(0) {
			p.setYear(p.take())
		}
		return true
	case weekdayOf(next.text) >= 0:
		p.ordinal = min(p.take().value, 1<<30)
		return p.weekdayItem(p.take().text)
	}
	p.bareNumber(p.take())
	return true
}

func (p *parser) bareNumber(t token) {
	switch {
	case p.dates > 0 && !p.hasYear && !p.relative && (p.times > 0 || t.digits > 2):
		p.setYear(t)
	case t.digits > 4:
		p.setYear(token{value: t.value / 10000, digits: t.digits - 4})
		p.setDate(t.value/100%100, t.value%100)
		p.accept("t")
	case t.digits > 2:
		p.hour, p.minute, p.times = t.value/100, t.value%100, p.times+1
	default:
		p.hour, p.times = t.value, p.times+1
	}
}

func (p *parser) slashedDate() bool {
	first, second := p.at(0), p.at(2)
	p.skip(3)
	switch {
	case !p.accept("/"):
		p.setDate(first.value, second.value)
	case first.digits >= 4:
		p.setYear(first)
		p.setDate(second.value, p.take().value)
	case p.at(0).unsigned():
		p.setDate(first.value, second.value)
		p.setYear(p.take())
	default:
		return false
	}
	return second.unsigned()
}

func (p *parser) timeItem() bool {
	ok := p.at(0).unsigned()
	if p.hour, p.times = p.take().value, p.times+1; p.accept(":") {
		ok = ok && p.at(0).unsigned()
		if p.minute = p.take().value; p.accept(":") {
			seconds := p.take()
			p.second, p.nanos, ok = seconds.value, seconds.nanos, ok && seconds.digits > 0 && !seconds.signed
		}
	}
	if half := indexOf("am pm", p.at(0).text); half >= 0 {
		ok = ok && 1 <= p.hour && p.hour <= 12
		p.hour = p.hour%12 + 12*half
		p.skip(1)
	} else if p.at(0).signed {
		// As in GNU, "10:00 +1 day" is ten o'clock in the zone +1, and a day.
		sign := p.tokens[:min(len(p.tokens), 3)]
		if p.at(1).text != ":" {
			sign = sign[:1]
		}
		rest := p.tokens[len(sign):]
		p.tokens = sign
		ok = p.zoneItem(0) && ok
		p.tokens = rest
	}
	return ok
}

func (p *parser) resolve(now func() (time.Time, bool)) (time.Time, error) {
	if !p.hasYear {
		t, ok := now()
		if !ok {
			return t, ErrNoClock
		}
		t = t.In(p.zone)
		if p.year = int64(t.Year()); p.dates == 0 {
			p.month, p.day = int64(t.Month()), int64(t.Day())
		}
		if p.relative && p.dates+p.times+p.weekdays == 0 {
			return p.shift.apply(t), nil
		}
	}
	if max(p.year, p.month, p.day, p.hour, p.minute, p.second) > 1<<30 {
		return time.Time{}, ErrInvalid
	}
	t := time.Date(int(p.year), time.Month(p.month), int(p.day), int(p.hour), int(p.minute), int(p.second), int(p.nanos), p.zone)
	if int64(t.Month()) != p.month || int64(t.Day()) != p.day || int64(t.Hour()) != p.hour || int64(t.Minute()) != p.minute {
		return t, ErrInvalid
	}
	if p.weekdays > 0 && p.dates == 0 {
		ahead := (p.weekday - int64(t.Weekday()) + 7) % 7
		if p.ordinal > 0 && ahead > 0 {
			p.ordinal--
		}
		t = t.AddDate(0, 0, int(ahead+7*p.ordinal))
	}
	return p.shift.apply(t), nil
}

func (s shift) apply(t time.Time) time.Time {
	if s.months != 0 || s.days != 0 {
		t = t.AddDate(0, int(s.months), int(s.days))
	}
	return time.Unix(t.Unix()+s.seconds, int64(t.Nanosecond())+s.nanos)
}
