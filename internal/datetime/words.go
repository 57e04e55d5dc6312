package datetime

import (
	"strings"
	"time"
)

// indexOf returns the place of word in a list with spaces between, or -1.
func indexOf(list, word string) int64 {
	var i int64
	for candidate := range strings.SplitSeq(list, " ") {
		if candidate == word {
			return i
		}
		i++
	}
	return -1
}

func abbreviates(word, name string) bool {
	return strings.EqualFold(word, name) || strings.EqualFold(word, name[:3])
}

// monthOf returns 0 for a word that is no month.
func monthOf(word string) int64 {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) || word == "sept" && month == time.September {
			return int64(month)
		}
	}
	return 0
}

// weekdayOf returns -1 for a word that is no day.
func weekdayOf(word string) int64 {
	if indexOf("tues wednes thur thurs", word) >= 0 {
		word = word[:3]
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return int64(day)
		}
	}
	return -1
}

func ordinalOf(word string) (int64, bool) {
	i := indexOf("last this first next third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", word)
	if word == "next" { // it stands in the place of "second", which is a unit
		return 1, true
	}
	return i - 1, i >= 0
}

func unitOf(word string) shift {
	switch strings.TrimSuffix(word, "s") {
	case "year":
		return shift{months: 12}
	case "month":
		return shift{months: 1}
	case "fortnight":
		return shift{days: 14}
	case "week":
		return shift{days: 7}
	case "day":
		return shift{days: 1}
	case "hour":
		return shift{seconds: 3600}
	case "minute", "min":
		return shift{seconds: 60}
	case "second", "sec":
		return shift{seconds: 1}
	}
	return shift{}
}

var namedOffsets = [...]struct {
	minutes int64
	names   string
}{
	{0, "utc ut gmt z wet"}, {60, "bst west cet met mez wat"}, {120, "cest mest mesz eet sast cat"}, {180, "eest eat msk"},
	{240, "msd"}, {330, "ist"}, {480, "sgt"}, {540, "jst kst"}, {600, "gst"}, {720, "nzst"}, {780, "nzdt"},
	{-120, "brst"}, {-150, "ndt"}, {-180, "adt art brt clst"}, {-210, "nst"}, {-240, "ast edt clt"}, {-300, "est cdt"},
	{-360, "cst mdt"}, {-420, "mst pdt"}, {-480, "pst akdt"}, {-540, "akst hadt"}, {-600, "hst hast"}, {-720, "sst"},
}

// offsetOf returns the minutes east of UTC of a zone's abbreviation.
func offsetOf(word string) (int64, bool) {
	for _, offset := range namedOffsets {
		if indexOf(offset.names, word) >= 0 {
			return offset.minutes, true
		}
	}
	return 0, false
}
