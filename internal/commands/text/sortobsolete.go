package text

import (
	"slices"
	"strconv"
	"strings"
)

// rewriteKeys respells keys in the old style, +POS1 [-POS2], which count fields and characters from zero.
func rewriteKeys(args []string) []string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		field, char, letters, ok := oldPosition(args[i], "+")
		if !ok || i > 0 && (args[i-1] == "-o" || args[i-1] == "-t") {
			continue
		}
		key, words := "-k"+strconv.Itoa(field+1)+"."+strconv.Itoa(char+1)+letters, 1
		if i+1 < len(args) {
			if field, char, letters, ok = oldPosition(args[i+1], "-"); ok && char == 0 {
				key, words = key+","+strconv.Itoa(max(field, 1))+letters, 2
			} else if ok {
				key, words = key+","+strconv.Itoa(field+1)+"."+strconv.Itoa(char)+letters, 2
			}
		}
		args = slices.Concat(args[:i], []string{key}, args[i+words:])
	}
	return args
}

func oldPosition(arg, sign string) (field, char int, letters string, ok bool) {
	position, ok := strings.CutPrefix(arg, sign)
	if !ok {
		return 0, 0, "", false
	}
	numbers := strings.TrimRight(position, "bdfgiMhnRrV")
	fieldText, charText, hasChar := strings.Cut(numbers, ".")
	if !hasChar {
		charText = "0"
	}
	f, fieldErr := strconv.ParseUint(fieldText, 10, 30)
	c, charErr := strconv.ParseUint(charText, 10, 30)
	return int(f), int(c), position[len(numbers):], fieldErr == nil && charErr == nil
}
