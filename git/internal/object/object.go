// Package object reads and writes git's objects: ids, trees, commits and tags. It knows nothing of where they are kept.
package object

import (
	"bytes"
	"encoding/hex"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v6/plumbing"
	format "github.com/go-git/go-git/v6/plumbing/format/config"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/internal/budget"
)

// ID names an object. The zero value names none.
type ID [20]byte

// IsZero reports whether the id names no object.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Hash is the id as go-git holds it.
func (id ID) Hash() plumbing.Hash {
	hash, _ := plumbing.FromBytes(id[:])
	return hash
}

// IDOf undoes [ID.Hash].
func IDOf(hash plumbing.Hash) ID { return ID(hash.Bytes()) }

// ParseID reads forty hexadecimal digits.
func ParseID(text string) (id ID, ok bool) {
	if len(text) != 2*len(id) {
		return ID{}, false
	}
	if _, err := hex.Decode(id[:], []byte(text)); err != nil {
		return ID{}, false
	}
	return id, true
}

// Kind is a type of object, numbered as in a pack.
type Kind uint8

// The kinds.
const (
	KindCommit Kind = iota + 1
	KindTree
	KindBlob
	KindTag
)

var kindNames = [...]string{"", "commit", "tree", "blob", "tag"}

func (k Kind) String() string { return kindNames[k] }

// ParseKind returns zero for what is no kind.
func ParseKind(name string) Kind { return Kind(max(slices.Index(kindNames[:], name), 0)) }

// Header is what precedes an object's content when it is stored loose.
func Header(kind Kind, size int) []byte {
	header := append(append(make([]byte, 0, 32), kind.String()...), ' ')
	return append(strconv.AppendInt(header, int64(size), 10), 0)
}

// Hash returns the id of an object. As in git, two contents that were crafted to collide do not get the same one.
func Hash(m *budget.Meter, kind Kind, data []byte) ID {
	hash := plumbing.NewHasher(format.SHA1, plumbing.ObjectType(kind), int64(len(data)))
	for chunk := range slices.Chunk(data, 1<<20) {
		m.Step(16 + len(chunk)>>2)
		hash.Write(chunk)
	}
	return IDOf(hash.Sum())
}

// Mode is the type and permission of a tree's entry. Zero stands for a missing one.
type Mode uint32

// The modes.
const (
	Directory  Mode = 0o040000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// Type is the mode without its permission.
func (m Mode) Type() Mode { return m &^ 0o7777 }

// IsRegular reports whether the mode is that of a file, executable or not.
func (m Mode) IsRegular() bool { return m.Type() == Regular.Type() }

// Kind is the kind of object that an entry of this mode names.
func (m Mode) Kind() Kind {
	switch m {
	case Directory:
		return KindTree
	case Submodule:
		return KindCommit
	}
	return KindBlob
}

func (m Mode) String() string { return strconv.FormatUint(uint64(m)|0o1000000, 8)[1:] }

// File is a version of a path. The zero value is its absence.
type File struct {
	Mode Mode
	ID   ID
}

// Exists reports whether the file is there.
func (f File) Exists() bool { return f.Mode != 0 }

// Entry is a file with its name or path.
type Entry struct {
	Path string
	File
}

// Entries yields the entries of a tree, whose names share its bytes.
func Entries(tree string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for rest := tree; rest != ""; {
			space, end := strings.IndexByte(rest, ' '), strings.IndexByte(rest, 0)
			if space < 0 || end <= space+1 || len(rest) <= end+len(ID{}) {
				fail.Fatal("corrupt tree object")
			}
			mode, err := strconv.ParseUint(rest[:space], 8, 18)
			if err != nil || mode == 0 {
				fail.Fatal("malformed mode in tree entry")
			}
			entry := Entry{rest[space+1 : end], File{Mode: Mode(mode)}}
			if entry.Mode.IsRegular() { // early versions of git kept more bits
				entry.Mode = Regular | entry.Mode&0o100>>6*0o111
			}
			copy(entry.ID[:], rest[end+1:])
			if rest = rest[end+1+len(ID{}):]; !yield(entry) {
				return
			}
		}
	}
}

// AppendEntry adds an entry to the content of a tree.
func AppendEntry(tree []byte, e Entry) []byte {
	tree = append(strconv.AppendUint(tree, uint64(e.Mode), 8), ' ')
	return append(append(append(tree, e.Path...), 0), e.ID[:]...)
}

// CompareEntries orders a tree, in which a directory sorts as if its name ended in a slash.
func CompareEntries(a, b Entry) int {
	n := min(len(a.Path), len(b.Path))
	if order := strings.Compare(a.Path[:n], b.Path[:n]); order != 0 {
		return order
	}
	return a.byteAt(n) - b.byteAt(n)
}

func (e Entry) byteAt(i int) int {
	switch {
	case i < len(e.Path):
		return int(e.Path[i])
	case e.Mode == Directory:
		return '/'
	}
	return 0
}

// Signature says who did something, and when.
type Signature struct {
	Name, Email string
	When        int64
	Zone        string // such as +0100
}

// ParseSignature reads "Name <email> seconds zone", and leaves zero what is malformed.
func ParseSignature(text string) (s Signature) {
	name, rest, _ := strings.Cut(text, "<")
	email, rest, _ := strings.Cut(rest, ">")
	seconds, zone, _ := strings.Cut(strings.TrimSpace(rest), " ")
	s.When, _ = strconv.ParseInt(seconds, 10, 64)
	s.Name, s.Email, s.Zone = strings.TrimSpace(name), email, zone
	return s
}

// Person is the name and the address.
func (s Signature) Person() string { return s.Name + " <" + s.Email + ">" }

func (s Signature) String() string {
	return s.Person() + " " + strconv.FormatInt(s.When, 10) + " " + s.Zone
}

// Time is the moment, in the signer's zone.
func (s Signature) Time() time.Time {
	offset, _ := strconv.Atoi(s.Zone)
	return time.Unix(s.When, 0).In(time.FixedZone("", offset/100*3600+offset%100*60))
}

// Commit is a commit.
type Commit struct {
	ID, Tree          ID
	Parents           []ID
	Author, Committer Signature
	Message           string
}

func fields(data string, field func(name, value string)) (message string) {
	header, message, _ := strings.Cut(data, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		name, value, _ := strings.Cut(line, " ")
		field(name, value)
	}
	return message
}

// ParseCommit reads a commit.
func ParseCommit(id ID, data string) *Commit {
	c := &Commit{ID: id}
	c.Message = fields(data, func(name, value string) {
		switch name {
		case "tree":
			c.Tree, _ = ParseID(value)
		case "parent":
			parent, ok := ParseID(value)
			if !ok {
				fail.Fatal("bad parents in commit %s", id)
			}
			c.Parents = append(c.Parents, parent)
		case "author":
			c.Author = ParseSignature(value)
		case "committer":
			c.Committer = ParseSignature(value)
		}
	})
	if c.Tree.IsZero() {
		fail.Fatal("bogus commit object %s", id)
	}
	return c
}

// Encode returns the commit's content.
func (c *Commit) Encode() []byte {
	var b bytes.Buffer
	b.WriteString("tree " + c.Tree.String())
	for _, parent := range c.Parents {
		b.WriteString("\nparent " + parent.String())
	}
	b.WriteString("\nauthor " + c.Author.String() + "\ncommitter " + c.Committer.String() + "\n\n" + c.Message)
	return b.Bytes()
}

// Subject is the first paragraph of the message, on one line.
func (c *Commit) Subject() string {
	subject, _ := SplitMessage(c.Message)
	return subject
}

// SplitMessage returns a message's first paragraph, on one line, and the rest.
func SplitMessage(message string) (subject, body string) {
	var lines []string
	ended := false
	for line := range strings.Lines(message) {
		text := strings.TrimRight(line, " \t\r\n")
		if text == "" {
			ended = len(lines) > 0
		} else if ended {
			break
		} else {
			lines = append(lines, text)
		}
		message = message[len(line):]
	}
	return strings.Join(lines, " "), message
}

// Tag is an annotated tag.
type Tag struct {
	Target  ID
	Kind    Kind
	Name    string
	Tagger  Signature
	Message string
}

// ParseTag reads a tag.
func ParseTag(data string) (t Tag) {
	t.Message = fields(data, func(name, value string) {
		switch name {
		case "object":
			t.Target, _ = ParseID(value)
		case "type":
			t.Kind = ParseKind(value)
		case "tag":
			t.Name = value
		case "tagger":
			t.Tagger = ParseSignature(value)
		}
	})
	return t
}

// Encode returns the tag's content.
func (t Tag) Encode() []byte {
	return []byte("object " + t.Target.String() + "\ntype " + t.Kind.String() + "\ntag " + t.Name + "\ntagger " + t.Tagger.String() + "\n\n" + t.Message)
}
