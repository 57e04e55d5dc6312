package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/collate"
	"github.com/whelk-sh/whelk/internal/stream"
)

// ordering is a set of sort's ordering letters.
type ordering uint16

const orderingLetters = "bdfghiMnRrV"

const (
	skipStartBlanks ordering = 1 << iota
	dictionaryOrder
	foldCase
	generalOrder
	humanOrder
	printableOnly
	monthOrder
	numericOrder
	randomOrder
	reverseOrder
	versionOrder
	skipEndBlanks

	numberOrders = generalOrder | humanOrder | monthOrder | numericOrder
)

func orderingOf(letter byte) ordering {
	if letter == 'b' {
		return skipStartBlanks | skipEndBlanks
	}
	return 1 << (strings.IndexByte(orderingLetters, letter) + 1) >> 1
}

func (o ordering) check() error {
	if bits.OnesCount16(uint16(o&numberOrders))+int(min(o&(versionOrder|randomOrder|dictionaryOrder|printableOnly), 1)) <= 1 {
		return nil
	}
	letters := strings.Map(func(letter rune) rune {
		if o&^(skipStartBlanks|skipEndBlanks|reverseOrder)&orderingOf(byte(letter)) == 0 {
			return -1
		}
		return letter
	}, orderingLetters)
	return fmt.Errorf("options '-%s' are incompatible", letters)
}

// sortKey is the argument of -k. Fields and characters count from 1, and zero at the end means all.
type sortKey struct {
	ordering
	startField, startCharacter, endField, endCharacter int
}

// keyMaker turns a line's keys into bytes that compare as the keys do.
type keyMaker struct {
	keys         []sortKey
	separator    byte
	hasSeparator bool
	seed         maphash.Seed
	filtered     []byte
}

func (o *sortOptions) setSeparator(value string) error {
	if value == `\0` {
		value = "\x00"
	}
	switch {
	case value == "":
		return errors.New("empty tab")
	case len(value) > 1:
		return fmt.Errorf("multi-character tab %s", command.Curly(value))
	case o.hasSeparator && o.separator != value[0]:
		return errors.New("incompatible tabs")
	}
	o.separator, o.hasSeparator = value[0], true
	return nil
}

func (o *sortOptions) addKey(spec string) (err error) {
	key, rest := sortKey{startCharacter: 1}, spec
	number := func(into *int, where string) {
		after := strings.TrimLeft(rest, "0123456789")
		n, ok := command.ParseCount(rest[:len(rest)-len(after)])
		if !ok && err == nil {
			err = fmt.Errorf("invalid number %s: invalid count at start of %s", where, command.Curly(rest))
		}
		*into, rest = int(min(n, 1<<30)), after
	}
	position := func(field, character *int, where string, otherEnd ordering) {
		if number(field, where); strings.HasPrefix(rest, ".") {
			rest = rest[1:]
			number(character, "after '.'")
		}
		for ; rest != "" && orderingOf(rest[0]) != 0; rest = rest[1:] {
			key.ordering |= orderingOf(rest[0]) &^ otherEnd
		}
	}
	position(&key.startField, &key.startCharacter, "at field start", skipEndBlanks)
	rest, hasEnd := strings.CutPrefix(rest, ",")
	if hasEnd {
		position(&key.endField, &key.endCharacter, "after ','", skipStartBlanks)
	}
	var problem string
	switch {
	case err != nil:
		return err
	case key.startField == 0 || hasEnd && key.endField == 0:
		problem = "field number is zero"
	case key.startCharacter == 0:
		problem = "character offset is zero"
	case rest != "":
		problem = "stray character in field spec"
	default:
		o.keys = append(o.keys, key)
		return nil
	}
	return fmt.Errorf("%s: invalid field specification %s", problem, command.Curly(spec))
}

// settleKeys gives the global ordering to the keys that have none, or to the whole line.
func (k *keyMaker) settleKeys(global ordering) error {
	if len(k.keys) == 0 && global&^reverseOrder != 0 {
		k.keys = []sortKey{{startField: 1, startCharacter: 1}}
	}
	for i := range k.keys {
		key := &k.keys[i]
		if key.ordering == 0 {
			key.ordering = global
		}
		if key.ordering&randomOrder != 0 {
			k.seed = maphash.MakeSeed()
		}
		if err := key.check(); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyMaker) endOfField(line []byte, at int) int {
	if !k.hasSeparator {
		return skipWord(line, skipBlanks(line, at))
	}
	for at < len(line) && line[at] != k.separator {
		at++
	}
	return at
}

func (k *keyMaker) skipFields(line []byte, at, count int) int {
	for ; count > 0 && at < len(line); count-- {
		if at = k.endOfField(line, at); k.hasSeparator && at < len(line) {
			at++
		}
	}
	return at
}

func (k *keyMaker) extract(key *sortKey, line []byte) []byte {
	start, end := k.skipFields(line, 0, key.startField-1), len(line)
	if key.endField >= key.startField {
		end = k.skipFields(line, start, key.endField-key.startField)
	} else if key.endField > 0 {
		end = k.skipFields(line, 0, key.endField-1)
	}
	switch {
	case key.endCharacter == 0:
		end = k.endOfField(line, end)
	case key.ordering&skipEndBlanks != 0:
		end = skipBlanks(line, end)
	}
	if key.ordering&skipStartBlanks != 0 {
		start = skipBlanks(line, start)
	}
	end = min(end+key.endCharacter, len(line))
	return line[min(start+key.startCharacter-1, end):end]
}

func (k *keyMaker) filter(m *budget.Meter, o ordering, text []byte) []byte {
	k.filtered = budget.Grow(m, k.filtered[:0], len(text))
	for _, c := range text {
		switch {
		case o&dictionaryOrder != 0 && !isBlank(c) && !isDigit(c) && !isLetter(c):
		case o&(dictionaryOrder|printableOnly) == printableOnly && !isPrint(c):
		case o&foldCase != 0:
			k.filtered = append(k.filtered, toUpper(c))
		default:
			k.filtered = append(k.filtered, c)
		}
	}
	return k.filtered
}

func (k *keyMaker) appendKeys(m *budget.Meter, out, line []byte) []byte {
	for i := range k.keys {
		m.Step(8 + len(line)/4)
		key, start := &k.keys[i], len(out)
		text := k.extract(key, line)
		if key.ordering&(dictionaryOrder|printableOnly|foldCase) != 0 {
			text = k.filter(m, key.ordering, text)
		}
		if key.ordering&numberOrders != 0 {
			text = text[skipBlanks(text, 0):]
		}
		switch out = budget.Grow(m, out, collate.Room(len(text))); {
		case key.ordering&(numericOrder|humanOrder) != 0:
			out = collate.AppendNumber(out, text, key.ordering&humanOrder != 0)
		case key.ordering&generalOrder != 0:
			out = appendGeneralKey(out, text)
		case key.ordering&monthOrder != 0:
			out = append(out, monthNumber(text))
		case key.ordering&randomOrder != 0:
			out = collate.AppendText(binary.BigEndian.AppendUint64(out, maphash.Bytes(k.seed, text)), text)
		case key.ordering&versionOrder != 0:
			out = collate.AppendVersion(budget.Grow(m, out, collate.VersionRoom(len(text))), text)
		default:
			out = collate.AppendText(out, text)
		}
		if key.ordering&reverseOrder != 0 {
			collate.Invert(out[start:])
		}
	}
	return out
}

func monthNumber(text []byte) byte {
	const names = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
	for month := range 12 {
		if len(text) >= 3 && bytes.EqualFold(text[:3], []byte(names[3*month:][:3])) {
			return byte(month + 1)
		}
	}
	return 0
}

// appendGeneralKey orders by the number that strtod would read, after texts that hold none.
func appendGeneralKey(out, text []byte) []byte {
	end := 0
	for end < min(len(text), 400) && strings.IndexByte("0123456789+-.EXPABCDFIN", toUpper(text[end])) >= 0 {
		end++
	}
	for ; end > 0; end-- {
		number := stream.String(text[:end])
		if strings.ContainsAny(number, "xX") && !strings.ContainsAny(number, "pP") {
			number += "p0"
		}
		if f, err := strconv.ParseFloat(number, 64); err == nil || math.IsInf(f, 0) {
			return collate.AppendFloat(append(out, 1), f)
		}
	}
	return append(out, 0)
}
