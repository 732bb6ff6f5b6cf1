package columns

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func testFields() []Field[string] {
	same := func(row string) string { return row }
	return []Field[string]{
		{Name: "JobID", Width: -12, Value: same}, {Name: "JobName", Width: 10, Value: same}, {Name: "MaxPages"},
		{Name: "Start", Width: 19, Value: same}, {Name: "State", Width: 10, Value: same}, {Name: "UserCPU"}, {Name: "User", Width: 9, Value: same},
	}
}

func TestFormats(t *testing.T) {
	for format, want := range map[string]string{
		"jobid,STATE%20":            "JobID-12 State20 ",
		"j,st,stat, user,":          "JobID-12 Start19 State10 User9 ",
		"all%-3":                    "JobID-3 JobName-3 Start-3 State-3 User-3 ",
		"jobid state":               `Invalid field requested: "jobid state"`,
		",":                         `Invalid field requested: ""`,
		"%5":                        `Invalid field requested: ""`,
		"maxp":                      "the field MaxPages is not supported: Torsion does not record it",
		"state%x":                   `the width in "state%x" is not a number from -4096 to 4096`,
		"state%4097":                `the width in "state%4097" is not a number from -4096 to 4096`,
		strings.Repeat("all,", 201): "a format may have 1000 fields",
	} {
		chosen, err := Parse(testFields(), format)
		got := ""
		for _, f := range chosen {
			got += fmt.Sprint(f.Name, f.Width, " ")
		}
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40q gives %q, not %q", format, got, want)
		}
	}
}

func TestRandomFormatsGiveTheirColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	present := Present(testFields())
	for range 2000 {
		value := strings.Repeat("é", random.IntN(30))
		var items []string
		want := ""
		for range 1 + random.IntN(6) {
			f := present[random.IntN(len(present))]
			item := []string{f.Name, strings.ToLower(f.Name), strings.ToUpper(f.Name)}[random.IntN(3)]
			if width := random.IntN(41) - 20; width != 0 {
				f.Width = width
				item += fmt.Sprint("%", width)
			}
			items = append(items, item)
			spare := f.room() - utf8.RuneCountInString(value)
			switch {
			case spare < 0:
				want += strings.Repeat("é", f.room()-1) + "+ "
			case f.Width < 0:
				want += value + strings.Repeat(" ", spare+1)
			default:
				want += strings.Repeat(" ", spare) + value + " "
			}
		}
		format := strings.Join(items, ",")
		chosen, err := Parse(testFields(), format)
		if got := (Table[string]{Fields: chosen}).Line(value); err != nil || got != want+"\n" {
			t.Fatalf("%q gives %q (%v), not %q", format, got, err, want)
		}
		if got := (Table[string]{Style{Parsable: true, Trailing: true}, chosen}).Line(value); got != strings.Repeat(value+"|", len(items))+"\n" {
			t.Fatalf("%q gives the parsable line %q", format, got)
		}
	}
}

func FuzzFormat(f *testing.F) {
	f.Add("jobid%-20,state%1,ALL", "a\nb\x1b\xff")
	f.Add("user%0,,st%+3", "CANCELLED by 0")
	f.Fuzz(func(t *testing.T, format, value string) {
		chosen, err := Parse(testFields(), format)
		if err != nil {
			return
		}
		table := Table[string]{Fields: chosen}
		line := table.Line(value)
		if strings.Count(line, "\n") != 1 || strings.Contains(line, "\x1b") {
			t.Fatalf("the row is not one line of text: %q", line)
		}
		for _, field := range chosen {
			if field.Width == 0 {
				return
			}
		}
		if heading := table.Heading(); len(heading) != 2*utf8.RuneCountInString(line) {
			t.Fatalf("%q does not line up with %q", line, heading)
		}
	})
}
