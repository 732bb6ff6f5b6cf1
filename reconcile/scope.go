package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Nodes that are away, and hosts outside the limit, are not among a session's hosts. So nothing can contact them.

// Away is a node that the files declare out for repair.
type Away struct {
	Name string `json:"name"`
	Note string `json:"note"`
}

// scope is what a session leaves out.
type scope struct {
	away map[string]string // notes, by name
	// limit is nil if there is none. outside is the declared hosts that it leaves out.
	limit   map[string]bool
	outside []*host
}

// narrow takes out of the declared hosts those that are left alone. The heads are needed for everything.
func (s *Session) narrow() error {
	s.away = map[string]string{}
	for _, node := range s.spec.ExpandNodes() {
		if node.Away != "" {
			s.away[node.Name] = node.Away
		}
	}
	if s.Limit != nil {
		if err := s.readLimit(); err != nil {
			return err
		}
	}
	s.outside = those(s.declared, func(h *host) bool { return !h.Server && s.away[h.Name] == "" && s.leavesAlone(h.Name) })
	s.declared = those(s.declared, func(h *host) bool { return h.Server || !s.leavesAlone(h.Name) })
	return nil
}

func (s *Session) readLimit() error {
	s.limit = map[string]bool{}
	patterns := hostlist.List(strings.Join(s.Limit, ",")).Patterns()
	if patterns == nil {
		return errors.New("--limit names no host")
	}
	for _, pattern := range patterns {
		names, err := hostlist.Expand(pattern)
		if err != nil {
			return fmt.Errorf("--limit %.80q %w", pattern, err)
		}
		for _, name := range names {
			s.limit[name] = true
		}
	}
	return nil
}

func (s *scope) leavesAlone(name string) bool {
	return s.away[name] != "" || s.limit != nil && !s.limit[name]
}

// Away lists the nodes that are.
func (s *Session) Away() (list []Away) {
	for _, name := range slices.SortedFunc(maps.Keys(s.away), hostlist.Compare) {
		list = append(list, Away{name, s.away[name]})
	}
	return list
}

// stillAwaited leaves out the nodes that are away, on which the server gives up by itself.
func (s *Session) stillAwaited() (names []string) {
	for _, name := range s.status.Awaited {
		if s.away[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

// describeScope adds to a plan what it leaves out.
func (s *Session) describeScope(p *Plan) {
	p.Away = s.Away()
	p.Outside = len(s.outside)
	for _, a := range p.Away {
		if s.awaited(a.Name) {
			p.Warnings = append(p.Warnings, a.Name+" is away, and has not reported since the restore: a job that has run there since the backup may run again")
		}
		if s.known[a.Name].Jobs > 0 && movesServer(p.Config) {
			p.Warnings = append(p.Warnings, a.Name+" is away, and is not told where the server moves: the jobs that still run there may be lost")
		}
	}
}

// movesServer reports whether the moms must be set up anew to find it.
func movesServer(o *api.Outcome) bool {
	return o != nil && slices.ContainsFunc(o.Changes, func(c spec.Change) bool {
		return len(c.Path) > 1 && c.Path[0] == "server" && slices.Contains([]string{"hosts", "address", "port"}, c.Path[1])
	})
}

func (s *Session) checkLimitNames() error {
	known := s.inventory()
	for _, h := range s.hosts() {
		known[h.Name] = ""
	}
	for _, name := range slices.SortedFunc(maps.Keys(s.limit), hostlist.Compare) {
		if _, ok := known[name]; !ok && s.away[name] == "" {
			return fmt.Errorf("--limit: %s is neither in the files nor installed", name)
		}
	}
	return nil
}

// checkLimit refuses a limit under which the hosts outside it would stop working.
func (s *Session) checkLimit(ctx context.Context, p *Plan) error {
	if s.limit == nil {
		return nil
	}
	if err := s.checkLimitNames(); err != nil {
		return err
	}
	for _, h := range p.Hosts {
		if len(h.Steps) > 0 && !s.limit[h.Name] {
			return fmt.Errorf("--limit leaves out %s, a head, which needs this first: %s. Add it to --limit", h.Name, h.Steps[0])
		}
	}
	if p.New || s.emptied() {
		// Only they can tell whether this is a new cluster, or one whose job numbers must not be used again.
		s.observe(ctx, s.outside)
		if slices.ContainsFunc(s.outside, func(h *host) bool { return s.obstacle(h) == nil && h.state.Key != "" }) {
			return errors.New("--limit cannot be used while the server has lost its state: restore a backup, or apply without it")
		}
		return nil
	}
	moves := movesServer(p.Config) || slices.ContainsFunc(s.declared, func(h *host) bool { return h.Server && s.obstacle(h) == nil && h.state.Moves(h.Role) })
	if moves && len(s.outside) > 0 {
		return errors.New("--limit cannot be used for a change of the heads, their address or their port: the other hosts would lose the server")
	}
	for _, h := range s.outside {
		for file := range h.Secrets {
			if !slices.ContainsFunc(s.serversSeen(), func(head *host) bool { return head.state.HasSecret(file) }) {
				return fmt.Errorf("--limit leaves out %s, whose hooks need the new secretFile %s", h.Name, file)
			}
		}
	}
	return nil
}
