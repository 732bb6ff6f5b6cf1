// Package state is the server's state machine. It does no input or output and
// reads no clock: each input changes it in memory and adds to a Batch of records
// to commit and of effects that may happen only after the commit.
//
// One goroutine calls Advance and then any inputs, once or more, then Finish. An input that
// returns an error has changed nothing.
package state

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Site is what the state must know of the server that runs it.
type Site struct {
	Host  string // the server's declared name
	Epoch int64
	// OneMachine puts every node on the server's machine, so the server's and submit hosts have no moms.
	OneMachine bool
	// RootIsOrdinary lets root submit jobs, and gives it no role for being root.
	RootIsOrdinary bool
	// NoMail writes no letters, whatever the configuration says.
	NoMail bool
	// ChangesWanted, while it is true, has each batch list its Changes. It may be nil, and bears on no decision.
	ChangesWanted *atomic.Bool
}

// State is everything the server knows.
type State struct {
	View
	now time.Time
	// listeningSince is the end of the server's last pause.
	listeningSince time.Time

	kinds      packed.Kinds
	lastRead   unpacked
	alarms     *btree.BTreeG[alarm]
	away       map[string]time.Time // since when, the hosts without a session that still have jobs
	loads      map[load]int         // unfinished jobs
	unrouted   map[job.ID]bool      // jobs that wait in a routing queue
	requests   requests
	outbox     mail.Outbox
	policy     policyState
	suspicions suspicions
	trail      audit.Trail
	absences   absences
	departed   map[string]departure
	booked     map[*records.Booking]map[string]bool // each reservation's hosts, as a set

	// Work left for Finish.
	depends       dependState
	sweeps        sweeps
	reindex       reindex
	staleConfigs  staleConfigs
	alarmsHandled int // in this batch
	reroute       bool
	reschedule    bool

	lastVersion string // of the server that last led

	loaded  bool  // until then no host or queue can be known to have drained
	entries int64 // numbers the accounting entries and letters
	out     Batch
	ordered map[string]bool // the hosts that out has orders for
}

// Batch is the outcome of the inputs since the last Finish.
type Batch struct {
	Groups []store.Group

	Orders     []Order
	Accounting []accounting.Entry
	Mail       MailBatch
	Ended      []*job.Job
	Changes    []Change
	Switches   []power.Switch
	// Dismissed are hosts whose session must end, after their orders are sent.
	Dismissed []string
}

// Order is for the host's current session. A Start still lacks its payload.
// The job in a Start or a Keep is a copy, for the server to seal.
type Order struct {
	Host string
	link.Order
}

// Advance sets the time of the inputs that follow, and does what has come due.
func (s *State) Advance(now time.Time) {
	s.setTime(now)
	s.handleDueAlarms()
	s.giveUpOnAbsentHosts()
	s.forgetOldRequests()
	s.sendDueConfigs()
}

// Finish does the work that the inputs have made due, scheduling included, and returns the batch.
// The view is for readers, once the batch is committed.
func (s *State) Finish() (Batch, *View) {
	s.FollowUp()
	batch := s.out
	s.out = Batch{}
	clear(s.ordered)
	s.renewBudgets()
	return batch, s.snapshot()
}

// OnlyEnds reports whether the batch so far has records to commit, and for the nodes nothing but attempts to forget.
// A batch that leaves work for the next one is never such: its commit must not wait.
func (s *State) OnlyEnds() bool {
	s.FollowUp()
	if s.hasBacklog() {
		return false
	}
	return len(s.out.Groups) > 0 && !slices.ContainsFunc(s.out.Orders, func(o Order) bool { return o.Forget == nil })
}

// FollowUp continues sweeps, releases dependents, routes and schedules, until none of them has more to do in this batch.
func (s *State) FollowUp() {
	if due := s.policyDue(); !due.IsZero() && !due.After(s.now) {
		s.reschedule = true
	}
	s.advanceSweeps()
	s.reschedule = s.reschedule || s.reindex.underWay || s.policy.starts.owed
	// A start can release a dependent, which may start in its turn.
	for s.mayStillSettle() || s.reroute || s.reschedule {
		s.settleDependents()
		s.routeWaitingJobs()
		if s.reschedule {
			s.reschedule = false
			s.schedule()
		}
	}
}

// Due is when Advance next has something to do, or zero.
func (s *State) Due() time.Time {
	if s.hasBacklog() {
		return s.now
	}
	due := earlier(s.nextListen(), earlier(s.policyDue(), s.nextAbsence()))
	due = earlier(due, s.configsDue())
	if first, ok := s.alarms.Min(); ok {
		due = earlier(due, first.at)
	}
	return due
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// write adds one atomic group.
func (s *State) write(ops ...store.Op) { s.out.Groups = append(s.out.Groups, ops) }

// atomically makes one group of all that change writes, which must be little.
func (s *State) atomically(change func()) {
	n := len(s.out.Groups)
	change()
	if len(s.out.Groups) > n+1 {
		s.out.Groups = append(s.out.Groups[:n], slices.Concat(s.out.Groups[n:]...))
	}
}

func (s *State) order(host string, o link.Order) {
	s.sendStaleConfig(host)
	// A node that has just been retired still hears the end of its last job.
	if h := s.Host(host); h == nil || h.Connected {
		s.out.Orders = append(s.out.Orders, Order{host, o})
		s.ordered[host] = true
	}
}
