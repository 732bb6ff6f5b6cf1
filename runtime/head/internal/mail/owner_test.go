package mail

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestOwnersFromADirectoryHaveAnAddress(t *testing.T) {
	for owner, want := range map[string]string{"alice@ad.example.org": "<alice@ad.example.org>", `AD\alice`: "<alice@example.org>"} {
		var s Settings
		s.From, s.Domain = "batch@example.org", "example.org"
		m, err := compose(Entry{}, job.Mailbox(owner), s)
		if err != nil {
			t.Fatalf("%s: %v", owner, err)
		}
		if got := m.GetToString()[0]; got != want {
			t.Errorf("mail for %s goes to %s, want %s", owner, got, want)
		}
	}
}
