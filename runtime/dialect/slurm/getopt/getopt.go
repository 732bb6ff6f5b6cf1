// Package getopt reads command lines as GNU's getopt_long does, with its messages, since Slurm's commands use it.
package getopt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Option is one option of a command.
type Option struct {
	// Names are between blanks: long ones, the main one first, and perhaps a letter, as in "job-name J".
	Names string
	// Value names what it takes, for the help. It is empty if it takes nothing, and in
	// brackets if the value may be left out, in which case it must be attached.
	Value string
	// Help is empty for an option that the help leaves out.
	Help string
	Set  func(value string) error
}

// Name is the main one.
func (o *Option) Name() string {
	name, _, _ := strings.Cut(o.Names, " ")
	return name
}

// Letter is the short name, or "".
func (o *Option) Letter() string {
	for name := range strings.SplitSeq(o.Names, " ") {
		if len(name) == 1 {
			return name
		}
	}
	return ""
}

// NeedsValue reports whether the next word is its value, if none is attached.
func (o *Option) NeedsValue() bool { return o.Value != "" && o.Value[0] != '[' }

// Flag sets a variable to true.
func Flag(names, help string, to *bool) Option {
	return Option{names, "", help, func(string) error {
		*to = true
		return nil
	}}
}

// Text keeps the last value.
func Text(names, value, help string, to *string) Option {
	return Option{names, value, help, func(text string) error {
		*to = text
		return nil
	}}
}

// Implied is an option that only asks for what happens anyway.
func Implied(names, value string) Option {
	return Option{names, value, "", func(string) error { return nil }}
}

// Absent is an option that is refused by name. The advice may be empty.
func Absent(names, value, advice string) Option {
	return Option{names, value, "", func(string) error { return &Unsupported{advice} }}
}

// Unsupported is what Set returns for an option, or a value of one, that Torsion does not have.
type Unsupported struct{ Advice string }

func (u *Unsupported) Error() string { return u.Advice }

// SyntaxError is a command line that cannot be split into options.
type SyntaxError string

func (e SyntaxError) Error() string { return string(e) }

// ValueError is a failure of an option's Set.
type ValueError struct {
	Name string
	Err  error
}

func (e *ValueError) Unwrap() error { return e.Err }

func (e *ValueError) Error() string {
	if _, unsupported := errors.AsType[*Unsupported](e.Err); unsupported {
		return strings.TrimSuffix(fmt.Sprintf("--%s is not supported: %v", e.Name, e.Err), ": ")
	}
	return fmt.Sprintf("Invalid --%s specification: %v", e.Name, e.Err)
}

// Use is one occurrence of an option.
type Use struct {
	*Option
	Text string
}

// Apply calls the options' Set in order. Its error is a *ValueError.
func Apply(uses ...Use) error {
	for _, u := range uses {
		if err := u.Set(u.Text); err != nil {
			return &ValueError{u.Name(), err}
		}
	}
	return nil
}

// Order says where options may stand.
type Order int

// The orders.
const (
	Anywhere       Order = iota // as in "scancel 12 --signal USR2"
	BeforeOperands              // the first operand ends them, as in "srun hostname -s"
)

// Scan splits a command line, and sets nothing. A long name may be cut short as long as
// it stays unambiguous. Its error is a SyntaxError.
func Scan(options []Option, args []string, order Order) (uses []Use, operands []string, err error) {
	s := scanner{options: options, rest: args}
	for len(s.rest) > 0 && err == nil {
		word := s.rest[0]
		s.rest = s.rest[1:]
		switch {
		case word == "--":
			return s.uses, append(operands, s.rest...), nil
		case strings.HasPrefix(word, "--"):
			err = s.long(word)
		case len(word) > 1 && word[0] == '-':
			err = s.letters(word[1:])
		case order == BeforeOperands:
			return s.uses, append([]string{word}, s.rest...), nil
		default:
			operands = append(operands, word)
		}
	}
	return s.uses, operands, err
}

type scanner struct {
	options []Option
	rest    []string
	uses    []Use
}

func syntaxf(format string, args ...any) error { return SyntaxError(fmt.Sprintf(format, args...)) }

func (s *scanner) long(word string) error {
	typed, value, attached := strings.Cut(word[2:], "=")
	var found []*Option
	var names []string
search:
	for i := range s.options {
		o := &s.options[i]
		for name := range strings.SplitSeq(o.Names, " ") {
			switch {
			case len(name) == 1 || !strings.HasPrefix(name, typed):
			case name == typed:
				found, names = []*Option{o}, []string{name}
				break search
			case !slices.Contains(found, o):
				found = append(found, o)
				names = append(names, name)
			}
		}
	}
	switch {
	case len(found) == 0 || typed == "":
		return syntaxf("unrecognized option '%.200s'", word)
	case len(found) > 1:
		slices.Sort(names)
		return syntaxf("option '%.200s' is ambiguous; possibilities: '--%s'", word, strings.Join(names, "' '--"))
	case attached && found[0].Value == "":
		return syntaxf("option '--%s' doesn't allow an argument", names[0])
	case !s.use(found[0], value, attached):
		return syntaxf("option '--%s' requires an argument", names[0])
	}
	return nil
}

func (s *scanner) letters(text string) error {
	for text != "" {
		letter := text[:1]
		text = text[1:]
		i := slices.IndexFunc(s.options, func(o Option) bool { return o.Letter() == letter })
		if i < 0 {
			return syntaxf("invalid option -- '%s'", letter)
		}
		o := &s.options[i]
		if o.Value == "" {
			s.use(o, "", false)
			continue
		}
		if !s.use(o, text, text != "") {
			return syntaxf("option requires an argument -- '%s'", letter)
		}
		break
	}
	return nil
}

// use takes the next word for the value if need be, and reports false if there is none.
func (s *scanner) use(o *Option, value string, attached bool) bool {
	if !attached && o.NeedsValue() {
		if len(s.rest) == 0 {
			return false
		}
		value = s.rest[0]
		s.rest = s.rest[1:]
	}
	s.uses = append(s.uses, Use{o, value})
	return true
}

// Variable is an environment variable that stands for an option.
type Variable struct{ Name, Option string }

// FromEnvironment is the uses that the variables which are set stand for. For an
// option without a value, "0" and "no" count as not set.
func FromEnvironment(options []Option, variables []Variable, lookup func(string) (string, bool)) []Use {
	var uses []Use
	for _, v := range variables {
		text, set := lookup(v.Name)
		if !set {
			continue
		}
		i := slices.IndexFunc(options, func(o Option) bool { return o.Name() == v.Option })
		if i < 0 {
			continue
		}
		o := &options[i]
		off := o.Value == "" && (text == "0" || strings.EqualFold(text, "no")) || o.NeedsValue() && text == ""
		if !off {
			uses = append(uses, Use{o, text})
		}
	}
	return uses
}
