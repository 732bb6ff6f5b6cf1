package format

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

type pet struct {
	name string
	legs int
}

func petFields() []Field[pet] {
	legs := Number('l', "Legs Feet", "LEGS", func(p pet) int { return p.legs })
	legs.Uncut = true
	return []Field[pet]{Text('n', "Name", "NAME", func(p pet) string { return p.name }), legs}
}

func printed(f Format[pet], pets ...pet) string {
	var text strings.Builder
	w := bufio.NewWriter(&text)
	f.Fit(pets)
	f.WriteHeading(w)
	for _, p := range pets {
		f.Write(w, p)
	}
	_ = w.Flush() // a builder cannot fail
	return text.String()
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		parse      func([]Field[pet], string) (Format[pet], error)
		text, want string
	}{
		{Parse[pet], `"%n","%l"`, "\"NAME\",\"LEGS\"\n\"käfer\",\"100\"\n"},
		{Parse[pet], "[%.7n][%7n][%.2n][%2n]", "[   NAME][NAME   ][NA][NA]\n[  käfer][käfer  ][kä][kä]\n"},
		{Parse[pet], "%.2l|%2l", "LE|LE\n100|10\n"},
		{Parse[pet], "%#n|%.#l", "NAME |LEGS\nkäfer| 100\n"},
		{Parse[pet], "%%%l%%", "%LEGS%\n%100%\n"},
		{Parse[pet], "%all", "LEGS|NAME\n100|käfer\n"},
		{Parse[pet], "plain", "plain\nplain\n"},
		{ParseLong[pet], "name,FEET:.5", "NAME                 LEGS\nkäfer                 100\n"},
		{ParseLong[pet], "Name:\x1f,Legs:#", "NAME\x1fLEGS#\nkäfer\x1f100#\n"},
	} {
		f, err := c.parse(petFields(), c.text)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if got := printed(f, pet{"käfer", 100}); got != c.want {
			t.Errorf("%q printed %q, want %q", c.text, got, c.want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{"%n %.5q": "%.5q", "%n%": "%", "%-5n": "%-", "%ä": "%ä", "%10001n": "10001", strings.Repeat("%n", MaxColumns+1): "1000"} {
		if _, err := Parse(petFields(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gave %v", text, err)
		}
	}
	for text, want := range map[string]string{"Name,Tail:5": "Tail", ",": "no field", ":5": `""`, "Name:99999999999999999999": "width"} {
		if _, err := ParseLong(petFields(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if _, err := ParseOrder(petFields(), "n,-x"); err == nil {
		t.Error("an unknown key was taken")
	}
}

// The two languages must agree with each other, and with printf.
func TestRandomLayoutsMatchPrintf(t *testing.T) {
	random := rand.New(rand.NewPCG(22, 5))
	for range 2000 {
		p := pet{name: string([]rune("aß日本-xyz0123")[:random.IntN(12)])}
		var short, want, heading string
		var long []string
		for range 1 + random.IntN(5) {
			width, dot, suffix := 1+random.IntN(15), []string{"", "."}[random.IntN(2)], []string{"", " ", "|", "^^^", ":"}[random.IntN(5)]
			short += fmt.Sprintf("%%%s%dn%s", dot, width, suffix)
			long = append(long, fmt.Sprintf("name:%s%d%s", dot, width, suffix))
			signed := width
			if dot == "" {
				signed = -width
			}
			heading += fmt.Sprintf("%*.*s%s", signed, width, "NAME", suffix)
			want += fmt.Sprintf("%*.*s%s", signed, width, p.name, suffix)
		}
		want = heading + "\n" + want + "\n"
		byLetter, err := Parse(petFields(), short)
		byName, longErr := ParseLong(petFields(), strings.Join(long, ","))
		if err != nil || longErr != nil || printed(byLetter, p) != want || printed(byName, p) != want {
			t.Fatalf("%q and %q do not print %q: %v, %v", short, long, want, err, longErr)
		}
	}
}

func TestRandomRowsAreSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(22, 8))
	order, err := ParseOrder(petFields(), "-l,+Name")
	if err != nil {
		t.Fatal(err)
	}
	pets := make([]pet, 500)
	for i := range pets {
		pets[i] = pet{string(rune('a' + random.IntN(26))), random.IntN(120)}
	}
	order.Sort(pets)
	for i, b := range pets[1:] {
		if a := pets[i]; a.legs < b.legs || a.legs == b.legs && a.name > b.name {
			t.Fatalf("%v is before %v", a, b)
		}
	}
}

// checkRow holds whatever the format: a value cannot add a line or a control character.
func checkRow(t *testing.T, f Format[pet], name string) {
	hostile, tame := printed(f, pet{name: name}), printed(f, pet{name: strings.Repeat("x", utf8.RuneCountInString(name))})
	for _, control := range []string{"\n", "\r", "\x1b", "\x1f"} {
		if strings.Count(hostile, control) != strings.Count(tame, control) {
			t.Errorf("the name %q printed %q", name, hostile)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"%.18n %9l", "%all", "%%%#n%", "a%.n\n"} {
		f.Add(seed, "a\nb\x1b[2J\xff")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if format, err := Parse(petFields(), text); err == nil {
			checkRow(t, format, name)
		}
	})
}

func FuzzParseLong(f *testing.F) {
	for _, seed := range []string{"name,legs:.4 ", "all", "Name:\x1f,,", ":"} {
		f.Add(seed, "a\x1fb\r")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if format, err := ParseLong(petFields(), text); err == nil {
			checkRow(t, format, name)
		}
	})
}

func FuzzParseOrder(f *testing.F) {
	for _, seed := range []string{"n,-l", "#n,,+Legs", "-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		order, err := ParseOrder(petFields(), text)
		pets := []pet{{"b", 4}, {"a", 10}, {"a", 2}}
		order.Sort(pets)
		if err == nil && (len(order) > len(petFields()) || !slices.IsSortedFunc(pets, order.compare)) {
			t.Errorf("%q has %d keys, and gives %v", text, len(order), pets)
		}
	})
}
