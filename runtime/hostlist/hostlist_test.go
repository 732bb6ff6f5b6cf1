package hostlist

import (
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"head":              "head",
		"n[8-10]":           "n8 n9 n10",
		"n[08-10]":          "n08 n09 n10",
		"n[1, 3 - 4].lab":   "n1.lab n3.lab n4.lab",
		"r[1-2]n[01-02,07]": "r1n01 r1n02 r1n07 r2n01 r2n02 r2n07",
	} {
		if got, err := Expand(pattern); err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %s", pattern, got, err, want)
		}
	}
}

func TestExpandNamesTheCause(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                                    "is empty",
		"n[1-2":                               `without its "]"`,
		"n1-2]":                               `has ']'`,
		"n[]":                                 "not a number",
		"n[a-c]":                              "not a number",
		"n[1–4]":                              "not a number",
		"n[4-1]":                              "runs backwards",
		"n[0-100000]":                         "more than 100000",
		"n[0-2000000000]":                     "more than 100000",
		"n[1-1000]x[1-1000]":                  "more than 100000",
		"-oProxyCommand":                      `has '-'`,
		"../n[1-2]":                           `has '.'`,
		"a,b":                                 `has ','`,
		strings.Repeat("n", 252) + "[1,10,2]": "longer than 253",
	} {
		if _, err := Expand(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%.40q): %v; want %s", pattern, err, want)
		}
	}
}

func TestFold(t *testing.T) {
	for names, want := range map[string]string{
		"n3 n1 n2 n2 n7":     "n[1-3,7]",
		"n09 n10 n11":        "n[09-11]",
		"n9 n10":             "n[9-10]",
		"n1 n02":             "n[1,02]",
		"n n1 n2 head":       "head n n[1-2]",
		"w1.lab w2.lab w3.x": "w[1-2].lab w3.x",
		"r1n1 r1n2 r2n1":     "r1n[1-2] r2n1",
	} {
		if got := strings.Join(Fold(strings.Fields(names)), " "); got != want {
			t.Errorf("Fold(%s) = %s, want %s", names, got, want)
		}
	}
}

func TestCompareOrdersAsPeopleDo(t *testing.T) {
	want := strings.Fields("gpu n n01 n1 n1a n2 n2-1 n2-10 n10 na")
	for i, a := range want {
		for _, b := range want[i+1:] {
			if Compare(a, b) >= 0 || Compare(b, a) <= 0 {
				t.Errorf("%s is not before %s", a, b)
			}
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"n[01-20]", "r[1-2]n[9-11,007].x", "[0,00]", "n1[999999998-999999999]", "n[1-2", "a[1]b[2]c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := Expand(pattern)
		if err != nil || len(names) > 2000 {
			return
		}
		var again []string
		for _, folded := range Fold(names) {
			more, err := Expand(folded)
			if err != nil {
				t.Fatalf("%q folds to %q, which %v", pattern, folded, err)
			}
			again = append(again, more...)
		}
		slices.SortFunc(again, Compare)
		slices.SortFunc(names, Compare)
		if names = slices.Compact(names); !slices.Equal(names, again) {
			t.Fatalf("%q is %q, but folded and expanded %q", pattern, names, again)
		}
		for _, name := range names {
			if err := CheckName(name); err != nil {
				t.Fatalf("%q gives %q, which %v", pattern, name, err)
			}
		}
	})
}
