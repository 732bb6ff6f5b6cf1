package state

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// The moms are sent a new configuration a few at a time. Ten thousand writes at once would keep every request from the processors.
const (
	configsAtOnce = 40
	configsPause  = 20 * time.Millisecond
)

// staleConfigs is the hosts that have yet to be sent it. One that gets another order first is sent it before that.
type staleConfigs struct {
	hosts map[string]bool
	queue []string // has those, and some that have been sent it since
	sent  time.Time
}

// queueConfigs follows a change of s.Settings. A mom that connects later gets its configuration then.
func (s *State) queueConfigs() {
	s.staleConfigs = staleConfigs{hosts: map[string]bool{}}
	c := &s.staleConfigs
	for h := range s.Hosts() {
		if h.Connected {
			c.hosts[h.Name] = true
			c.queue = append(c.queue, h.Name)
		}
	}
	s.sendDueConfigs()
}

func (s *State) sendDueConfigs() {
	c := &s.staleConfigs
	if len(c.queue) == 0 || s.now.Sub(c.sent).Abs() < configsPause {
		return
	}
	n := min(len(c.queue), configsAtOnce)
	for _, name := range c.queue[:n] {
		s.sendStaleConfig(name)
	}
	c.queue, c.sent = c.queue[n:], s.now
}

func (s *State) sendStaleConfig(name string) {
	if !s.staleConfigs.hosts[name] {
		return
	}
	delete(s.staleConfigs.hosts, name)
	if h := s.Host(name); h != nil {
		s.order(name, link.Order{Config: s.momConfig(h)})
	}
}

// configsDue is zero if none waits.
func (s *State) configsDue() time.Time {
	if len(s.staleConfigs.queue) == 0 {
		return time.Time{}
	}
	return s.staleConfigs.sent.Add(configsPause)
}
