// Package commands is the table of the commands that every shell has.
package commands

import (
	"slices"
	"sync"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/commands/archive"
	"github.com/whelk-sh/whelk/internal/commands/edit"
	"github.com/whelk-sh/whelk/internal/commands/fileops"
	"github.com/whelk-sh/whelk/internal/commands/languages"
	"github.com/whelk-sh/whelk/internal/commands/search"
	"github.com/whelk-sh/whelk/internal/commands/system"
	"github.com/whelk-sh/whelk/internal/commands/text"
)

// All lists the commands.
func All() []*command.Command {
	return slices.Concat(archive.Commands(), edit.Commands(), fileops.Commands(), languages.Commands(), search.Commands(),
		system.Commands(), text.Commands())
}

// ByName is All by every name and alias. It must not be changed.
var ByName = sync.OnceValue(func() map[string]*command.Command { return Index(All()) })

// Index maps each name and alias to its command. A later command takes a name from an earlier one.
func Index(list []*command.Command) map[string]*command.Command {
	index := make(map[string]*command.Command, len(list))
	for _, c := range list {
		index[c.Name()] = c
		for _, alias := range c.Aliases() {
			index[alias] = c
		}
	}
	return index
}

// Advice says what to use here in place of a program that a sandbox cannot have, or is "".
func Advice(name string) string {
	switch name {
	case "python", "python2", "python3", "perl", "ruby", "php", "lua", "node", "nodejs", "deno", "bun":
		return "This shell has no " + name + "; write it in bash, with awk for text and numbers, jq for JSON and sed for edits."
	case "make", "cmake", "gcc", "cc", "g++", "clang", "go", "cargo", "rustc", "java", "javac", "mvn", "tsc", "pytest", "docker":
		return "This shell cannot build or run programs; read and edit the files here, and run a recipe's shell commands directly."
	case "apt", "apt-get", "yum", "dnf", "apk", "brew", "pip", "pip3", "npm", "npx", "yarn", "pnpm", "uv":
		return "Nothing can be installed in this shell; `help` lists the commands that it has."
	case "sudo", "su":
		return "This shell has only one user; run the command without " + name + "."
	case "vi", "vim", "nano", "emacs", "ed", "less", "more":
		return "This shell has no editor or pager; read with cat, head or sed -n, and edit with sed -i, patch or a here-document."
	case "man", "info":
		return "Use NAME --help, or `help` for the list of commands."
	}
	return ""
}
