package httpapi_test

import (
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestMembersAreShownToThoseWhoSeeTheirJobs(t *testing.T) {
	config := headtest.Spec()
	config.Accounts = map[string]spec.Account{"chem": {Users: []string{"alice"}}, "arts": {Users: []string{"bob"}}, "open": {}}
	r := headtest.New(t, config)
	const alice, bob = "alice chem [{chem  []} {open  []}];", "bob arts [{arts  []} {open  []}];"
	for user, want := range map[string]string{"alice": alice, "bob": bob, "carol": "", "otto": alice + bob} {
		members, err := r.As(user, "admin").Members(t.Context(), "bob", "alice", "no-such-user")
		headtest.Must(t, err)
		got := ""
		for _, m := range members {
			got += fmt.Sprintf("%s %s %v;", m.User, m.DefaultAccount, m.Memberships)
		}
		if got != want {
			t.Errorf("%s sees %q", user, got)
		}
	}
}
