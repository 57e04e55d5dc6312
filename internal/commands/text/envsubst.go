package text

import (
	"bytes"
	"errors"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/stream"
)

var envsubst = command.Define(command.Spec[bool]{
	Name:    "envsubst",
	Usage:   "[OPTION] [LIST]",
	Summary: "Copy stdin with $NAME and ${NAME} replaced by exported variables, or only by those that LIST mentions.",
	Refused: "-V -h",
	Options: func() []command.Option[bool] {
		return []command.Option[bool]{command.Flag("-v --variables", "only print the names in LIST", func(list *bool) { *list = true })}
	},
	Run: func(c *command.Call, list *bool) error {
		switch {
		case len(c.Args) > 1:
			return errors.New("too many arguments")
		case len(c.Args) == 0 && *list:
			return errors.New("missing arguments")
		}
		chosen := map[string]bool{}
		for _, arg := range c.Args {
			scanReferences(c, stream.Bytes(arg), func(name string, _ []byte) {
				if c.Reserve(48); *list && name != "" {
					c.Stdout.PutLine(name)
				}
				chosen[name] = true
			})
		}
		for !*list && c.Stdin.Peek() != nil {
			scanReferences(c, c.Stdin.Lines('\n'), func(name string, text []byte) {
				if name != "" && (len(c.Args) == 0 || chosen[name]) {
					text = stream.Bytes(c.Getenv(name))
				}
				c.Stdout.Put(text)
			})
		}
		return c.Stdin.Err()
	},
})

// scanReferences visits each reference, and with an empty name what lies between them.
func scanReferences(c *command.Call, text []byte, visit func(name string, text []byte)) {
	for {
		c.Step(16)
		dollar := bytes.IndexByte(text, '$')
		if dollar < 0 {
			visit("", text)
			return
		}
		visit("", text[:dollar])
		text = text[dollar:]
		braces := bytes.Count(text[1:min(2, len(text))], []byte("{"))
		start, end := 1+braces, 1+braces
		for end < len(text) && (isLetter(text[end]) || text[end] == '_' || end > start && isDigit(text[end])) {
			end++
		}
		name := stream.String(text[start:end])
		if braces > 0 && !bytes.HasPrefix(text[end:], []byte("}")) {
			name, braces = "", 0
		}
		visit(name, text[:end+braces])
		text = text[end+braces:]
	}
}
