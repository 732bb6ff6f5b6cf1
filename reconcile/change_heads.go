package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/quorum"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// prepareHeads comes before the servers are mended, which may need a member to be started.
// It also finds a firewall while nothing has been changed: a member behind one could join, and fail at the first failover.
func (r *run) prepareHeads(ctx context.Context, steps []quorum.Step) error {
	if slices.ContainsFunc(steps, func(step quorum.Step) bool { return step.Kind == quorum.Join }) {
		if err := joined(r.storePorts(ctx)); err != nil {
			return fmt.Errorf("%w\nNothing was changed", err)
		}
	}
	starts := func(step quorum.Step) bool { return step.Kind == quorum.Start }
	if len(steps) == 0 || !starts(steps[0]) {
		return nil
	}
	return r.driveHeads(ctx, starts)
}

// changeHeads makes the store's members those of the files. It needs a server, which certifies them.
func (r *run) changeHeads(ctx context.Context) error {
	if r.spec.Store.Etcd != nil {
		return nil
	}
	if step, err := r.heads().Next(); step == nil && err == nil {
		return nil
	}
	earlier := len(r.result.Failures)
	// An apply that was killed may have left this undone, and the heads that have the files may be about to go.
	r.copyAccountingTo(ctx, those(r.serversSeen(), func(h *host) bool { return runsServer(h.state) }))
	if err := joined(r.result.Failures[earlier:]); err != nil {
		return err
	}
	return r.driveHeads(ctx, func(quorum.Step) bool { return true })
}

func (r *run) driveHeads(ctx context.Context, allowed func(quorum.Step) bool) error {
	if err := quorum.Drive(ctx, headSite{r, map[*host]bool{}}, r.Patience, allowed); err != nil {
		return fmt.Errorf("%w\nno further host was touched", err)
	}
	r.callThrough(r.headHosts())
	r.roster.client = r.client
	r.listen(ctx)
	return nil
}

// startNewcomers starts the servers of the heads that have joined, and gives them the earlier accounting files.
func (r *run) startNewcomers(ctx context.Context) {
	if !r.sharesState() || ctx.Err() != nil {
		return
	}
	hosts := those(r.serversSeen(), func(h *host) bool { return len(r.serverChange(h).Steps) > 0 })
	if i := slices.IndexFunc(r.declared, r.unaware); i >= 0 && len(hosts) > 0 {
		r.fail(each(hosts, func(*host) error {
			return fmt.Errorf("its server is not started until the mom of %s knows of it", r.declared[i].Name)
		})...)
		return
	}
	if len(hosts) > 0 {
		r.Progress.Begin(len(hosts))
		r.fail(r.work(hosts, "server installed", func(h *host) error { return r.mendServer(ctx, h) })...)
		r.Progress.End()
	}
	r.copyAccounting(ctx)
	r.fail(each(r.servers, func(h *host) error {
		if r.ailing(h) == nil {
			return nil
		}
		patient, cancel := context.WithTimeout(ctx, rejoinPatience)
		defer cancel()
		if provision.AwaitQuorum(patient, h.conn) == nil {
			return nil
		}
		return r.ailing(h)
	})...)
}

// rejoinPatience is how long a member that has just started gets to catch up.
const rejoinPatience = 2 * letGo

// unaware reports whether a node has jobs, and could not be told of the heads. It would not find a new one that leads.
func (r *run) unaware(h *host) bool {
	known := r.known[h.Name]
	return known.Connected && known.Jobs > 0 && r.result.failed(h.Name) && (h.state == nil || !h.state.Seeks(h.Role))
}

// headSite takes the steps of package quorum over SSH.
type headSite struct {
	*run
	// untouched is the heads whose programs are still as they were last read.
	untouched map[*host]bool
}

// Observe implements quorum.Site.
func (s headSite) Observe(ctx context.Context) (quorum.Heads, error) {
	hosts := s.headHosts()
	each(hosts, func(h *host) error {
		if s.untouched[h] && h.state != nil {
			state, err := h.state.Again(ctx, h.conn)
			if err == nil {
				state.ObserveSSHD(ctx, h.conn, h.Role)
				h.state = state
				return nil
			}
		}
		s.observe(ctx, []*host{h})
		return nil
	})
	for _, h := range hosts {
		s.untouched[h] = true
	}
	return s.heads(), context.Cause(ctx)
}

func (s headSite) named(name string) *host {
	hosts := s.headHosts()
	return hosts[slices.IndexFunc(hosts, func(h *host) bool { return h.Name == name })]
}

// Take implements quorum.Site.
func (s headSite) Take(ctx context.Context, step quorum.Step) error {
	name := step.Host
	if step.Kind == quorum.Remove { // its own host may be gone
		name = step.Through
	}
	if step.Kind != quorum.Promote && step.Kind != quorum.Remove {
		delete(s.untouched, s.named(name))
	}
	s.Progress.Begin(1)
	defer s.Progress.End()
	return joined(s.work([]*host{s.named(name)}, outcome(step), func(h *host) error { return s.take(ctx, step, h) }))
}

func outcome(step quorum.Step) string {
	return map[quorum.Kind]string{
		quorum.Start:    "member started",
		quorum.Found:    "store founded",
		quorum.MoveIn:   "state moved to the heads' store",
		quorum.MoveOut:  "state moved to the embedded store",
		quorum.Join:     "member added",
		quorum.Promote:  "member votes",
		quorum.Dismiss:  "server uninstalled",
		quorum.Remove:   "member " + step.Host + " removed",
		quorum.Wipe:     "member uninstalled",
		quorum.SetAside: "member set aside",
		quorum.Upgrade:  "member renewed",
	}[step.Kind]
}

func (s headSite) take(ctx context.Context, step quorum.Step, h *host) error {
	cluster := s.cluster(h, func(api.Host) bool { return true })
	switch step.Kind {
	case quorum.Start:
		if !h.Server {
			return provision.StartMember(ctx, h.conn)
		}
		cluster.Await = func(context.Context) error { return nil } // a quorum may need the next one too
		err := s.storeChange(h, false).Make(ctx, h.conn, cluster)
		if _, failed := errors.AsType[*provision.StartError](err); failed && s.provesBroken(ctx, h) {
			return nil // the next steps start the others, and build it anew from them
		}
		return err
	case quorum.Upgrade:
		cluster.Await = func(ctx context.Context) error { return provision.AwaitQuorum(ctx, h.conn) }
		change := s.storeChange(h, false)
		if change.Upgrade {
			s.recordUpgrade(ctx, "store", []*host{h})
		}
		return change.Make(ctx, h.conn, cluster)
	case quorum.Found, quorum.Join:
		return s.seat(ctx, step, h, cluster)
	case quorum.MoveIn, quorum.MoveOut:
		role := h.Role
		role.Shared = step.Kind == quorum.MoveIn
		cluster.Moves = true
		return provision.ServerChange(h.state, role, s.releases[h.state.Machine], true).Make(ctx, h.conn, cluster)
	case quorum.Promote:
		s.Progress.Doing(h.Name, "copying the state")
		return provision.PromoteMember(ctx, s.named(step.Through).conn, step.Member)
	case quorum.Dismiss:
		return provision.DropServer(ctx, h.conn)
	case quorum.Remove:
		return provision.RemoveMember(ctx, h.conn, step.Member)
	default:
		return provision.DropMember(ctx, h.conn, step.Kind == quorum.SetAside)
	}
}

// retryTime is how long systemd needs to start a member that fails at once quorum.MaxShortStarts times.
const retryTime = 3 * time.Second * quorum.MaxShortStarts

// provesBroken waits for a member that has just failed to go on doing so.
func (s headSite) provesBroken(ctx context.Context, h *host) bool {
	for end := time.Now().Add(retryTime); time.Now().Before(end) && ctx.Err() == nil; time.Sleep(5 * pollEvery) {
		s.observe(ctx, []*host{h})
		if s.obstacle(h) == nil && h.state.Head().Broken() {
			return true
		}
	}
	return false
}

// seat installs and starts a new member.
func (s headSite) seat(ctx context.Context, step quorum.Step, h *host, cluster provision.Cluster) error {
	hasRecords := func(other *host) bool { return other != h && other.state.HasStore && !other.state.AccountingDue }
	if step.Kind == quorum.Join && slices.ContainsFunc(s.serversSeen(), hasRecords) {
		if err := provision.NoteAccountingDue(ctx, h.conn); err != nil {
			return err
		}
	}
	cluster.Seat = func(ctx context.Context, e api.Enrolment) (quorum.Seat, api.Credentials, error) {
		seat := quorum.Seat{Name: h.Name, URL: h.peerURL(), Listen: fmt.Sprint("0.0.0.0:", spec.StorePort)}
		credentials, err := s.client.EnrolMember(ctx, h.Name, e)
		if err != nil {
			return seat, credentials, fmt.Errorf("get a certificate: %w", err)
		}
		if step.Kind == quorum.Join {
			seat.Joins, err = provision.AddMember(ctx, s.named(step.Through).conn, seat.URL)
		}
		return seat, credentials, err
	}
	cluster.Await = func(ctx context.Context) error {
		if step.Kind == quorum.Join { // it has no vote yet
			return nil
		}
		return provision.AwaitQuorum(ctx, h.conn)
	}
	return s.storeChange(h, true).Make(ctx, h.conn, cluster)
}
