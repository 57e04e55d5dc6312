package output

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// Notices are the messages that a script must not be able to hide.
type Notices struct {
	unseen  []notice
	omitted int
	tail    []byte // of the latest output, for a message that spans two writes
}

// notice is a message, and what it is about if the message does not say.
type notice struct{ subject, line string }

const (
	maxNotices = 32
	maxNotice  = 2000
)

// Add notes a message that is about to be printed.
func (n *Notices) Add(line string) { n.AddAbout("", line) }

// AddAbout is Add for a message that commands print after their own words for the subject.
func (n *Notices) AddAbout(subject, line string) {
	if len(line) > maxNotice {
		line = strings.ToValidUTF8(line[:maxNotice], "")
	}
	switch {
	case slices.Contains(n.unseen, notice{subject, line}):
	case len(n.unseen) == maxNotices:
		n.omitted++
	default:
		n.unseen = append(n.unseen, notice{strings.Clone(subject), strings.Clone(line)})
	}
}

// Reached is told of what the caller has been shown.
func (n *Notices) Reached(p []byte) {
	if len(n.unseen) == 0 {
		n.tail = n.tail[:0]
		return
	}
	n.tail = append(n.tail, p[:min(len(p), maxNotice)]...)
	n.unseen = slices.DeleteFunc(n.unseen, func(each notice) bool {
		return bytes.Contains(n.tail, []byte(each.line)) || bytes.Contains(p, []byte(each.line))
	})
	if len(p) > maxNotice {
		n.tail = append(n.tail[:0], p[len(p)-maxNotice:]...)
	}
	n.tail = n.tail[max(len(n.tail)-maxNotice, 0):]
}

// Hidden returns the messages that the caller has not been shown.
func (n *Notices) Hidden() (lines []string) {
	for _, each := range n.unseen {
		if each.subject != "" {
			each.line = each.subject + ": " + each.line
		}
		lines = append(lines, each.line)
	}
	if n.omitted > 0 && len(lines) > 0 {
		lines = append(lines, "and up to "+strconv.Itoa(n.omitted)+" more messages like these")
	}
	return lines
}
