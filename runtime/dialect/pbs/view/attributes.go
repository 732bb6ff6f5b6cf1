// Package view lays out jobs, queues and nodes as TORQUE's commands do.
package view

import (
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
)

// Attribute is a line of qstat -f or pbsnodes. A name with a dot nests in XML.
type Attribute struct {
	Name, Value string
	// Time, if set, is the value: a date in text and seconds in XML.
	Time time.Time
}

// Attributes are in the order of display. The methods that add one leave out what is not set.
type Attributes []Attribute

func (a *Attributes) text(name, value string) {
	if value != "" {
		*a = append(*a, Attribute{Name: name, Value: value})
	}
}

func (a *Attributes) number(name string, n int) { a.text(name, strconv.Itoa(n)) }

func (a *Attributes) truth(name string, yes bool) { a.text(name, choose(yes, "True", "False")) }

func (a *Attributes) date(name string, t time.Time) {
	if !t.IsZero() {
		*a = append(*a, Attribute{Name: name, Time: t})
	}
}

func choose(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// WriteFull writes a heading and the attributes in the form of qstat -f.
func (a Attributes) WriteFull(out io.Writer, heading string, wrap bool) {
	w := new(strings.Builder)
	w.WriteString(heading + "\n")
	for _, attribute := range a {
		lead, value := "    "+attribute.Name+" = ", request.Printable(attribute.Value)
		if !attribute.Time.IsZero() {
			value = attribute.Time.Local().Format(time.ANSIC)
		}
		w.WriteString(lead)
		if wrap {
			writeWrapped(w, len(lead), value)
		} else {
			w.WriteString(value)
		}
		w.WriteByte('\n')
	}
	fmt.Fprintln(out, w)
}

// writeWrapped breaks after a comma where it can, and otherwise within a word.
func writeWrapped(w *strings.Builder, column int, value string) {
	const width, tab = 78, 8
	first := true
	for part := range strings.SplitAfterSeq(value, ",") {
		if !first && part != "" && column+utf8.RuneCountInString(part) > width {
			column = width
		}
		first = false
		for _, c := range part {
			if column >= width {
				w.WriteString("\n\t")
				column = tab
			}
			w.WriteRune(c)
			column++
		}
	}
}

// WriteXML writes the attributes as the children of one element.
func (a Attributes) WriteXML(out io.Writer, element string) {
	w := new(strings.Builder)
	w.WriteString("<" + element + ">")
	open := ""
	enter := func(group string) {
		if open != group && open != "" {
			w.WriteString("</" + open + ">")
		}
		if open != group && group != "" {
			w.WriteString("<" + group + ">")
		}
		open = group
	}
	for _, attribute := range a {
		group, name, nested := strings.Cut(attribute.Name, ".")
		if !nested {
			group, name = "", group
		}
		enter(group)
		if !attribute.Time.IsZero() {
			attribute.Value = strconv.FormatInt(attribute.Time.Unix(), 10)
		}
		w.WriteString("<" + name + ">")
		_ = xml.EscapeText(w, []byte(attribute.Value)) // a Builder cannot fail
		w.WriteString("</" + name + ">")
	}
	enter("")
	fmt.Fprintf(out, "%s</%s>", w, element)
}
