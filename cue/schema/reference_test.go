package schema

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write docs/configuration.md")

func TestReferenceMatchesSchema(t *testing.T) {
	const page = "../../docs/configuration.md"
	intro, err := os.ReadFile("testdata/introduction.md")
	if err != nil {
		t.Fatal(err)
	}
	want := "<!-- Generated from cue/schema by: go test ./cue/schema -update -->\n" + string(intro) + reference()
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if diff := cmp.Diff(string(got), want); err != nil || diff != "" {
		t.Errorf("%s is out of date: run go test ./cue/schema -update\n%v%s", page, err, diff)
	}
}

// section is a block of fields, documented once, under the first path that has it.
type section struct {
	title string
	t     *Type
}

type page struct {
	strings.Builder
	titles map[*Type]string
	values []*Type
}

func reference() string {
	p := &page{titles: map[*Type]string{}}
	p.write(section{"", Root()})
	p.WriteString("\n## Values\n\n| Value | Form |\n|---|---|\n")
	for _, t := range p.values {
		fmt.Fprintf(p, "| %s | %s |\n", t.Name[1:], cell(t.Doc))
	}
	return p.String()
}

func (p *page) write(s section) {
	if s.title == "" {
		p.WriteString("\n## Top level\n\n")
	} else {
		fmt.Fprintf(p, "\n## `%s`\n\n", s.title)
	}
	if s.title != "" && s.t.Doc != "" {
		fmt.Fprintf(p, "%s\n\n", s.t.Doc)
	}
	p.WriteString("| Field | Value | Default | Meaning |\n|---|---|---|---|\n")
	var below []section
	for _, f := range s.t.Fields {
		if s.t.Name == NodeMom && Root().Field("mom").Type.Field(f.Name) != nil {
			continue // the section on mom has it
		}
		usual := ""
		if f.Required {
			usual = "required"
		} else if f.Default != nil {
			usual = "`" + string(f.Default) + "`"
		}
		value := p.describe(f.Type, strings.TrimPrefix(s.title+"."+f.Name, "."), &below)
		fmt.Fprintf(p, "| `%s` | %s | %s | %s |\n", f.Name, cell(value), cell(usual), cell(f.Doc))
	}
	for _, next := range below {
		p.write(next)
	}
}

func (p *page) describe(t *Type, path string, below *[]section) string {
	switch t.Kind {
	case List:
		return "list of " + p.describe(t.Elem, path+"[]", below)
	case Map:
		return "by name: " + p.describe(t.Elem, path+".NAME", below)
	case Struct:
		if p.titles[t] == "" {
			if t.Name == "#Resources" {
				path = "resources" // the first of its many uses would be a misleading title
			}
			p.titles[t] = path
			*below = append(*below, section{path, t})
		}
		anchor := strings.NewReplacer(".", "", "[", "", "]", "").Replace(strings.ToLower(p.titles[t]))
		return fmt.Sprintf("[`%s`](#%s)", p.titles[t], anchor)
	}
	if t.Name == "" || t.Doc == "" {
		return t.Want
	}
	if p.titles[t] == "" {
		p.titles[t], p.values = path, append(p.values, t)
	}
	return fmt.Sprintf("[%s](#values)", t.Name[1:])
}

func cell(text string) string {
	return strings.NewReplacer("\n", " ", "|", `\|`, " * ", ` \* `).Replace(text)
}
