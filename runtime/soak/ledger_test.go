//go:build soak

package soak

import (
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// outcome is all that has been seen of one job or element.
type outcome struct {
	// On the nodes. ranAs is known only on simulated ones.
	ranAs            job.ID
	runs, deliveries int
	ended            bool

	// In the history.
	rows int
	exit *job.Exit

	// In the accounting files.
	startRecords, endRecords, requeueRecords int
	lastStatus                               int
}

// ledger is every plan, and what the simulated nodes have done with it. Any goroutine may use it.
type ledger struct {
	t *testing.T
	// refusals counts the submissions that the server could not store, and withdrawn the starts that it gave up before they began.
	refusals, withdrawn atomic.Int64
	complaints          atomic.Int64

	mu      sync.Mutex
	plans   []*plan // by serial
	unbegun int
}

func newLedger(t *testing.T) *ledger { return &ledger{t: t} }

// complain fails the test, and prints only the first few.
func (l *ledger) complain(format string, args ...any) {
	l.t.Helper()
	if l.complaints.Add(1) <= 20 {
		l.t.Errorf(format, args...)
	}
}

func (l *ledger) add(chain []*plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range chain {
		p.serial = len(l.plans)
		l.plans = append(l.plans, p)
		if !p.real && p.runs() {
			l.unbegun += len(p.outcomes)
		}
	}
}

// waiting is the simulated jobs that have yet to begin.
func (l *ledger) waiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unbegun
}

// run is one execution of a script.
type run struct {
	plan  *plan
	index int
}

func (r run) outcome() *outcome { return &r.plan.outcomes[r.index] }

// begin knows a job by its script alone, as a node would. ok is false if nobody submitted that.
func (l *ledger) begin(id job.ID, script string) (r run, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var serial int
	_, err := fmt.Sscanf(script, "# %d", &serial)
	if err != nil || serial >= len(l.plans) || l.plans[serial].script() != script {
		l.complain("%s has the script %q", id, script)
		return r, false
	}
	r.plan = l.plans[serial]
	if index, isElement := id.Index(); isElement {
		r.index = index
	}
	o := r.outcome()
	if o.runs > 0 {
		l.complain("submission %d runs as %s, and has already run as %s", serial, id, o.ranAs)
	}
	if r.plan.parent != nil && slices.ContainsFunc(r.plan.parent.outcomes, func(o outcome) bool { return !o.ended }) {
		l.complain("%s begins before the job that it depends on has ended", id)
	}
	o.runs++
	o.ranAs = id
	l.unbegun--
	return r, true
}

func (l *ledger) end(r run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.outcome().ended = true
}

func (l *ledger) deliver(r run, d *link.Deliver) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if path.Base(d.Stdout.Path) != r.plan.outputName() || d.Append || d.Requeued {
		l.complain("the output of submission %d is to be delivered as %+v", r.plan.serial, d)
	}
	r.outcome().deliveries++
}
