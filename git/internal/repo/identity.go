package repo

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/internal/datetime"
)

// Role is whose identity is meant.
type Role string

// The roles.
const (
	Author    Role = "Author"
	Committer Role = "Committer"
)

func (role Role) variable(what string) string {
	return "GIT_" + strings.ToUpper(string(role)) + "_" + what
}

// Person returns the name and address that are set for a role, either of which may be empty.
func (r *Repo) Person(role Role) object.Signature {
	find := func(what string) string {
		text := cmp.Or(r.Call.Getenv(role.variable(strings.ToUpper(what))), r.Config.Get(strings.ToLower(string(role))+"."+what), r.Config.Get("user."+what))
		return strings.Trim(strings.Map(func(c rune) rune {
			if c == '<' || c == '>' || c == '\n' {
				return -1
			}
			return c
		}, text), " \t\r.,:;\"'\\")
	}
	return object.Signature{Name: find("name"), Email: cmp.Or(find("email"), r.Call.Getenv("EMAIL"))}
}

// Identity returns the signature for a new commit or tag.
func (r *Repo) Identity(role Role) object.Signature {
	who := r.Person(role)
	if who.Name == "" || who.Email == "" {
		fail.With(128, "%s identity unknown\n\n*** Please tell me who you are.\n\nRun\n\n  git config --global user.email \"you@example.com\"\n"+
			"  git config --global user.name \"Your Name\"\n\nto set your account's default identity.\n"+
			"Omit --global to set the identity only in this repository.\n\nfatal: unable to auto-detect name or email address", role)
	}
	return r.Dated(who, role)
}

// Dated returns a signature with the date that is set for a role, or the present.
func (r *Repo) Dated(who object.Signature, role Role) object.Signature {
	when, ok := r.date(role)
	if !ok {
		fail.Refuse("dating a commit or tag in a shell without a clock", role.variable("DATE"))
	}
	return At(who, when)
}

// At returns a signature with a date.
func At(who object.Signature, when time.Time) object.Signature {
	who.When, who.Zone = when.Unix(), when.Format("-0700")
	return who
}

func (r *Repo) date(role Role) (time.Time, bool) {
	if text := r.Call.Getenv(role.variable("DATE")); text != "" {
		return r.ParseDate(text, false), true
	}
	now, ok := r.Call.Shell.Now()
	return now.In(r.Zone()), ok
}

// witness signs a log entry, which needs no identity. A date that is not known is written as zero.
func (r *Repo) witness() object.Signature {
	who := r.Person(Committer)
	who.Name, who.Email, who.Zone = cmp.Or(who.Name, "agent"), cmp.Or(who.Email, "agent@localhost"), "+0000"
	if when, ok := r.date(Committer); ok {
		return At(who, when)
	}
	return who
}

// Zone is the sandbox's time zone.
func (s *Session) Zone() *time.Location { return datetime.Zone(s.Call.Getenv("TZ")) }

// Now is the present, for what cannot do without it.
func (s *Session) Now() time.Time {
	now, ok := s.Call.Shell.Now()
	if !ok {
		fail.Refuse("a date relative to now in a shell without a clock", "")
	}
	return now
}

// ParseDate reads a date, in the zone that it names. One that is approximate may be as loose as "2.weeks", and takes
// the present time of day if it gives none, as in git.
func (s *Session) ParseDate(text string, approximate bool) time.Time {
	seconds, zone, _ := strings.Cut(strings.TrimPrefix(text, "@"), " ")
	if when, err := strconv.ParseInt(seconds, 10, 64); err == nil && (len(seconds) > 8 || text[0] == '@') {
		if zone == "" {
			return time.Unix(when, 0).In(s.Zone())
		}
		return object.Signature{When: when, Zone: zone}.Time()
	}
	words := text
	if approximate && !strings.Contains(text, ":") {
		words = strings.NewReplacer(".", " ", "_", " ").Replace(text)
		for _, unit := range []string{"second", "minute", "hour", "day", "week", "month", "year"} {
			if strings.HasSuffix(strings.TrimSuffix(words, "s"), " "+unit) && words[0] <= '9' {
				words += " ago"
			}
		}
		if words == "midnight" || words == "noon" {
			words = strings.NewReplacer("midnight", "00:00", "noon", "12:00").Replace(words)
		}
	}
	when, err := datetime.Parse(words, s.Zone(), s.Call.Shell.Now)
	if errors.Is(err, datetime.ErrNoClock) {
		s.Now()
	}
	if err != nil && approximate {
		fail.Refuse("the date '"+text+"'", "a form such as '2026-01-31 12:00' or '2 weeks ago'")
	}
	if err != nil || !approximate && !strings.Contains(text, ":") {
		fail.Fatal("invalid date format: %s", text)
	}
	if !strings.Contains(words, ":") {
		if now, ok := s.Call.Shell.Now(); ok && when.Format(time.TimeOnly) == "00:00:00" {
			hour, minute, second := now.In(s.Zone()).Clock()
			return when.Add(time.Duration(hour*3600+minute*60+second) * time.Second)
		}
		return when
	}
	if strings.HasSuffix(text, "Z") || strings.HasSuffix(text, "UTC") || strings.HasSuffix(text, "GMT") {
		return when.UTC()
	}
	if sign := strings.LastIndexAny(text, "+-"); sign > strings.IndexByte(text, ':') {
		return object.Signature{When: when.Unix(), Zone: (strings.ReplaceAll(text[sign:], ":", "") + "0000")[:5]}.Time()
	}
	return when
}
