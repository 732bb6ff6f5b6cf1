package head

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

const (
	// maxBatch bounds the inputs that a commit takes at a time, and so how long the first of them waits.
	maxBatch = 2048
	// endsWait is how long changes that nobody waits for, above all the ends of jobs
	// that let nothing start, may wait to share another's commit.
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

func stopping() error { return api.Errorf(api.Busy, "the server is stopping") }

// do runs apply in the loop, and returns once what it did is on disk and in the view.
func (s *server) do(apply func(*state.State) error) error {
	done := make(chan error, 1)
	s.enqueue(input{apply: apply, done: done})
	select {
	case err := <-done:
		return err
	case <-s.stopped:
		return stopping()
	}
}

// post is do without the wait.
func (s *server) post(apply func(*state.State)) {
	s.enqueue(input{apply: func(m *state.State) error {
		apply(m)
		return nil
	}})
}

func (s *server) enqueue(in input) {
	select {
	case s.inputs <- in:
	case <-s.stopped:
	}
}

// loop is the one writer. Whatever queued up during a commit makes the next one.
func (s *server) loop(ctx context.Context, machine *state.State) (err error) {
	defer close(s.stopped)
	alarm := time.NewTimer(0)
	for {
		var inputs []input
		select {
		case <-ctx.Done():
			return nil
		case <-alarm.C:
		case in := <-s.inputs:
			inputs = append(inputs, in)
		}
		if failure := s.turn(machine, inputs); errors.Is(failure, store.ErrDeposed) {
			return failure
		} else if failure != nil {
			if machine, err = s.startOver(failure); err != nil {
				return err
			}
		}
		if due := machine.Due(); due.IsZero() {
			alarm.Stop()
		} else {
			alarm.Reset(time.Until(due))
		}
	}
}

func (s *server) turn(machine *state.State, inputs []input) (failure error) {
	batch, view, failure := s.decide(machine, &inputs)
	// Commit first: no user may hear of a job, and no mom of an attempt, that a restarted server would not know.
	if failure == nil && len(batch.Groups) > 0 {
		failure = s.store.Commit(batch.Groups)
	}
	var refusal error
	if failure != nil || len(batch.Groups) > 0 {
		refusal = s.refusalFor(failure)
	}
	if failure == nil {
		s.view.Store(view)
		s.release(batch)
	}
	for _, in := range inputs {
		if in.done != nil {
			in.done <- cmp.Or(refusal, in.outcome)
		}
	}
	return failure
}

// decide runs the state machine on the inputs and those that have queued up behind them. A panic
// costs only this batch: were it to end the server, the client that caused it would repeat its request to the next.
func (s *server) decide(machine *state.State, inputs *[]input) (batch state.Batch, view *state.View, failure error) {
	defer func() {
		if fault := recover(); fault != nil {
			failure = fmt.Errorf("panic: %v", fault)
			s.Log.Error().Err(failure).Bytes("stack", debug.Stack()).Msg("fault in the state machine")
		}
	}()
	patience := time.NewTimer(endsWait)
	defer patience.Stop()
	for applied, awaited := 0, false; ; {
		for range min(len(s.inputs), maxBatch) {
			*inputs = append(*inputs, <-s.inputs)
		}
		for machine.Advance(time.Now()); applied < len(*inputs); applied++ {
			in := &(*inputs)[applied]
			in.outcome, awaited = in.apply(machine), awaited || in.done != nil
		}
		if awaited || applied >= maxBatch || !machine.OnlyEnds() || !s.receive(inputs, patience.C) {
			batch, view = machine.Finish()
			return batch, view, nil
		}
	}
}

// receive adds the next input, if one comes in time.
func (s *server) receive(inputs *[]input, timeout <-chan time.Time) bool {
	select {
	case in := <-s.inputs:
		*inputs = append(*inputs, in)
		return true
	case <-timeout:
		return false
	}
}

// refusalFor is what callers hear of a commit's outcome. Part of a failed commit may
// have been stored, so they are first told to try again, which their keys make safe.
func (s *server) refusalFor(failure error) error {
	code := api.Busy
	if s.failing && !errors.Is(failure, store.ErrDeposed) {
		code = api.SystemError
	}
	if s.failing = failure != nil; !s.failing {
		return nil
	}
	return api.Errorf(code, "the server cannot store the change: %v", failure)
}

func (s *server) release(batch state.Batch) {
	s.sessions.send(batch.Orders)
	for _, host := range batch.Dismissed {
		s.sessions.dismiss(host)
	}
	if len(batch.Accounting) > 0 {
		if err := s.books.Append(batch.Accounting); err != nil {
			s.Log.Error().Err(err).Msg("cannot write the accounting file; the records are kept")
		}
	}
	s.endings.announce(batch.Ended)
	s.queueMail(batch.Mail)
}

// startOver goes back to what the store holds, since memory is ahead of it after a
// failed commit. The moms reconnect and say again whatever was lost with the batch.
func (s *server) startOver(failure error) (*state.State, error) {
	s.Log.Error().Err(failure).Msg("cannot commit; going back to the stored state")
	s.sessions.dismissAll()
	time.Sleep(afterFailure)
	machine, err := s.load()
	if err != nil {
		return nil, fmt.Errorf("load the state after a failed commit: %w", err)
	}
	return machine, nil
}
