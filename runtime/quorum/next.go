package quorum

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Kind is a kind of step.
type Kind int

// The kinds. Each may be cut short at any point.
const (
	// Start installs what a member that does not work lacks, and starts it.
	Start Kind = iota + 1
	// Found makes a new etcd of one member.
	Found
	// MoveIn restarts the server on the member, which moves the embedded store there. MoveOut is the reverse.
	MoveIn
	MoveOut
	// Join adds a member without a vote, and Promote gives it one once it has caught up.
	Join
	Promote
	// Dismiss uninstalls the server of a host that is no longer a head.
	Dismiss
	// Remove takes a member off etcd's list.
	Remove
	// Wipe uninstalls a member whose data is known to be elsewhere. SetAside keeps the data of any other.
	Wipe
	SetAside
	// Upgrade renews a working member's program or unit, and waits until it works again.
	Upgrade
)

// Step is one change on one head.
type Step struct {
	Kind Kind
	Host string
	// Member is that of Promote and Remove.
	Member uint64
	// Through is the head whose member is asked to change the list.
	Through string
}

// Next is the step to take, or nil if there is none. An error says why no step is safe.
func (hs Heads) Next() (*Step, error) {
	if err := hs.checkOneState(); err != nil {
		return nil, err
	}
	if holder := hs.holder(); holder != nil {
		return hs.nextOnEmbedded(*holder)
	}
	if step := hs.nextStart(); step != nil {
		return step, nil
	}
	witness := hs.first(works)
	if witness == nil {
		return nil, hs.noQuorum()
	}
	c := change{Heads: hs, view: witness.View, health: *hs.Health()}
	// Members that do not work go first, since each counts against the quorum. Those that work go last.
	for _, next := range []func() (*Step, error){c.checkStaying, c.dropFailed, c.clear, c.grow, c.shrink, c.moveOut, c.upgrade} {
		if step, err := next(); step != nil || err != nil {
			return step, err
		}
	}
	return nil, nil
}

// checkOneState leaves it to a person to choose between two states.
func (hs Heads) checkOneState() error {
	const advice = "If one is left over from an earlier time, stop torsion-server and torsion-store there, " +
		"and move /var/lib/torsion/server and /var/lib/torsion/store away"
	var embedded *Head
	for _, h := range hs.those(func(h Head) bool { return h.wanted() && h.Embedded }) {
		if embedded != nil {
			return fmt.Errorf("%s and %s each have an embedded store. %s", embedded.Name, h.Name, advice)
		}
		embedded = &h
	}
	if embedded != nil && !embedded.Server {
		if h := hs.first(func(h Head) bool { return h.began() && h.Name != embedded.Name }); h != nil {
			return fmt.Errorf("%s has an embedded store that is not in use, and %s has a member of etcd. %s", embedded.Name, h.Name, advice)
		}
	}
	working := hs.those(works)
	for _, h := range working {
		if embedded != nil && (h.Name != embedded.Name || len(h.View.voters()) > 1) {
			return fmt.Errorf("%s has an embedded store, and %s is in an etcd that works. %s", embedded.Name, h.Name, advice)
		}
		if h.View.Cluster != working[0].View.Cluster {
			return fmt.Errorf("%s and %s are in two different etcds. %s", working[0].Name, h.Name, advice)
		}
	}
	return nil
}

func (hs Heads) nextOnEmbedded(holder Head) (*Step, error) {
	several := len(hs.those(Head.wanted)) > 1
	if several {
		if err := checkReached(hs.those(Head.wanted)); err != nil {
			return nil, err
		}
	}
	if stale := hs.first(func(h Head) bool { return h.Seat != nil && h.Name != holder.Name }); stale != nil {
		return &Step{Kind: SetAside, Host: stale.Name}, nil
	}
	switch {
	case holder.Seat == nil && !several:
		return nil, nil
	case holder.Seat == nil:
		return &Step{Kind: Found, Host: holder.Name}, nil
	case !works(holder):
		return &Step{Kind: SetAside, Host: holder.Name}, nil
	case several && len(holder.View.Members) == 1 && !holder.Damaged:
		return &Step{Kind: MoveIn, Host: holder.Name}, nil
	}
	return &Step{Kind: Wipe, Host: holder.Name}, nil
}

// checkReached refuses to begin what would end with fewer members than the files name. Two are less safe than one.
func checkReached(joining Heads) error {
	if h := joining.first(func(h Head) bool { return !h.Reached }); h != nil {
		return fmt.Errorf("%s is to become a head, and cannot be worked on: mend it, or name another host in server.hosts", h.Name)
	}
	return nil
}

// nextStart needs neither a quorum nor a server, and may bring both back. A member that keeps failing is the last resort.
func (hs Heads) nextStart() *Step {
	witness := hs.first(works)
	sound := hs.those(func(h Head) bool { return !h.Broken() })
	for _, h := range append(sound, hs.those(Head.Broken)...) {
		dueUpgrade := h.wanted() && h.Outdated
		if !h.began() || h.Damaged || h.Seat.Diverged || works(h) || h.Running && !dueUpgrade {
			continue
		}
		if witness != nil {
			m, listed := witness.View.member(h.Seat.ID)
			if !listed || m.URL != h.URL || h.Broken() {
				continue
			}
		}
		return &Step{Kind: Start, Host: h.Name}
	}
	return nil
}

func (hs Heads) noQuorum() error {
	text := "the heads' store has no quorum, so the heads cannot be changed"
	if away := hs.those(func(h Head) bool { return !h.Reached }); len(away) > 0 {
		text += "; out of reach: " + strings.Join(away.names(), ", ")
	}
	return fmt.Errorf("%s. Bring back more than half of the heads, with TCP port %d open between them, or else use torsion restore --force BACKUP", text, spec.StorePort)
}

// change is an observation of an etcd that has a quorum.
type change struct {
	Heads
	view   *View
	health Health
}

// stays reports whether the member is what the files ask for. Any other is removed, and its head may join afresh.
func (c change) stays(m Member) bool {
	h := c.hostOf(m)
	return h != nil && h.wanted() && (!h.Reached || !h.Broken() && h.URL == m.URL)
}

func (c change) working(m Member) bool {
	h := c.hostOf(m)
	return h != nil && works(*h)
}

// carriesOn is a head whose server the moms know, and will know after the change.
func (c change) carriesOn(h Head) bool {
	return h.wanted() && works(h) && c.Serving(h.Name) == OnMember
}

func (c change) checkStaying() (*Step, error) {
	if c.first(c.carriesOn) == nil {
		return nil, errors.New("none of server.hosts is a working head now: keep one that is, and replace that in a second apply")
	}
	return nil, nil
}

// through is a member that is still there after a step on the named host.
func (c change) through(host string) string {
	other := func(h Head) bool { return works(h) && h.Name != host }
	return cmp.Or(c.first(func(h Head) bool { return other(h) && h.wanted() }), c.first(other)).Name
}

func (c change) dropFailed() (*Step, error) {
	for _, m := range c.view.Members {
		if !c.stays(m) && !c.working(m) {
			return c.remove(m), nil
		}
	}
	return nil, nil
}

// remove stops the server of a former head first, so that it hands the lead over at once.
func (c change) remove(m Member) *Step {
	h := c.hostOf(m)
	if h != nil && !h.wanted() && h.Server {
		return &Step{Kind: Dismiss, Host: h.Name}
	}
	name := m.Name
	if joiner := c.first(func(h Head) bool { return h.URL == m.URL }); name == "" && joiner != nil {
		name = joiner.Name
	}
	return &Step{Kind: Remove, Host: cmp.Or(name, m.URL), Member: m.ID, Through: c.through(name)}
}

// clear uninstalls the members that are not on the list.
func (c change) clear() (*Step, error) {
	for _, h := range c.Heads {
		if h.Seat == nil {
			continue
		}
		if _, listed := c.view.member(h.Seat.ID); listed {
			continue
		}
		if h.began() && h.Seat.Cluster != c.view.Cluster {
			return &Step{Kind: SetAside, Host: h.Name}, nil
		}
		return &Step{Kind: Wipe, Host: h.Name}, nil
	}
	return nil, nil
}

// grow lets all new members copy the state before any gets a vote, so that the time with two voters is short.
func (c change) grow() (*Step, error) {
	joining := c.those(func(h Head) bool {
		return h.wanted() && !slices.ContainsFunc(c.view.Members, func(m Member) bool {
			host := c.hostOf(m)
			return host != nil && host.Name == h.Name && (h.Reached || !m.Learner)
		})
	})
	if err := checkReached(joining); err != nil {
		return nil, err
	}
	if len(joining) > 0 {
		return &Step{Kind: Join, Host: joining[0].Name, Through: c.through(joining[0].Name)}, nil
	}
	for _, m := range c.view.Members {
		if m.Learner {
			name := c.hostOf(m).Name
			return &Step{Kind: Promote, Host: name, Member: m.ID, Through: c.through(name)}, nil
		}
	}
	return nil, nil
}

func (c change) shrink() (*Step, error) {
	for _, m := range c.view.Members {
		if c.stays(m) {
			continue
		}
		if len(c.health.Working)-1 < majority(len(c.view.voters())-1) {
			return nil, c.losesQuorum("removing", m.Name)
		}
		return c.remove(m), nil
	}
	return nil, nil
}

func (c change) moveOut() (*Step, error) {
	if wanted := c.those(Head.wanted); len(wanted) == 1 {
		return &Step{Kind: MoveOut, Host: wanted[0].Name}, nil
	}
	return nil, nil
}

func (c change) upgrade() (*Step, error) {
	h := c.first(func(h Head) bool { return works(h) && h.Outdated })
	if h == nil {
		return nil, nil
	}
	if h.Restart && c.health.Spare() < 1 {
		return nil, c.losesQuorum("restarting", h.Name)
	}
	return &Step{Kind: Upgrade, Host: h.Name}, nil
}

func (c change) losesQuorum(doing, host string) error {
	return fmt.Errorf("%s the store's member on %s would lose the quorum, since there is no working member on %s: "+
		"bring that back, or replace it in server.hosts", doing, host, strings.Join(c.health.Failed, ", "))
}
