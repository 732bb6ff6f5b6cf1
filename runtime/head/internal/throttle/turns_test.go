package throttle

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

func TestAFloodDelaysAnotherClientByOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns(4)
		var served []string
		ask := func(ctx context.Context, client string) {
			go func() {
				leave, ok := turns.Take(ctx, client)
				if ok {
					served = append(served, client)
					leave()
				}
			}()
			synctest.Wait()
		}
		leave, _ := turns.Take(t.Context(), "flood")
		for range 10 {
			ask(t.Context(), "flood")
		}
		impatient, giveUp := context.WithCancel(t.Context())
		ask(impatient, "bob")
		ask(impatient, "bob")
		ask(t.Context(), "alice")
		giveUp()
		synctest.Wait()
		leave()
		synctest.Wait()
		if want := []string{"alice", "flood", "flood", "flood"}; !slices.Equal(served, want) || len(turns.lines) > 0 {
			t.Errorf("served %q, want %q; %d lines are left", served, want, len(turns.lines))
		}
	})
}
