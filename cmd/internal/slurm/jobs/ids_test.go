package jobs

import (
	"fmt"
	"testing"
)

func TestParsePicks(t *testing.T) {
	picks, err := ParsePicks("7,8_2 9_[1,3-4%2],10.0 11_1.batch,12.head 13[].head 1000014135", true)
	var got string
	for _, p := range picks {
		got += fmt.Sprintf("%d/%s/%s/%s ", p.Number, p.Indices, p.Step, p.Server)
	}
	if want := "7/// 8/2// 9/1,3-4// 10//0/ 11/1/batch/ 12///head 13///head 14/2// "; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for _, bad := range []string{"x", "7_", "7_[]", "7_[1", "7.", "7.0", "-7"} {
		if _, err := ParsePicks(bad, false); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func FuzzParsePicks(f *testing.F) {
	f.Add("7,8_2 9_[1,3-4%2],10.0")
	f.Add("7_*,7_1.batch")
	f.Fuzz(func(t *testing.T, text string) {
		picks, _ := ParsePicks(text, true)
		merged := byNumber(picks)
		for _, p := range picks {
			whole := merged[p.Number].Indices
			if !whole.IsZero() && (p.Indices.IsZero() || !p.Indices.Minus(whole).IsZero()) {
				t.Errorf("%q: merging lost some of %s", text, p.Text)
			}
		}
	})
}
