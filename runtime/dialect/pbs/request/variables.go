package request

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"
)

// variable is an entry of -v. One that is not assigned is copied from the environment.
type variable struct {
	name, value string
	assigned    bool
}

// addVariables reads A=1,B,C="x,y".
func (r *Request) addVariables(list string) error {
	for list != "" {
		end := strings.IndexAny(list+",", "=,")
		v := variable{name: strings.TrimSpace(list[:end]), assigned: strings.HasPrefix(list[end:], "=")}
		list = list[min(end+1, len(list)):]
		if v.assigned {
			v.value, list = cutValue(list)
		} else if v.name == "" {
			continue
		}
		if v.name == "" || strings.ContainsFunc(v.name, func(c rune) bool { return c <= ' ' || c == '"' || c == '\'' }) {
			return fmt.Errorf(`%.40q is not a variable's name: put a value that has a comma in quotes, as in A="x,y"`, v.name)
		}
		r.variables = append(r.variables, v)
	}
	return nil
}

// cutValue takes a value off the front of a list. Quotes count only around the
// whole of it, so that an apostrophe needs no escape.
func cutValue(list string) (value, rest string) {
	if list != "" && (list[0] == '"' || list[0] == '\'') {
		value, rest, closed := strings.Cut(list[1:], list[:1])
		if closed && (rest == "" || rest[0] == ',') {
			return value, strings.TrimPrefix(rest, ",")
		}
	}
	for i := range len(list) {
		if list[i] == ',' && (i == 0 || list[i-1] != '\\') {
			list, rest = list[:i], list[i+1:]
			break
		}
	}
	return strings.ReplaceAll(list, `\,`, ","), rest
}

func unquote(text string) string {
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1]
	}
	return text
}

func (r *Request) setArguments(text string) error {
	r.Arguments = []byte(text)
	_, err := shellquote.Split(text)
	return err
}

// Export works out the job's variables from the submitter's, given as NAME=value.
func (r *Request) Export(environ []string) {
	var names []string
	own, values := map[string]string{}, map[string]string{}
	set := func(name, value string) {
		if _, seen := values[name]; !seen {
			names = append(names, name)
		}
		values[name] = value
	}
	for _, entry := range environ {
		name, value, assigned := strings.Cut(entry, "=")
		if !assigned || name == "" {
			continue
		}
		own[name] = value
		// A job that submits another must not hand on what describes only itself.
		if r.exportAll && name != "PBS_ARRAYID" && !strings.HasPrefix(name, "PBS_O_") {
			set(name, value)
		}
	}
	exported := len(names)
	for _, name := range []string{"HOME", "LOGNAME", "PATH", "MAIL", "SHELL", "LANG", "TZ"} {
		if value, ok := own[name]; ok {
			set("PBS_O_"+name, value)
		}
	}
	names = slices.Concat(names[exported:], names[:exported])
	for _, v := range r.variables {
		if value, ok := own[v.name]; v.assigned {
			set(v.name, v.value)
		} else if ok {
			set(v.name, value)
		} else {
			r.Advise("-v names %.40q, which is not set", v.name)
		}
	}
	for _, name := range names {
		r.Variables = append(r.Variables, []byte(name+"="+values[name]))
	}
}

// Printable spells out control characters and bytes that are not UTF-8, so that
// a user's text cannot add a line to a listing or steer a terminal.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var b strings.Builder
	for _, c := range text {
		if unicode.IsControl(c) {
			b.WriteString(strings.Trim(fmt.Sprintf("%q", c), "'"))
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

func unprintable(c rune) bool { return unicode.IsControl(c) || c == unicode.ReplacementChar }
