package head

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

func TestABurstIsSlowedNotRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limits throttle
		began := time.Now()
		for range userBurst + 2*userRate {
			leave, err := limits.enter(t.Context(), "alice")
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
		var limits throttle
		for range userCalls {
			_, err := limits.enter(t.Context(), "alice")
			must(t, err)
		}
		if _, err := limits.enter(t.Context(), "alice"); !refusedWith(err, api.Busy) {
			t.Fatal(err)
		}
		_, err := limits.enter(t.Context(), "bob")
		must(t, err)
	})
}

func TestConnectionsAreCountedByOwner(t *testing.T) {
	var c census
	leave, _ := c.join("alice", 1)
	_, again := c.join("alice", 1)
	_, other := c.join("bob", 1)
	leave()
	leave()
	_, after := c.join("alice", 1)
	if _, beyond := c.join("alice", 1); again || !other || !after || beyond {
		t.Fatal(again, other, after, beyond)
	}
}
