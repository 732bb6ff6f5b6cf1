package hostlist

import (
	"slices"
	"strings"
	"testing"
)

func TestListNames(t *testing.T) {
	names, err := List("n[1-2,5],gpu,n2").Names()
	if err != nil || !slices.Equal(names, []string{"n1", "n2", "n5", "gpu"}) {
		t.Errorf("got %v, %v", names, err)
	}
	for _, bad := range []List{",", "a,", "n[1", "a b", "n[1-20000],m", List(strings.Repeat("a,", MaxListText) + "a")} {
		if _, err := bad.Names(); err == nil {
			t.Errorf("%.20q passes", bad)
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add("n[1-2,5],gpu")
	f.Fuzz(func(t *testing.T, text string) {
		if again := strings.Join(List(text).Patterns(), ","); again != text {
			t.Errorf("%q is split as %q", text, again)
		}
		names, _ := List(text).Names()
		for _, name := range names {
			if CheckName(name) != nil {
				t.Errorf("%q gives the name %q", text, name)
			}
		}
	})
}
