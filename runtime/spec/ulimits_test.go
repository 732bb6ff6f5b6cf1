package spec

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestUlimitsInTheKernelsUnits(t *testing.T) {
	var u Ulimits
	text := `{"core": 0, "memlock": "unlimited", "nofile": "4096:65536", "nproc": 100, "stack": "64M:infinity"}`
	if err := json.Unmarshal([]byte(text), &u); err != nil {
		t.Fatal(err)
	}
	want := []ProcessLimit{{"core", 0, 0}, {"memlock", Unlimited, Unlimited}, {"nofile", 4096, 65536}, {"nproc", 100, 100}, {"stack", 64 << 20, Unlimited}}
	if got := u.List(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzUlimit(f *testing.F) {
	for _, text := range []string{"", ":", "-1", "1:2:3", "unlimited:1gb", "1.5gb", "99999999999999999999", "8192"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := Ulimit(text)
		for _, field := range (Ulimits{}).fields() {
			field.value = &value
			limit, err := field.parse()
			if err == nil && (limit.Soft > limit.Hard || limit.Soft < field.least) {
				t.Errorf("%q gives %v", text, limit)
			}
		}
	})
}
