package access

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestUserInDropsOnlyHosts(t *testing.T) {
	config := &spec.Spec{Server: spec.Server{SubmitHosts: []string{"login[1-2]"}}}
	manager := Caller{User: account.User{Name: "mary"}, Host: "head", Role: Manager}
	for text, want := range map[string]string{
		"bob": "bob", "bob@login2": "bob", "bob@head": "bob", "bob@ad.example.org": "bob@ad.example.org", "bob@AD": "bob@AD",
		"bob@ad.example.org@login1": "bob@ad.example.org", "mary@ad.example.org": "mary@ad.example.org", `AD\bob@login1`: `AD\bob`,
	} {
		if got := manager.UserIn(text, config); got != want {
			t.Errorf("%s is read as %s, want %s", text, got, want)
		}
	}
	if got := (Caller{User: account.User{Name: "bob"}}).UserIn("bob@laptop", config); got != "bob" {
		t.Errorf("bob's own name is read as %s", got)
	}
}
