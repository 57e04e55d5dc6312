package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/git/internal/fail"
	"github.com/whelk-sh/whelk/git/internal/object"
	"github.com/whelk-sh/whelk/git/internal/repo"
	"github.com/whelk-sh/whelk/git/internal/text"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/stream"
)

// mailMark follows a commit's id on the line that starts its mail.
const mailMark = " Mon Sep 17 00:00:00 2001\n"

func (g *git) formatPatch() {
	if g.expect(0, 1); len(g.args) == 0 && !g.has("--max-count", "--root") {
		return
	}
	if len(g.args) == 1 && !strings.Contains(g.args[0], "..") && !g.has("--max-count", "--root") {
		g.args = []string{g.args[0] + ".."}
	}
	s := g.selection(true)
	s.tests = append(s.tests, func(c *object.Commit) bool { return len(c.Parents) < 2 })
	commits := slices.Collect(s.commits())
	slices.Reverse(commits)
	for i, c := range commits {
		label := cmp.Or(g.value("--subject-prefix"), "PATCH")
		if total := itoa(len(commits)); g.enabled("--numbered", len(commits) > 1) {
			label += fmt.Sprintf(" %0*d/%s", len(total), i+1, total)
		}
		if g.has("--stdout") {
			g.out.PutString(pick(i > 0, "\n", ""))
			g.printMail(c, label)
			continue
		}
		name := fmt.Sprintf("%s%04d-%.52s.patch", enclose("", strings.TrimSuffix(g.value("-o"), "/"), "/"), i+1, slug(c.Subject()))
		var content []byte
		inner := *g
		inner.out = stream.Direct(g.M.Budget, stream.TargetFunc(func(p []byte) error {
			content = budget.Append(g.Kept, content, p...)
			return nil
		}))
		inner.printMail(c, label)
		g.Publish(name, stream.String(content))
		g.Kept.Release(cap(content))
		g.say("%s", name)
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

// mailHeader adds text to the start of a header, folded and, unless it is ASCII, encoded as RFC 2047 says.
func mailHeader(start, text, plain string) string {
	header := []byte(start)
	fits := func(n int) bool { return len(header)-bytes.LastIndexByte(header, '\n')-1+n <= 78 }
	if isASCII(text) && !strings.Contains(text, "=?") {
		for i, word := range strings.Split(text, " ") {
			header = append(append(header, pick(!fits(len(word)+min(i, 1)), "\n ", pick(i > 0, " ", ""))...), word...)
		}
		return string(header)
	}
	header = append(header, "=?UTF-8?q?"...)
	for _, c := range text {
		piece := string(c)
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && !strings.ContainsRune(plain, c) {
			piece = "=" + strings.ReplaceAll(fmt.Sprintf("% X", piece), " ", "=")
		}
		header = append(append(header, pick(fits(len(piece)+4), "", "?=\n =?UTF-8?q?")...), piece...)
	}
	return string(header) + "?="
}

func (g *git) printMail(c *object.Commit, label string) {
	defer g.M.ReleaseTo(g.M.Held())
	g.M.ReserveEach(len(c.Message)+len(c.Author.Name), 8)
	g.M.Step(32 * len(c.Message))
	subject, body := object.SplitMessage(c.Message)
	name := c.Author.Name
	if isASCII(name) && strings.ContainsAny(name, `()<>[]:;@,."\`) {
		name = `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(name) + `"`
	}
	g.out.Printf("From %s%s%s <%s>\nDate: %s\n%s\n", c.ID, mailMark, mailHeader("From: ", name, "!*+-/"), c.Author.Email, g.date(c.Author, "rfc"),
		mailHeader("Subject: ["+label+"] ", subject, "!\"#$%&'()*+,-./:;<>@[\\]^`{|}~"))
	g.out.PutString(pick(isASCII(c.Message), "", "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n") + "\n" + body)
	d := g.plainDiffer()
	d.patch, d.stat, d.summary, d.width = true, true, true, 72
	d.given = []given{{names: []string{"--binary"}}} // which is refused where it matters
	if changes := d.arrange(g.DiffTrees(g.parentTree(c), c.Tree, nil)); len(changes) > 0 {
		g.out.PutLine("---")
		d.print(changes)
	}
	g.out.PutString(pick(g.has("--no-signature"), "", "-- \n"+version+"\n\n"))
}

// am commits the mails that format-patch makes. It keeps no state to resume from, so it applies all or none.
func (g *git) am() {
	g.requireClean("am", 128)
	var mails []string
	for _, name := range pick(len(g.operands()) == 0, []string{"-"}, g.operands()) {
		box, start := stream.String(g.input(name)), 0
		for at := 0; at < len(box); {
			line := firstLine(box[at:])
			if g.M.Step(8); at > 0 && strings.HasPrefix(line, "From ") && strings.HasSuffix(line+"\n", mailMark) {
				mails, start = append(mails, box[start:at]), at
			}
			at += len(line) + 1
		}
		mails = append(mails, box[start:])
	}
	head := g.Head()
	var made []*object.Commit
	for tip := head; len(made) < len(mails); tip = made[len(made)-1].ID {
		c, patch := g.readMail(mails[len(made)])
		c.Parents = slices.DeleteFunc([]object.ID{tip}, object.ID.IsZero)
		c.Tree = g.patchTree(g.TreeOf(tip), patch, c.Subject())
		made = append(made, g.store(c))
	}
	g.switchTrees(g.TreeOf(head), made[len(made)-1].Tree, "merge", 128, "")
	if !head.IsZero() {
		g.UpdateRef("ORIG_HEAD", head, "")
	}
	for _, c := range made {
		g.say("Applying: %s", c.Subject())
		g.UpdateRef("HEAD", c.ID, "am: "+c.Subject())
	}
}

// patchTree drafts the tree that a patch makes of another.
func (g *git) patchTree(tree object.ID, patch, subject string) object.ID {
	defer g.M.ReleaseTo(g.M.Held())
	patches := text.ParsePatches(g.M, stream.Bytes(patch), 1, false)
	applier := *g
	applier.quiet = true
	result, complaints := applier.patchFiles(patches, func(name string) repo.Side {
		return repo.Side{Path: name, File: g.Lookup(tree, name)}
	})
	var edits []object.Entry
	for _, f := range result.files {
		e := object.Entry{Path: f.path}
		if repo.RequireSafe(f.path); f.mode != 0 {
			e.File = object.File{Mode: f.mode, ID: g.Write(object.KindBlob, f.data)}
		}
		edits = append(edits, e)
	}
	if complaints != "" || !result.clean || patches == nil {
		g.Call.Stderr.PutString(enclose("", strings.TrimPrefix(complaints, "\n"), "\n"))
		fail.Refuse("am of a patch that does not apply cleanly ("+subject+"; none was applied)", "git apply --3way and git commit")
	}
	return g.EditTree(tree, edits)
}

func (g *git) readMail(text string) (c object.Commit, patch string) {
	g.M.ReserveEach(len(text), 4)
	g.M.Step(len(text))
	if strings.HasPrefix(text, "From ") {
		_, text, _ = strings.Cut(text, "\n")
	}
	headers, body, _ := strings.Cut(text, "\n\n")
	message, err := mail.ReadMessage(strings.NewReader(headers + "\n\n"))
	if err != nil {
		fail.With(128, "Patch format detection failed.")
	}
	from, badSender := mail.ParseAddress(message.Header.Get("From"))
	when, badDate := message.Header.Date()
	subject, badSubject := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if encoding := message.Header.Get("Content-Transfer-Encoding"); cmp.Or(badSender, badDate, badSubject) != nil || encoding != "" && encoding != "8bit" || strings.HasPrefix(body, "From: ") {
		fail.Refuse("am of a mail that is not as format-patch writes one", "git apply and git commit")
	}
	for strings.HasPrefix(subject, "[") && strings.Contains(subject, "]") {
		subject = strings.TrimSpace(subject[strings.IndexByte(subject, ']')+1:])
	}
	end := 0
	for line := range strings.Lines(body) {
		if line == "---\n" || strings.HasPrefix(line, "diff -") {
			break
		}
		end += len(line)
	}
	c.Author, c.Message = repo.At(object.Signature{Name: from.Name, Email: from.Address}, when), tidy(subject+"\n\n"+body[:end], false)
	if g.has("--signoff") {
		c.Message = addTrailer(c.Message, "Signed-off-by: "+g.Identity(repo.Committer).Person())
	}
	return c, body[end:]
}
