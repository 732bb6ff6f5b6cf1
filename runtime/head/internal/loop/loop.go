// Package loop is the one writer: a goroutine that gives inputs to the state machine, commits
// what they changed as one batch, and only then publishes the view and lets the effects happen.
// While inputs queue up, it takes those of the next batch as another goroutine commits the last.
package loop

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

const (
	// maxBatch bounds the inputs that a commit takes at a time, and so how long the first of them waits.
	maxBatch = 2048
	// endsWait is how long a job's end that starts no other job may wait to be committed with the next batch.
	endsWait = 15 * time.Millisecond
	// afterFailure keeps a full disk from making the loop spin.
	afterFailure = time.Second
)

// input is something for the state machine. Its outcome is sent to done, if there is one, after the commit.
type input struct {
	apply func(*state.State) error
	// committed, if set, is called after the commit, and before the next begins.
	committed func()
	done      chan<- error
	outcome   error
}

// ErrStopping is the outcome of an input that the loop will not get to.
var ErrStopping = refusal.Errorf(refusal.Busy, "the server is stopping")

// Effects is what the loop does besides committing. None of it may block.
type Effects struct {
	// Decided is called in the loop, before any input of the next batch. What it returns is called once the
	// commit has succeeded or failed, maybe while the loop has gone on, and carries the batch out.
	Decided func(state.Batch) (carryOut func(committed bool))
	// Discarded is called in the loop. It says that batches were lost, and the state goes back to what is stored.
	Discarded func()
}

// Loop owns the state machine. Its methods may be called from any goroutine.
type Loop struct {
	view    atomic.Pointer[state.View]
	inputs  chan input
	stopped chan struct{}

	// The rest is for Run alone.
	store   store.Store
	site    state.Site
	log     zerolog.Logger
	effects Effects
	machine *state.State
	// committing gets the outcome of the commit that is under way, and is nil if there is none. Until then, failing is that commit's.
	committing chan error
	failing    bool // the last commit failed
}

// Load reads the state from the store. Nothing changes until Run.
func Load(db store.Store, site state.Site, log zerolog.Logger) (*Loop, error) {
	machine, err := state.Load(db, site, time.Now())
	if err != nil {
		return nil, err
	}
	return &Loop{
		inputs: make(chan input, maxBatch), stopped: make(chan struct{}),
		store: db, site: site, log: log, machine: machine,
	}, nil
}

// View is the state as last committed. There is one once any Do has succeeded.
func (l *Loop) View() *state.View { return l.view.Load() }

// Stopped is closed when Run has returned.
func (l *Loop) Stopped() <-chan struct{} { return l.stopped }

// Do runs apply in the loop, and returns once what it did is on disk and in the view.
func (l *Loop) Do(apply func(*state.State) error) error {
	return l.await(input{apply: apply})
}

func (l *Loop) await(in input) error {
	done := make(chan error, 1)
	in.done = done
	l.enqueue(in)
	select {
	case err := <-done:
		return err
	case <-l.stopped:
		if len(done) > 0 {
			return <-done
		}
		return ErrStopping
	}
}

// Post is Do without the wait.
func (l *Loop) Post(apply func(*state.State)) {
	l.enqueue(input{apply: func(m *state.State) error {
		apply(m)
		return nil
	}})
}

// BetweenCommits calls read at a moment when the store, the view and the effects all stand at the same batch.
// It returns after read, or with an error without having called it.
func (l *Loop) BetweenCommits(read func()) error {
	return l.await(input{apply: func(*state.State) error { return nil }, committed: read})
}

// Write commits records that the state machine does not keep.
func (l *Loop) Write(groups ...store.Group) error {
	return l.Do(func(m *state.State) error {
		m.Write(groups)
		return nil
	})
}

// Change makes a change of state once, however often the client repeats the request.
// It returns when all of the change is stored, which for many jobs takes several commits.
func (l *Loop) Change(caller access.Caller, apply func(*state.State) error) error {
	var sweep *state.Sweep
	err := l.Do(func(m *state.State) (err error) {
		sweep, err = m.Once(caller, func() error { return apply(m) })
		return err
	})
	for done := false; err == nil && sweep != nil && !done; {
		err = l.Do(func(m *state.State) (err error) {
			done, err = m.Outcome(sweep)
			return err
		})
	}
	return err
}

func (l *Loop) enqueue(in input) {
	select {
	case l.inputs <- in:
	case <-l.stopped:
	}
}

// Run works until ctx ends. Whatever queued up during a commit makes the next one.
func (l *Loop) Run(ctx context.Context, effects Effects) error {
	defer close(l.stopped)
	l.effects = effects
	alarm := time.NewTimer(0)
	for {
		var failure error
		select {
		case <-ctx.Done():
			_ = l.awaitCommit() // its callers have heard
			return nil
		case failure = <-l.committing:
			l.committing = nil
		case <-alarm.C:
			failure = l.runBatch(nil)
		case in := <-l.inputs:
			failure = l.runBatch([]input{in})
		}
		if errors.Is(failure, store.ErrDeposed) {
			return failure
		}
		if failure != nil {
			if err := l.reload(failure); err != nil {
				return err
			}
		}
		if due := l.machine.Due(); due.IsZero() {
			alarm.Stop()
		} else {
			alarm.Reset(time.Until(due))
		}
	}
}

// turn is a batch on its way through the loop.
type turn struct {
	inputs []input
	batch  state.Batch
	view   *state.View
	// carryOut is from Effects.Decided.
	carryOut func(committed bool)
}

// runBatch leaves no commit under way if it fails.
func (l *Loop) runBatch(inputs []input) error {
	t := &turn{inputs: inputs}
	failure := l.decide(t)
	// A batch builds on the one before it, and is lost with it.
	if earlier := l.awaitCommit(); earlier != nil {
		failure = earlier
	}
	if failure != nil {
		l.refuse(t, failure)
		return failure
	}
	t.carryOut = l.effects.Decided(t.batch)
	if len(l.inputs) == 0 || len(t.batch.Groups) == 0 { // nothing could be gained by another goroutine
		return l.commit(t)
	}
	done := make(chan error, 1)
	l.committing = done
	go func() { done <- l.commit(t) }()
	return nil
}

// awaitCommit returns when no commit is under way, with the failure of the one that was.
func (l *Loop) awaitCommit() error {
	if l.committing == nil {
		return nil
	}
	failure := <-l.committing
	l.committing = nil
	return failure
}

// commit comes first: no user may hear of a job, and no mom of an attempt, that a restarted server would not know.
func (l *Loop) commit(t *turn) error {
	if len(t.batch.Groups) > 0 {
		if failure := l.store.Commit(t.batch.Groups); failure != nil {
			t.carryOut(false)
			l.refuse(t, failure)
			return failure
		}
		l.failing = false
	}
	l.view.Store(t.view)
	t.carryOut(true)
	for _, in := range t.inputs {
		if in.committed != nil {
			in.committed()
		}
		if in.done != nil {
			in.done <- in.outcome
		}
	}
	return nil
}

func (l *Loop) refuse(t *turn, failure error) {
	refused := l.refusalFor(failure)
	for _, in := range t.inputs {
		if in.done != nil {
			in.done <- refused
		}
	}
}

// decide runs the state machine on the inputs and those that have queued up behind them. A panic
// costs only this batch: were it to end the server, the client that caused it would repeat its request to the next.
func (l *Loop) decide(t *turn) (failure error) {
	defer func() {
		if fault := recover(); fault != nil {
			failure = fmt.Errorf("panic: %v", fault)
			l.log.Error().Err(failure).Bytes("stack", debug.Stack()).Msg("fault in the state machine")
		}
	}()
	patience := time.NewTimer(endsWait)
	defer patience.Stop()
	applied, awaited, scheduled := 0, false, false
	for more := true; more; {
		for range min(len(l.inputs), maxBatch) {
			t.inputs = append(t.inputs, <-l.inputs)
		}
		l.machine.Advance(time.Now())
		for ; applied < len(t.inputs); applied++ {
			in := &t.inputs[applied]
			in.outcome = in.apply(l.machine)
			awaited = awaited || in.done != nil
		}
		switch {
		case applied >= maxBatch:
			more = false
		case l.committing != nil:
			// One pass now, and one for what comes later. A pass after each input would take the commit's processor.
			if !scheduled {
				l.machine.FollowUp()
				scheduled = true
			}
			more, failure = l.receiveDuringCommit(t)
		default:
			more = !awaited && l.machine.OnlyEnds() && l.receive(t, patience.C)
		}
	}
	if failure == nil {
		t.batch, t.view = l.machine.Finish()
	}
	return failure
}

// receive adds the next input, if one comes in time.
func (l *Loop) receive(t *turn, timeout <-chan time.Time) bool {
	select {
	case in := <-l.inputs:
		t.inputs = append(t.inputs, in)
		return true
	case <-timeout:
		return false
	}
}

// receiveDuringCommit adds the next input, if one comes before the last batch is committed.
func (l *Loop) receiveDuringCommit(t *turn) (received bool, failure error) {
	if len(l.committing) > 0 {
		return false, l.awaitCommit()
	}
	select {
	case in := <-l.inputs:
		t.inputs = append(t.inputs, in)
		return true, nil
	case failure = <-l.committing:
		l.committing = nil
		return false, failure
	}
}

// refusalFor is what callers hear of a failed commit. Part of it may have been
// stored, so they are first told to try again, which their keys make safe.
func (l *Loop) refusalFor(failure error) error {
	const text = "the server cannot store the change: %v"
	if l.failing && !errors.Is(failure, store.ErrDeposed) {
		return fmt.Errorf(text, failure)
	}
	return refusal.Errorf(refusal.Busy, text, failure)
}

// reload goes back to what the store holds, since memory is ahead of it after a
// failed commit. The moms reconnect and say again whatever was lost with the batch.
func (l *Loop) reload(failure error) error {
	l.log.Error().Err(failure).Msg("cannot commit; going back to the stored state")
	l.failing = true
	l.effects.Discarded()
	time.Sleep(afterFailure)
	machine, err := state.Load(l.store, l.site, time.Now())
	if err != nil {
		return fmt.Errorf("load the state after a failed commit: %w", err)
	}
	l.machine = machine
	return nil
}
