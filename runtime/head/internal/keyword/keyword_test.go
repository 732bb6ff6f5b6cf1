package keyword

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func mayBeFound(w *Word, text string) bool {
	f := NewFilter()
	f.Add(text)
	return f.MayHave(w) && w.MayBeIn(Flatten(nil, []byte(text)))
}

func FuzzAWordIsFoundWhateverItsCase(f *testing.F) {
	f.Add("Protein_Fold-7", "N_f")
	f.Add("Größe", "GRÖ")
	f.Add("align", "aligned")
	f.Fuzz(func(t *testing.T, text, search string) {
		for _, w := range Parse(search) {
			w.Among([]byte(text))
			found := In(&w, text)
			if found && !mayBeFound(&w, text) {
				t.Errorf("%q is passed over for %q", text, w.text)
			}
			isLatin := !strings.ContainsFunc(text, func(r rune) bool { return r > 0xff })
			if isLatin && found != strings.Contains(strings.ToLower(text), w.text) {
				t.Errorf("%q in %q: %t", w.text, text, found)
			}
		}
	})
}

func TestANodeIsFoundInAFoldedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		return fmt.Sprintf([]string{"n%d", "n%02d", "Gpu%03d.lab", "r1n%d"}[random.IntN(4)], random.IntN(120))
	}
	for range 200 {
		var names []string
		for range random.IntN(400) {
			names = append(names, name())
		}
		folded := strings.Join(hostlist.Fold(names), " ")
		for range 20 {
			wanted := name()
			w := &Parse(wanted)[0]
			want := slices.Contains(names, wanted)
			if w.Among([]byte(folded)) != want || want && !mayBeFound(w, folded) {
				t.Fatalf("%s among %s: want %t", wanted, folded, want)
			}
		}
	}
}

func TestOtherTextsArePassedOver(t *testing.T) {
	w := &Parse("needle")[0]
	f := NewFilter()
	f.Add("haystack")
	if f.MayHave(w) || w.MayBeIn([]byte("haystack")) || !Filter(nil).MayHave(w) {
		t.Error("only an empty filter may have the word")
	}
}
