package command

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// ParseCount parses a count that is not negative. One too large for an int64 is the largest.
func ParseCount(text string) (int64, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(text, " \t"), "+"), 10, 63)
	return int64(n), err == nil || errors.Is(err, strconv.ErrRange)
}

// ParseSize is ParseCount with GNU's suffixes: b for 512, K or KiB for 1024, KB for 1000, and so on for M, G, T, P, E.
func ParseSize(text string) (int64, bool) {
	digits := strings.TrimRight(text, "bkmKMGTPEZYiB")
	suffix := text[len(digits):]
	if digits == "" && suffix != "" {
		digits = "1"
	}
	n, ok := ParseCount(digits)
	if suffix == "" || !ok {
		return n, ok
	}
	base, power := int64(1024), strings.Index("KMGTPEZY", strings.ToUpper(suffix[:1]))+1
	switch {
	case suffix == "b":
		base, power = 512, 1
	case power == 0:
		return 0, false
	case suffix[1:] == "B":
		base = 1000
	case suffix[1:] != "" && suffix[1:] != "iB":
		return 0, false
	}
	for range power {
		if n > math.MaxInt64/base {
			return math.MaxInt64, true
		}
		n *= base
	}
	return n, true
}

// Choose matches an option's argument, or a unique prefix, against its choices, and words a miss as GNU does.
func Choose(option, value string, choices ...string) (string, error) {
	var matches []string
	for _, choice := range choices {
		if choice == value {
			return choice, nil
		}
		if strings.HasPrefix(choice, value) {
			matches = append(matches, choice)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	problem := "invalid"
	if len(matches) > 1 {
		problem = "ambiguous"
	}
	return "", Usagef("%s argument %s for %s\nValid arguments are:\n  - ‘%s’",
		problem, Curly(value), Curly(option), strings.Join(choices, "’\n  - ‘"))
}
