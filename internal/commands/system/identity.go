package system

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
)

// What the sandbox says of itself, on every host.
const (
	userName = "agent"
	userID   = "1000"
	hostName = "sandbox"
)

func putFact(c *command.Call, fact string) error {
	err := noOperands(c)
	if err == nil {
		c.Stdout.PutLine(fact)
	}
	return err
}

var whoami = command.Define(command.Spec[struct{}]{
	Name:    "whoami",
	Summary: "Print the sandbox's user, agent.",
	Run:     func(c *command.Call, _ *struct{}) error { return putFact(c, userName) },
})

var hostname = command.Define(command.Spec[struct{}]{
	Name:    "hostname",
	Summary: "Print the sandbox's name, which is not the host's.",
	Refused: "-a --alias -A --all-fqdns -b --boot -d --domain -F --file -i --ip-address -I --all-ip-addresses -y --yp --nis",
	Options: func() []command.Option[struct{}] {
		return []command.Option[struct{}]{command.NoEffect[struct{}]("-s -f --short --fqdn --long", "the name has no domain")}
	},
	Run: func(c *command.Call, _ *struct{}) error {
		if len(c.Args) > 0 {
			return errors.New("you must be root to change the host name")
		}
		return putFact(c, hostName)
	},
})

var nproc = command.Define(command.Spec[struct{}]{
	Name:    "nproc",
	Usage:   "[OPTION]...",
	Summary: "Print 1: a script's commands take turns, whatever the host has.",
	Options: func() []command.Option[struct{}] {
		return []command.Option[struct{}]{
			command.NoEffect[struct{}]("--all", "there is one"),
			command.NoEffect[struct{}]("--ignore=N", "there is never less than one"),
		}
	},
	Run: func(c *command.Call, _ *struct{}) error { return putFact(c, "1") },
})

type idOptions struct{ one, name, real bool }

var id = command.Define(command.Spec[idOptions]{
	Name:    "id",
	Usage:   "[OPTION]... [USER]",
	Summary: "Print the sandbox's user and group.",
	Refused: "-z --zero -Z --context",
	Options: func() []command.Option[idOptions] {
		one := func(o *idOptions) { o.one = true }
		return []command.Option[idOptions]{
			command.Flag("-u --user", "print only the user", one),
			command.Flag("-g --group", "print only the group", one),
			command.Flag("-G --groups", "print only the groups", one),
			command.Flag("-n --name", "as a name", func(o *idOptions) { o.name = true }),
			command.Flag("-r --real", "the real one, which is the same", func(o *idOptions) { o.real = true }),
			command.NoEffect[idOptions]("-a", "as in GNU id"),
		}
	},
	Run: func(c *command.Call, o *idOptions) error {
		if len(c.Args) > 0 {
			if user := c.Args[0]; user != userName && user != userID {
				return fmt.Errorf("%s: no such user", command.Curly(user))
			}
			c.Args = c.Args[1:]
		}
		const both = userID + "(" + userName + ")"
		switch {
		case o.one && o.name:
			return putFact(c, userName)
		case o.one:
			return putFact(c, userID)
		case o.name || o.real:
			return errors.New("cannot print only names or real IDs in default format")
		}
		return putFact(c, "uid="+both+" gid="+both+" groups="+both)
	},
})

// unameFacts are the words to print, in their order; those not asked for are empty.
type unameFacts [8]string

var uname = command.Define(command.Spec[unameFacts]{
	Name:    "uname",
	Usage:   "[OPTION]...",
	Summary: "Name the system whose tools the sandbox behaves like, which need not be the host's.",
	Options: func() []command.Option[unameFacts] {
		all := unameFacts{"Linux", hostName, "6.1.0-whelk", "#1 whelk", "x86_64", "unknown", "unknown", "GNU/Linux"}
		options := []command.Option[unameFacts]{command.Flag("-a --all", "all that is known", func(o *unameFacts) {
			*o = all
			o[5], o[6] = "", ""
		})}
		for i, spelling := range []string{
			"-s --kernel-name", "-n --nodename", "-r --kernel-release", "-v --kernel-version",
			"-m --machine", "-p --processor", "-i --hardware-platform", "-o --operating-system",
		} {
			options = append(options, command.Flag(spelling, "print "+all[i], func(o *unameFacts) { o[i] = all[i] }))
		}
		return options
	},
	Run: func(c *command.Call, o *unameFacts) error {
		if *o == (unameFacts{}) {
			o[0] = "Linux"
		}
		return putFact(c, strings.Join(slices.DeleteFunc(o[:], func(fact string) bool { return fact == "" }), " "))
	},
})
