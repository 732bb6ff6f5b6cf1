package idset

import "testing"

func TestParseSteps(t *testing.T) {
	for text, want := range map[string]string{
		"2-7:2": "2,4,6", "1-9:1": "1-9", "0-3:9,20": "0,20", "1-5:2,2-4:2": "1-5", "3,5": "3,5", "999999998-999999999:999999999": "999999998",
	} {
		got, err := ParseSteps(text)
		if err != nil || got.String() != want {
			t.Errorf("%s is %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"1-9:0", "1-9:", "1-9:-1", "5:2", ":2", "9-1:2", "1-9:2,", "1-9:2:3", "1-999999999:2"} {
		if got, err := ParseSteps(text); err == nil {
			t.Errorf("%s is taken for %.40s", text, got)
		}
	}
}

func FuzzParseSteps(f *testing.F) {
	f.Add("1-9:2,20")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := ParseSteps(text)
		if err != nil {
			return
		}
		again, err := Parse(set.String())
		if err != nil || again.String() != set.String() {
			t.Errorf("%q is %s, which reads back as %s, %v", text, set, again, err)
		}
	})
}
