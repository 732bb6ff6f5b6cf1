package job

import (
	"slices"
	"testing"
)

func TestParseID(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0.", "7.head": "7.head", "7.head.example.org@head": "7.head.example.org", "7@head": "7.head",
		"7[]": "7[].", "7[0].lab": "7[0].lab", "007[02]": "7[2].", " 7.lab\r\n": "7.lab", "7.lab[]": "7[].lab",
	} {
		if id, server, err := ParseID(text); err != nil || id.On(server) != want {
			t.Errorf("%s: got %s, %v", text, id.On(server), err)
		}
	}
	for _, text := range []string{"", "abc", "-1", "+1", "7[", "7]", "7[x]", "7[1]x", "7[-1]", "7[1000000000]", "99999999999999999999"} {
		if id, _, err := ParseID(text); err == nil {
			t.Errorf("%q passes as %s", text, id)
		}
	}
}

func TestAnArrayComesJustBeforeItsElements(t *testing.T) {
	seven := NewID(7)
	if ids := []ID{NewID(6), seven.Array(), seven.Element(0), seven.Element(10), NewID(8)}; !slices.IsSortedFunc(ids, ID.Compare) {
		t.Fatalf("%v is not in order", ids)
	}
}
