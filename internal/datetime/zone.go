// Package datetime formats and parses times as GNU date does. It reads neither the host's clock nor its zones.
package datetime

import (
	"archive/zip"
	_ "embed" // for the zone database
	"io/fs"
	"strings"
	"sync"
	"time"
)

// zoneArchive is the IANA database, which is in the public domain, as Go packs it. time.LoadLocation would look at
// the host's files and environment before a copy of its own.
//
//go:generate cp $GOROOT/lib/time/zoneinfo.zip .
//go:embed zoneinfo.zip
var zoneArchive string

var zones = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(strings.NewReader(zoneArchive), int64(len(zoneArchive)))
})

// Zone returns the zone for a value of TZ: a name such as Europe/Paris, or a POSIX rule such as EST5EDT,M3.2.0,M11.1.0.
// An empty one is UTC, and so, as in the C library, is one that is neither.
func Zone(tz string) *time.Location {
	if tz = strings.TrimPrefix(tz, ":"); tz == "" || tz == "UTC" || len(tz) > 255 {
		return time.UTC
	}
	var data []byte
	archive, err := zones()
	if err == nil {
		data, err = fs.ReadFile(archive, strings.TrimPrefix(tz, "/usr/share/zoneinfo/"))
	}
	if err != nil {
		data = ruleData(tz)
	}
	if zone, err := time.LoadLocationFromTZData(tz, data); err == nil {
		return zone
	}
	return time.UTC
}

// ruleData makes a TZif file with no transitions, whose footer is the rule. Where that is no rule, what remains is
// UTC under the rule's leading letters.
func ruleData(rule string) []byte {
	name := rule[:span(rule, isLetter)]
	if len(name) < 3 {
		name = ""
	}
	header := make([]byte, 44)
	copy(header, "TZif2")
	header[39], header[43] = 1, byte(min(len(name), 254)+1) // one local time type, and its name
	block := string(header) + "\x00\x00\x00\x00\x00\x00" + name[:header[43]-1] + "\x00"
	return []byte(block + block + "\n" + rule + "\n")
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// span is the length of the longest prefix whose bytes all pass the test.
func span(text string, test func(byte) bool) int {
	n := 0
	for n < len(text) && test(text[n]) {
		n++
	}
	return n
}
