package command

import (
	"errors"
	"slices"
	"strings"
)

// Option declares one option of a command whose options are a T.
//
// Its spelling lists the names, and after the last one any argument: "-q --quiet --silent", "-n --lines=NUM", "-t=SEP",
// "--color[=WHEN]", "-i --in-place[=SUFFIX]", "--arg=NAME,VALUE". An optional argument must be attached. The name
// "-NUM" stands for a dash and digits.
type Option[T any] struct {
	spelling, help string
	flag           func(*T)
	value          func(*T, string) error
	pair           func(*T, string, string) error
}

// Flag declares an option without an argument.
func Flag[T any](spelling, help string, set func(*T)) Option[T] {
	return Option[T]{spelling: spelling, help: help, flag: set}
}

// Text declares an option whose argument needs no checking. An optional argument that is left out is empty.
func Text[T any](spelling, help string, set func(*T, string)) Option[T] {
	return Value(spelling, help, func(options *T, value string) error {
		set(options, value)
		return nil
	})
}

// Value declares an option with an argument that set may reject.
func Value[T any](spelling, help string, set func(*T, string) error) Option[T] {
	return Option[T]{spelling: spelling, help: help, value: set}
}

// Pair declares a long option with two arguments.
func Pair[T any](spelling, help string, set func(options *T, first, second string) error) Option[T] {
	return Option[T]{spelling: spelling, help: help, pair: set}
}

// NoEffect declares an option that truly changes nothing here. Why completes "no effect: ".
func NoEffect[T any](spelling, why string) Option[T] {
	return Option[T]{spelling: spelling, help: "no effect: " + why}
}

type arity uint8

const (
	noArgument arity = iota
	optionalArgument
	requiredArgument
)

type named[T any] struct {
	name   string // with its dashes
	arity  arity
	option *Option[T]
}

type table[T any] struct {
	options     []Option[T]
	short, long []named[T]
	number      *Option[T]
}

func (t *table[T]) index(options []Option[T]) {
	t.options = options
	for i := range options {
		names, takes := options[i].spelling, noArgument
		if equals := strings.IndexByte(names, '='); equals >= 0 {
			if names, takes = names[:equals], requiredArgument; strings.HasSuffix(names, "[") {
				names, takes = names[:equals-1], optionalArgument
			}
		}
		for name := range strings.FieldsSeq(names) {
			switch entry := (named[T]{name, takes, &options[i]}); {
			case name == "-NUM":
				t.number = entry.option
			case strings.HasPrefix(name, "--"):
				t.long = append(t.long, entry)
			default:
				t.short = append(t.short, entry)
			}
		}
	}
}

var (
	errHelp    = errors.New("help")
	errVersion = errors.New("version")
)

type parser[T any] struct {
	*table[T]
	rest    []string
	into    *T
	syntax  Syntax
	refused string
}

func (t *table[T]) parse(args []string, into *T, syntax Syntax, refused string) (operands []string, err error) {
	p := parser[T]{t, args, into, syntax, refused}
	for len(p.rest) > 0 && err == nil {
		arg := p.rest[0]
		if !p.isOption(arg) {
			if syntax == OptionsFirst || syntax == NegativeOperands || operands == nil && !slices.ContainsFunc(p.rest, p.isOption) {
				return p.rest, nil
			}
			operands, p.rest = append(operands, arg), p.rest[1:]
			continue
		}
		switch p.rest = p.rest[1:]; {
		case arg == "--":
			return append(operands, p.rest...), nil
		case arg[1] == '-':
			err = p.longOption(arg)
		default:
			err = p.shortOptions(arg)
		}
	}
	return operands, err
}

func (p *parser[T]) isOption(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && (p.syntax != NegativeOperands || !isDigit(arg[1]) && arg[1] != '.')
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (p *parser[T]) apply(option *Option[T], value string) error {
	switch {
	case option.flag != nil:
		option.flag(p.into)
	case option.value != nil:
		return option.value(p.into, value)
	}
	return nil
}

func (p *parser[T]) next() (value string) {
	value, p.rest = p.rest[0], p.rest[1:]
	return value
}

func (p *parser[T]) shortOptions(arg string) error {
	for letters := arg[1:]; letters != ""; {
		i := slices.IndexFunc(p.short, func(n named[T]) bool { return n.name[1] == letters[0] })
		if i < 0 {
			digits := len(letters) - len(strings.TrimLeft(letters, "0123456789"))
			if digits == 0 || p.number == nil {
				return p.unknown("-"+letters[:1], "invalid option -- '"+letters[:1]+"'")
			}
			if err := p.apply(p.number, letters[:digits]); err != nil {
				return err
			}
			letters = letters[digits:]
			continue
		}
		found, value := p.short[i], ""
		if letters = letters[1:]; found.arity != noArgument {
			value, letters = letters, ""
		}
		if found.arity == requiredArgument && value == "" {
			if len(p.rest) == 0 {
				return Usagef("option requires an argument -- '%s'", found.name[1:])
			}
			value = p.next()
		}
		if err := p.apply(found.option, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser[T]) longOption(arg string) error {
	name, value, attached := strings.Cut(arg, "=")
	found, err := p.lookUp(name, arg)
	switch {
	case err != nil:
		return err
	case found.option.pair != nil:
		if attached || len(p.rest) < 2 {
			return Usagef("%s takes two parameters", found.name)
		}
		first := p.next()
		return found.option.pair(p.into, first, p.next())
	case attached && found.arity == noArgument:
		return Usagef("option '%s' doesn't allow an argument", found.name)
	case !attached && found.arity == requiredArgument:
		if len(p.rest) == 0 {
			return Usagef("option '%s' requires an argument", found.name)
		}
		value = p.next()
	}
	return p.apply(found.option, value)
}

func (p *parser[T]) lookUp(name, arg string) (found named[T], err error) {
	var candidates []string
	for _, n := range p.long {
		if n.name == name {
			return n, nil
		}
		if p.syntax != Exact && strings.HasPrefix(n.name, name) && n.option != found.option {
			found, candidates = n, append(candidates, "'"+n.name+"'")
		}
	}
	for other := range strings.FieldsSeq(p.refused) {
		if other == name {
			return found, Unsupported(name, "")
		}
		if p.syntax != Exact && strings.HasPrefix(other, name) {
			candidates = append(candidates, "'"+other+"'")
		}
	}
	switch {
	case name == "--help":
		return found, errHelp
	case name == "--version":
		return found, errVersion
	case len(candidates) > 1:
		return found, Usagef("option '%s' is ambiguous; possibilities: %s", arg, strings.Join(candidates, " "))
	case len(candidates) == 0:
		return found, p.unknown(name, "unrecognized option '"+arg+"'")
	case found.option == nil:
		return found, Unsupported(strings.Trim(candidates[0], "'"), "")
	}
	return found, nil
}

func (p *parser[T]) unknown(name, message string) error {
	if slices.Contains(strings.Fields(p.refused), name) {
		return Unsupported(name, "")
	}
	return &Error{Message: message, usage: true, notice: true}
}
