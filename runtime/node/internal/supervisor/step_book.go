package supervisor

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/allot"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// A change to the steps is reported after a delay that grows with their record, since each report has all of it.
const (
	leastStepDelay   = 20 * time.Millisecond
	stepDelayPerByte = 10 * time.Microsecond
	mostStepDelay    = time.Second
)

// stepBook is the steps that have a part on this node. On the job's first node that is all of them.
type stepBook struct {
	parts map[hub.ID]*stepPart

	// The rest is only on the first node.
	job        *job.Job
	allocation *allot.Allocation
	waiting    []*stepPart
	record     allot.Record
	reportDue  bool
}

// stepClaim is a step's place in the allocation, or its wait for one.
type stepClaim struct {
	request *allot.Request
	// shares is nil while it waits.
	shares []step.Share
	step   job.Step
	over   bool
}

func newStepBook(j *job.Job) *stepBook {
	b := &stepBook{parts: map[hub.ID]*stepPart{}, job: j}
	if j != nil {
		b.allocation = allot.New(j.Attempt)
	}
	return b
}

func (a *attempt) reserveStep(p *stepPart, w step.Want) {
	b := a.steps
	if p.gone || p.claim != nil || b.job == nil {
		return
	}
	request, refusal := b.allocation.Check(w)
	if refusal != nil {
		p.report(step.Report{Refusal: refusal})
		return
	}
	p.claim = &stepClaim{request: request}
	if !a.grantStep(p) {
		b.waiting = append(b.waiting, p)
		p.report(step.Report{Waiting: true})
	}
}

// grantStep reports whether there was room.
func (a *attempt) grantStep(p *stepPart) bool {
	b, c := a.steps, p.claim
	if a.verdict != nil {
		return false
	}
	c.shares = b.allocation.Take(c.request)
	if c.shares == nil {
		return false
	}
	c.step = b.record.Begin(c.request.Name, c.shares, time.Now())
	p.report(step.Report{Grant: &step.Grant{Number: c.step.Number, Job: b.job, Shares: c.shares}})
	a.reportStepsSoon()
	return true
}

// finishStep counts only the first time. It starts the waiting steps that now fit, oldest first.
func (a *attempt) finishStep(p *stepPart, result job.StepResult) {
	b, c := a.steps, p.claim
	if c == nil || c.over {
		return
	}
	c.over = true
	if c.shares == nil {
		b.waiting = slices.DeleteFunc(b.waiting, func(other *stepPart) bool { return other == p })
		return
	}
	if !slices.Contains([]job.ExitKind{job.ExitNormal, job.ExitSignalled, job.ExitStopped, job.ExitOverWalltime}, result.Exit.Kind) {
		result.Exit.Kind = job.ExitLost
	}
	c.step.Ended = time.Now()
	c.step.StepResult = result
	b.record.Update(c.step)
	b.allocation.Release(c.request, c.shares)
	b.waiting = slices.DeleteFunc(b.waiting, a.grantStep)
	a.reportStepsSoon()
}

func (a *attempt) reportStepsSoon() {
	b := a.steps
	if b.reportDue {
		return
	}
	b.reportDue = true
	delay := min(leastStepDelay+time.Duration(b.record.Size())*stepDelayPerByte, mostStepDelay)
	time.AfterFunc(delay, func() {
		a.loop.Call(func() {
			b.reportDue = false
			a.noteSteps()
			a.publish()
		})
	})
}

// noteSteps brings the progress up to date.
func (a *attempt) noteSteps() {
	if a.steps != nil {
		a.progress.Steps = a.steps.record.Steps()
	}
}
