package head

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// What one user may ask of the server. Beyond the rate and the calls at work, requests wait their turn.
const (
	userRate  = 2000 // requests a second
	userBurst = 5000
	// userCalls are at work at once, each of which may hold a whole request in memory.
	userCalls = 16
	// longestTurn is how long a request waits before it is told to try again.
	longestTurn = 15 * time.Second
	// userConnections allows for a task or a blocking qsub on each of thousands of slots.
	userConnections = 10_000
	// sourceGreetings is the connections from one address that have yet to show a certificate.
	sourceGreetings = 1024
)

// throttle keeps one user's loop from starving the others.
type throttle struct {
	mu    sync.Mutex
	users map[string]*allowance
}

type allowance struct {
	rate  *rate.Limiter
	calls chan struct{}
}

func (t *throttle) of(user string) *allowance {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.users[user] == nil {
		if t.users == nil {
			t.users = map[string]*allowance{}
		}
		t.users[user] = &allowance{rate.NewLimiter(userRate, userBurst), make(chan struct{}, userCalls)}
	}
	return t.users[user]
}

// enter waits for the user's turn. leave may be called more than once.
func (t *throttle) enter(ctx context.Context, user string) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if t.of(user).rate.Wait(ctx) == nil {
		if leave, err := t.resume(ctx, user); err == nil {
			return leave, nil
		}
	}
	return nil, api.Errorf(api.Busy, "%s has too many requests under way: try again", user)
}

// resume is enter for a call that has left its turn to wait. It does not count against the rate.
func (t *throttle) resume(ctx context.Context, user string) (leave func(), err error) {
	a := t.of(user)
	select {
	case a.calls <- struct{}{}:
		return sync.OnceFunc(func() { <-a.calls }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// forgetIdle keeps the map from growing with every name that ever called.
func (t *throttle) forgetIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for user, a := range t.users {
		if len(a.calls) == 0 && a.rate.Tokens() >= userBurst {
			delete(t.users, user)
		}
	}
}

// census counts open connections by whose they are.
type census struct {
	mu   sync.Mutex
	open map[string]int
}

// join counts a connection unless its owner has the most already. leave may be called more than once.
func (c *census) join(owner string, most int) (leave func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[owner] >= most {
		return nil, false
	}
	if c.open == nil {
		c.open = map[string]int{}
	}
	c.open[owner]++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.open[owner]--; c.open[owner] == 0 {
			delete(c.open, owner)
		}
	}), true
}
