package mom

import (
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// maxSuccessors bounds the supervisors that one mom starts for an attempt whose own has died.
const maxSuccessors = 3

// finishLost has another supervisor end what a dead one left and run the epilogues, so that they too outlive the mom.
// justDied says that this mom has seen the dead one alive. ok is false if the successor reported no end.
func (m *mom) finishLost(r *run, justDied bool) (end link.Progress, ok bool) {
	m.Log.Warn().Stringer("job", r.key.Job).Int("attempt", r.key.Attempt).Msg("the supervisor is gone and left no exit status")
	c, err := m.startSuccessor(r, justDied)
	if err != nil {
		m.Log.Error().Err(err).Stringer("job", r.key.Job).Msg("cannot start a supervisor for the epilogues")
		return end, false
	}
	defer c.Close()
	return m.watch(r, c, nil)
}

func (m *mom) startSuccessor(r *run, justDied bool) (*link.Conn, error) {
	c, err := m.pool.Spawn()
	if err != nil {
		return nil, err
	}
	var receipt runfolder.Receipt
	err = r.order.SendLost(c, m.lostProgress(r), justDied)
	if err == nil {
		receipt, err = link.Receive[runfolder.Receipt](c, link.MaxReport)
	}
	if err == nil && receipt.Failure != "" {
		err = errors.New(receipt.Failure)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// lostProgress is the last that was heard of an attempt, with the result of one whose supervisor has died.
func (m *mom) lostProgress(r *run) link.Progress {
	m.mu.Lock()
	p := r.progress
	m.mu.Unlock()
	p.Result = &job.Result{Cause: job.Lost, Exit: job.ExitLost.Exit(), Time: time.Now(),
		Message: fmt.Sprintf("node failure: %s restarted, or the job's supervisor there was killed", m.Name)}
	return p
}

// lost ends an attempt that no supervisor can finish.
func (m *mom) lost(r *run) link.Progress {
	m.Log.Warn().Stringer("job", r.key.Job).Int("attempt", r.key.Attempt).Msg("giving the attempt up without a supervisor")
	r.folder.Sweep()
	p, decided := r.folder.Outcome()
	if decided {
		p.Result.Time = time.Now()
	} else {
		p = m.lostProgress(r)
	}
	p.Stage = job.Exited
	p.HasFiles = r.order != nil && r.order.HasFiles()
	if r.order == nil {
		p.Stage = job.Finished
		p.Undelivered = "the node went down before its disk had the job's files"
	}
	_ = r.folder.Record(p) // without it the next mom comes to the same conclusion
	return p
}
