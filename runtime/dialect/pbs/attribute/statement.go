package attribute

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxStatement is the longest statement in bytes, continued lines included.
const maxStatement = 64 << 10

// Verb is what a statement does.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Delete Verb = "delete"
	Set    Verb = "set"
	Unset  Verb = "unset"
	List   Verb = "list"
	Print  Verb = "print"
	Active Verb = "active"
	Help   Verb = "help"
	Quit   Verb = "quit"
)

// Statement is one command of qmgr: VERB OBJECT [NAME,...] [ATTRIBUTE [OPERATOR VALUE],...].
type Statement struct {
	Verb   Verb
	Object Object
	// Names may end in @SERVER, and "@SERVER" alone stands for all.
	Names      []string
	Attributes []Assignment
}

// Assignment is an attribute with "=", "+=" or "-=" and a value, or, after unset, list and print, its name alone.
type Assignment struct{ Name, Operator, Value string }

// Parse reads a line, which may have several statements between semicolons, and a comment.
func Parse(line string) ([]Statement, error) {
	if len(line) > maxStatement {
		return nil, fmt.Errorf("the line is longer than %d bytes", maxStatement)
	}
	// Text pasted from a web page has typographic quotes.
	p := parser{strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "\ufeff", "").Replace(line)}
	var statements []Statement
	for {
		if p.skip(";") {
			continue
		}
		if p.atEnd() {
			return statements, nil
		}
		s, err := p.statement()
		if err != nil {
			return nil, err
		}
		statements = append(statements, s)
	}
}

type parser struct{ rest string }

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeftFunc(p.rest, unicode.IsSpace), prefix)
	return found
}

func (p *parser) atEnd() bool {
	p.skip("")
	return p.rest == "" || p.rest[0] == '#' || p.rest[0] == ';'
}

// until takes the text before the next blank, end of statement or one of stops.
func (p *parser) until(stops string) string {
	p.skip("")
	end := strings.IndexFunc(p.rest+" ", func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(";#"+stops, c) })
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

// assignment reads a name and an operator, if that is what follows.
func (p *parser) assignment() (Assignment, bool) {
	ahead := *p
	ahead.skip("")
	end := strings.IndexFunc(ahead.rest+" ", func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' && c != '.' })
	name := ahead.rest[:end]
	ahead.rest = ahead.rest[end:]
	for _, operator := range []string{"=", "+=", "-="} {
		if name != "" && ahead.skip(operator) {
			*p = ahead
			return Assignment{Name: name, Operator: operator}, true
		}
	}
	return Assignment{}, false
}

func (p parser) atAssignment() bool {
	_, found := p.assignment()
	return found
}

func (p *parser) statement() (s Statement, err error) {
	word := p.until("")
	verbs := []Verb{Create, Delete, Set, Unset, List, Print, Active, Help, Quit, "exit", "?"}
	i := slices.IndexFunc(verbs, func(v Verb) bool { return abbreviates(word, string(v)) })
	if i < 0 {
		return s, fmt.Errorf("Illegal operation: %.80s", word) //nolint:staticcheck // TORQUE's words
	}
	switch s.Verb = verbs[i]; s.Verb {
	case Help, "?":
		p.rest = ""
		return Statement{Verb: Help}, nil
	case Quit, "exit":
		return Statement{Verb: Quit}, nil
	}
	word = p.until("")
	for _, o := range []Object{Server, Queue, Node} {
		if abbreviates(word, string(o)+"s") {
			s.Object = o
		}
	}
	if s.Object == "" {
		return s, fmt.Errorf("Illegal object type: %.80s (it is server, queue or node)", word) //nolint:staticcheck // TORQUE's words
	}
	if s.Verb == Set || s.Verb == Create {
		err = p.assignments(&s)
	} else {
		p.namesOnly(&s)
	}
	if err == nil && !p.atEnd() {
		err = fmt.Errorf("Syntax error at %.40q", p.rest) //nolint:staticcheck // TORQUE's words
	}
	if err != nil {
		return s, err
	}
	return s, s.check()
}

// words reads a list such as "a,b, c".
func (p *parser) words() []string {
	var words []string
	for more := true; more && !p.atEnd() && !p.atAssignment(); more = p.skip(",") {
		word := p.until(",=")
		for strings.Count(word, "[") > strings.Count(word, "]") && p.skip(",") { // n[1,3]
			word += "," + p.until(",=")
		}
		if word == "" {
			break
		}
		words = append(words, strings.Trim(word, `"'`))
	}
	return words
}

func (p *parser) namesOnly(s *Statement) {
	s.Names = p.words()
	attributes := p.words()
	// The server's name is optional, and so is any name before the attributes of unset.
	if attributes == nil && len(s.Names) > 0 {
		_, isAttribute := Server.find(s.Names[0])
		isAttribute = isAttribute || strings.Contains(s.Names[0], "_")
		if s.Verb == Unset || s.Object == Server && isAttribute {
			s.Names, attributes = nil, s.Names
		}
	}
	for _, name := range attributes {
		s.Attributes = append(s.Attributes, Assignment{Name: name})
	}
}

func (p *parser) assignments(s *Statement) error {
	s.Names = p.words()
	for {
		as, found := p.assignment()
		if !found {
			return nil
		}
		var items []string
		for more := true; more; more = p.skip(",") && !p.atAssignment() {
			item, err := p.value()
			if err != nil {
				return fmt.Errorf("Syntax error: %.80s %s %w", as.Name, as.Operator, err) //nolint:staticcheck // TORQUE's words
			}
			items = append(items, item)
		}
		as.Value = strings.Join(items, ",")
		s.Attributes = append(s.Attributes, as)
	}
}

func (p *parser) value() (string, error) {
	for _, quote := range []string{`"`, `'`} {
		if p.skip(quote) {
			value, rest, closed := strings.Cut(p.rest, quote)
			if p.rest = rest; !closed {
				return "", errors.New("has a quote that is not closed")
			}
			return value, nil
		}
	}
	if value := p.until(","); value != "" {
		return value, nil
	}
	return "", errors.New("needs a value")
}

func (s Statement) check() error {
	var problem string
	switch makes := s.Verb == Create || s.Verb == Delete; {
	case makes && s.Object == Server:
		problem = "the server cannot be created or deleted"
	case makes && len(s.Names) == 0:
		problem = fmt.Sprintf("%s needs the name of a %s", s.Verb, s.Object)
	case (s.Verb == Delete || s.Verb == Active) && len(s.Attributes) > 0:
		problem = fmt.Sprintf("%s takes no attributes; put commas between names", s.Verb)
	case s.Verb == Set && len(s.Attributes) == 0:
		problem = "set needs ATTRIBUTE = VALUE"
	case s.Verb == Unset && len(s.Attributes) == 0:
		problem = "unset needs an attribute"
	default:
		return nil
	}
	return errors.New("Syntax error: " + problem)
}

// Quote spells a value so that Parse reads it back, unless it has quotes of both kinds.
func Quote(value string) string {
	switch {
	case strings.Contains(value, `"`):
		return "'" + value + "'"
	case value == "" || strings.ContainsAny(value, "#;,'\\") || strings.ContainsFunc(value, unicode.IsSpace):
		return `"` + value + `"`
	}
	return value
}
