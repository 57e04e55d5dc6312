package search

import (
	"encoding/base64"
	"fmt"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/internal/stream"
)

// putData writes bytes as rg's JSON has them: as text if they are UTF-8, and in base64 if not.
func (sc *scanner) putData(data []byte) {
	sc.meter.Step(len(data) >> 1)
	if !utf8.Valid(data) {
		sc.putString(`{"bytes":"`)
		for ; len(data) > 0; data = data[min(len(data), 18):] {
			sc.put(base64.StdEncoding.AppendEncode(sc.digits[:0], data[:min(len(data), 18)]))
		}
		sc.putString(`"}`)
		return
	}
	sc.putString(`{"text":"`)
	plain := 0
	for i, c := range data {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		sc.put(data[plain:i])
		switch plain = i + 1; c {
		case '"', '\\':
			sc.put(append(sc.digits[:0], '\\', c))
		case '\b', '\t', '\n', '\f', '\r':
			sc.put(append(sc.digits[:0], '\\', "btn fr"[c-'\b']))
		default:
			sc.put(fmt.Appendf(sc.digits[:0], `\u%04x`, c))
		}
	}
	sc.put(data[plain:])
	sc.putString(`"}`)
}

func (sc *scanner) openMessage(kind string) {
	sc.putString(`{"type":"`)
	sc.putString(kind)
	sc.putString(`","data":{"path":`)
	sc.putData(stream.Bytes(sc.name()))
}

func (sc *scanner) putField(key string, value int64, present bool) {
	if sc.putString(key); present {
		sc.putInt(value)
	} else {
		sc.putString("null")
	}
}

func (sc *scanner) printJSON(r *record, matches []span, first bool) {
	if first {
		sc.openMessage("begin")
		sc.putString("}}\n")
	}
	if r.selected {
		sc.openMessage("match")
	} else {
		sc.openMessage("context")
	}
	sc.putString(`,"lines":`)
	sc.putData(r.text)
	sc.putField(`,"line_number":`, r.number, sc.numbers)
	sc.putField(`,"absolute_offset":`, r.offset, true)
	sc.putString(`,"submatches":[`)
	searched := 0
	for i, match := range matches {
		if i > 0 {
			sc.putByte(',')
		}
		sc.putString(`{"match":`)
		if sc.putData(r.text[match.start:match.end]); sc.replaces {
			sc.replaced = sc.replaced[:0]
			sc.expand(r, match, searched)
			sc.putString(`,"replacement":`)
			sc.putData(sc.replaced)
		}
		sc.putField(`,"start":`, int64(match.start), true)
		sc.putField(`,"end":`, int64(match.end), true)
		sc.putByte('}')
		searched = match.end
	}
	sc.putString("]}}\n")
}

func (sc *scanner) endJSON() {
	if !sc.anyShown {
		return
	}
	sc.bytesOfMessages = sc.bytesPrinted + int64(len(sc.out)-sc.start)
	sc.openMessage("end")
	sc.putField(`,"binary_offset":`, sc.binaryOffset, sc.isBinary)
	sc.putString(fmt.Sprintf(`,"stats":{"elapsed":{"secs":0,"nanos":0,"human":"0.000000s"},"searches":1,"searches_with_match":%d,`+
		`"bytes_searched":%d,"bytes_printed":%d,"matched_lines":%d,"matches":%d}}}`+"\n",
		sc.matchedFiles, sc.bytesRead, sc.bytesOfMessages, sc.lines, sc.matches))
}

// printTotals ends the output of --json or --stats. Times are zero, since nothing may reveal the clock.
func (s *searcher) printTotals() {
	const noTime = `{"human":"0.000000s","nanos":0,"secs":0}`
	t := &s.totals
	if s.json {
		s.c.Stdout.Printf(`{"data":{"elapsed_total":%s,"stats":{"bytes_printed":%d,"bytes_searched":%d,"elapsed":%[1]s,`+
			`"matched_lines":%[4]d,"matches":%d,"searches":%d,"searches_with_match":%d}},"type":"summary"}`+"\n",
			noTime, t.bytesOfMessages, t.bytesRead, t.lines, t.matches, t.files, t.matchedFiles)
		return
	}
	if s.mode != printLines {
		t.bytesPrinted = 0
	}
	s.c.Stdout.Printf("\n%d matches\n%d matched lines\n%d files contained matches\n%d files searched\n%d bytes printed\n"+
		"%d bytes searched\n0.000000 seconds spent searching\n0.000000 seconds total\n",
		t.matches, t.lines, t.matchedFiles, t.files, t.bytesPrinted, t.bytesRead)
}
