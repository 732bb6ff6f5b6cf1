// Package loop is the one writer: a goroutine that gives inputs to the state machine, commits
// what they changed as one batch, and only then publishes the view and lets the effects happen.
package loop

import (
	"cmp"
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
	apply   func(*state.State) error
	done    chan<- error
	outcome error
}

// ErrStopping is the outcome of an input that the loop will not get to.
var ErrStopping = refusal.Errorf(refusal.Busy, "the server is stopping")

// Effects is what the loop does besides committing. Both are called in the loop, and must not block.
type Effects struct {
	// Committed carries out a batch that is now on disk.
	Committed func(state.Batch)
	// Discarded says that a batch was lost, and the state goes back to what is stored.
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
	failing bool // the last commit failed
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
	done := make(chan error, 1)
	l.enqueue(input{apply: apply, done: done})
	select {
	case err := <-done:
		return err
	case <-l.stopped:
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
		var inputs []input
		select {
		case <-ctx.Done():
			return nil
		case <-alarm.C:
		case in := <-l.inputs:
			inputs = append(inputs, in)
		}
		failure := l.runBatch(inputs)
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

func (l *Loop) runBatch(inputs []input) error {
	batch, view, failure := l.decide(&inputs)
	// Commit first: no user may hear of a job, and no mom of an attempt, that a restarted server would not know.
	if failure == nil && len(batch.Groups) > 0 {
		failure = l.store.Commit(batch.Groups)
	}
	var refused error
	if failure != nil {
		refused = l.refusalFor(failure)
		l.failing = true
	} else {
		l.failing = l.failing && len(batch.Groups) == 0
		l.view.Store(view)
		l.effects.Committed(batch)
	}
	for _, in := range inputs {
		if in.done != nil {
			in.done <- cmp.Or(refused, in.outcome)
		}
	}
	return failure
}

// decide runs the state machine on the inputs and those that have queued up behind them. A panic
// costs only this batch: were it to end the server, the client that caused it would repeat its request to the next.
func (l *Loop) decide(inputs *[]input) (batch state.Batch, view *state.View, failure error) {
	defer func() {
		if fault := recover(); fault != nil {
			failure = fmt.Errorf("panic: %v", fault)
			l.log.Error().Err(failure).Bytes("stack", debug.Stack()).Msg("fault in the state machine")
		}
	}()
	patience := time.NewTimer(endsWait)
	defer patience.Stop()
	for applied, awaited := 0, false; ; {
		for range min(len(l.inputs), maxBatch) {
			*inputs = append(*inputs, <-l.inputs)
		}
		l.machine.Advance(time.Now())
		for ; applied < len(*inputs); applied++ {
			in := &(*inputs)[applied]
			in.outcome = in.apply(l.machine)
			awaited = awaited || in.done != nil
		}
		if awaited || applied >= maxBatch || !l.machine.OnlyEnds() || !l.receive(inputs, patience.C) {
			batch, view = l.machine.Finish()
			return batch, view, nil
		}
	}
}

// receive adds the next input, if one comes in time.
func (l *Loop) receive(inputs *[]input, timeout <-chan time.Time) bool {
	select {
	case in := <-l.inputs:
		*inputs = append(*inputs, in)
		return true
	case <-timeout:
		return false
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
	l.effects.Discarded()
	time.Sleep(afterFailure)
	machine, err := state.Load(l.store, l.site, time.Now())
	if err != nil {
		return fmt.Errorf("load the state after a failed commit: %w", err)
	}
	l.machine = machine
	return nil
}
