package throttle

import "sync"

// Connections counts open connections by whose they are. Its zero value is ready.
type Connections struct {
	mu   sync.Mutex
	open map[string]int
}

// Add counts a connection unless its owner has the most already. remove may be called more than once.
func (c *Connections) Add(owner string, most int) (remove func(), ok bool) {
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
