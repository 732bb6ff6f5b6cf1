package throttle

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

func TestABurstIsSlowedNotRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limits Users
		began := time.Now()
		for range userBurst + 2*userRate {
			leave, err := limits.Enter(t.Context(), "alice")
			must(t, err)
			leave()
		}
		if took := time.Since(began).Round(time.Second); took != 2*time.Second {
			t.Fatalf("took %s of virtual time", took)
		}
	})
}

func TestOverloadSaysToTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limits Users
		for range UserCalls {
			_, err := limits.Enter(t.Context(), "alice")
			must(t, err)
		}
		if _, err := limits.Enter(t.Context(), "alice"); !refusal.Is(err, refusal.Busy) {
			t.Fatal(err)
		}
		_, err := limits.Enter(t.Context(), "bob")
		must(t, err)
	})
}

func TestConnectionsAreCountedByOwner(t *testing.T) {
	var c Connections
	leave, _ := c.Add("alice", 1)
	_, again := c.Add("alice", 1)
	_, other := c.Add("bob", 1)
	leave()
	leave()
	_, after := c.Add("alice", 1)
	if _, beyond := c.Add("alice", 1); again || !other || !after || beyond {
		t.Fatal(again, other, after, beyond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
