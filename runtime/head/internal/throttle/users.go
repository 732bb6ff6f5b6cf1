// Package throttle bounds what one user, or one address, can ask of the server at a time.
package throttle

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// What one user may ask of the server. Beyond the rate and the calls at work, requests wait their turn.
const (
	userRate  = 2000 // requests a second
	userBurst = 5000
	// UserCalls are at work at once, each of which may hold a whole request in memory.
	UserCalls = 16
	// longestTurn is how long a request waits before it is told to try again.
	longestTurn = 15 * time.Second
)

// Users keeps one user's flood of requests from starving the others. Its zero value is ready.
type Users struct {
	mu    sync.Mutex
	users map[string]*allowance
}

type allowance struct {
	rate  *rate.Limiter
	calls *semaphore.Weighted
}

func (t *Users) of(user string) *allowance {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.users[user] == nil {
		if t.users == nil {
			t.users = map[string]*allowance{}
		}
		t.users[user] = &allowance{rate.NewLimiter(userRate, userBurst), semaphore.NewWeighted(UserCalls)}
	}
	return t.users[user]
}

// Enter waits for the user's turn. leave may be called more than once.
func (t *Users) Enter(ctx context.Context, user string) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if t.of(user).rate.Wait(ctx) == nil {
		if leave, err := t.Resume(ctx, user); err == nil {
			return leave, nil
		}
	}
	return nil, refusal.Errorf(refusal.Busy, "%s has too many requests under way: try again", user)
}

// Resume is Enter for a call that has left its turn to wait. It does not count against the rate.
func (t *Users) Resume(ctx context.Context, user string) (leave func(), err error) {
	calls := t.of(user).calls
	if err := calls.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { calls.Release(1) }), nil
}

// ForgetIdle keeps the map from growing with every name that ever called.
func (t *Users) ForgetIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for user, a := range t.users {
		if a.rate.Tokens() < userBurst {
			continue
		}
		if idle := a.calls.TryAcquire(UserCalls); idle {
			a.calls.Release(UserCalls)
			delete(t.users, user)
		}
	}
}
