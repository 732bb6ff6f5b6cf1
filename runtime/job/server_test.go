package job

import "testing"

func TestNamesServer(t *testing.T) {
	names := []string{"lab", "head.example.org", "10.0.0.1", ""}
	for typed, want := range map[string]bool{
		"": true, "lab": true, "LAB.example.org": true, "head": true, "head:15001": true, "localhost": true,
		"10.0.0.1": true, "10.0.0.1:15001": true,
		"la": false, "head2": false, "example.org": false, "10.0.0.2": false, "10": false, ".lab": false, ":": false,
	} {
		if got := NamesServer(typed, names...); got != want {
			t.Errorf("%q names the server: %v, want %v", typed, got, want)
		}
	}
}
