// Package filemode reads and writes file modes as Unix tools spell them: 0755, u+x,go-w and drwxr-xr-x.
package filemode

import (
	"io/fs"
	"strconv"
	"strings"
)

const (
	setUser  = 0o4000
	setGroup = 0o2000
	sticky   = 0o1000
	setIDs   = setUser | setGroup
	allBits  = 0o7777
)

var specialBits = [...]struct {
	octal uint32
	mode  fs.FileMode
}{{setUser, fs.ModeSetuid}, {setGroup, fs.ModeSetgid}, {sticky, fs.ModeSticky}}

// ToOctal returns a mode's twelve permission bits as Unix numbers them.
func ToOctal(mode fs.FileMode) uint32 {
	octal := uint32(mode.Perm())
	for _, bit := range specialBits {
		if mode&bit.mode != 0 {
			octal |= bit.octal
		}
	}
	return octal
}

// FromOctal is the inverse of [ToOctal].
func FromOctal(octal uint32) fs.FileMode {
	mode := fs.FileMode(octal).Perm()
	for _, bit := range specialBits {
		if octal&bit.octal != 0 {
			mode |= bit.mode
		}
	}
	return mode
}

// TypeLetter is the first character of [String].
func TypeLetter(mode fs.FileMode) byte {
	switch {
	case mode&fs.ModeDir != 0:
		return 'd'
	case mode&fs.ModeSymlink != 0:
		return 'l'
	case mode&fs.ModeCharDevice != 0:
		return 'c'
	case mode&fs.ModeDevice != 0:
		return 'b'
	case mode&fs.ModeNamedPipe != 0:
		return 'p'
	case mode&fs.ModeSocket != 0:
		return 's'
	}
	return '-'
}

// String spells a mode as ls -l does.
func String(mode fs.FileMode) string {
	text := [10]byte{TypeLetter(mode)}
	for i := range 9 {
		if text[i+1] = '-'; mode&(0o400>>i) != 0 {
			text[i+1] = "rwx"[i%3]
		}
	}
	for i, bit := range specialBits {
		switch execute := &text[3*i+3]; {
		case mode&bit.mode == 0:
		case *execute == 'x':
			*execute = "sst"[i]
		default:
			*execute = "SST"[i]
		}
	}
	return string(text[:])
}

// Change is a parsed mode argument.
type Change []action

type action struct {
	operator  byte   // one of + - =
	who       uint32 // zero if the umask decides
	bits      uint32
	copies    uint32 // 0o700, 0o070 or 0o007, to take that class's present bits
	mentioned uint32 // a directory keeps the set-ID bits that are not here
	search    bool   // X
}

// Parse reads an octal or symbolic mode as chmod does.
func Parse(text string) (Change, bool) {
	if octal, ok := parseOctal(text); ok {
		mentioned := octal
		if len(text) > 4 {
			mentioned = allBits
		}
		return Change{{operator: '=', who: allBits, bits: octal, mentioned: mentioned}}, true
	}
	var change Change
	for clause := range strings.SplitSeq(text, ",") {
		var who uint32
		for ; clause != "" && classBits(clause[0]) != 0; clause = clause[1:] {
			who |= classBits(clause[0])
		}
		if strings.IndexAny(clause, "+-=") != 0 {
			return nil, false
		}
		for clause != "" {
			end := strings.IndexAny(clause[1:], "+-=") + 1
			if end == 0 {
				end = len(clause)
			}
			a, ok := parseAction(clause[0], who, clause[1:end])
			if !ok {
				return nil, false
			}
			change, clause = append(change, a), clause[end:]
		}
	}
	return change, true
}

func parseOctal(text string) (uint32, bool) {
	if text == "" || text[0] > '7' || text[0] < '0' {
		return 0, false
	}
	octal, err := strconv.ParseUint(text, 8, 12)
	return uint32(octal), err == nil
}

func classBits(letter byte) uint32 {
	return [...]uint32{0, setUser | 0o700, setGroup | 0o070, sticky | 0o007, allBits}[strings.IndexByte("ugoa", letter)+1]
}

func parseAction(operator byte, who uint32, letters string) (action, bool) {
	a := action{operator: operator, who: who}
	if octal, ok := parseOctal(letters); ok {
		a.who, a.bits, a.mentioned = allBits, octal, allBits
		return a, who == 0
	}
	if letters == "u" || letters == "g" || letters == "o" {
		a.copies = classBits(letters[0]) & 0o777
		return a, true
	}
	for _, letter := range []byte(letters) {
		i := strings.IndexByte("rwxstX", letter)
		if i < 0 {
			return a, false
		}
		a.bits |= [...]uint32{0o444, 0o222, 0o111, setIDs, sticky, 0}[i]
		a.search = a.search || letter == 'X'
	}
	if a.mentioned = a.bits; who != 0 {
		a.mentioned &= who
	}
	return a, true
}

// Apply returns mode as changed, with its type bits. The umask protects its bits from clauses that name no class.
func (c Change) Apply(mode, umask fs.FileMode) fs.FileMode {
	octal := ToOctal(mode)
	for _, a := range c {
		var kept uint32
		if mode.IsDir() {
			kept = setIDs &^ a.mentioned
		}
		bits, who := a.bits, a.who
		for _, kind := range [...]uint32{0o444, 0o222, 0o111} {
			if octal&a.copies&kind != 0 {
				bits |= kind
			}
		}
		if a.search && (mode.IsDir() || octal&0o111 != 0) {
			bits |= 0o111
		}
		if who == 0 {
			bits, who = bits&^uint32(umask), allBits
		}
		switch bits &= who &^ kept; a.operator {
		case '+':
			octal |= bits
		case '-':
			octal &^= bits
		default:
			octal = octal&(^who|kept) | bits
		}
	}
	return mode.Type() | FromOctal(octal)
}
