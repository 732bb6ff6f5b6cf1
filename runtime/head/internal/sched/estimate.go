package sched

import (
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Estimate is when a job is expected to start. Start is Unknown or later if there is no date.
type Estimate struct {
	Start  Time
	Shares []Share
	// AtLeast says that the queue was too long to play through: the job starts no earlier.
	AtLeast bool
	// Effort is what it cost, in the unit of estimateEffort.
	Effort int
}

// Dated reports whether the play reached the job's start.
func (e Estimate) Dated() bool { return e.Start < Unknown && !e.AtLeast }

// estimateEffort bounds one estimate to a few tenths of a second. The unit is a look at one node.
const estimateEffort = 5_000_000

// Allowance is the effort that some estimates may take together. A nil one has no end.
type Allowance struct {
	Left int
	// Exceeded says that it cut an estimate short.
	Exceeded bool
}

// take reports whether a play may go on after that much more effort.
func (a *Allowance) take(effort int) bool {
	if a == nil {
		return true
	}
	a.Left -= effort
	a.Exceeded = a.Left < 0
	return !a.Exceeded
}

// Estimate plays the scheduler forward until the job starts, as if every job ran for
// its whole walltime and no other arrived. It uses up the snapshot's cluster.
func (s Snapshot) Estimate(now Time, id job.ID) Estimate {
	return s.playUntil(now, &awaited{id: id}, nil)
}

func (s Snapshot) playUntil(now Time, goal *awaited, early *earlyEnds) Estimate {
	c := s.Cluster
	s.Paused = ""
	s.beginPlay(now)
	effort, taken, serial := 0, 0, 0
	for now < Unknown {
		if effort > estimateEffort || !s.Allowance.take(effort-taken) {
			return Estimate{Start: now, AtLeast: true, Effort: effort}
		}
		taken = effort
		effort += goal.renew(c)
		goal.follow(c.Admit(now))
		if c.policy.accountTurns && now > s.Usage.at {
			s.Usage.Shares = s.Usage.Past.Shares(now, c)
			effort += 10 * (len(s.Usage.Past) + c.runs.Len() + c.policy.tree.size)
		}
		plan := Schedule(now, s, c.policy)
		effort += plan.cost()
		if start, found := goal.isIn(plan, serial); found {
			return Estimate{Start: now, Shares: start.Shares, Effort: effort}
		}
		for i, run := range s.carryOut(plan, now, &serial) {
			of := run.ID
			if i < len(plan.Starts) {
				of = plan.Starts[i].Job.ID
			}
			early.add(run, of, now)
		}
		if !plan.needsAnotherPass() {
			now = s.advance(now, min(plan.Wake, early.next()))
			early.endUntil(now, s)
		}
	}
	return Estimate{Start: now, Effort: effort}
}

// beginPlay prepares a snapshot, whose cluster is the caller's own, to be played forward.
func (s *Snapshot) beginPlay(now Time) {
	s.Cluster.dateClosures(now)
	s.Usage.Past = maps.Clone(s.Usage.Past)
	if s.Usage.Past == nil {
		s.Usage.Past = PastUsage{}
	}
}

// cost is the effort of making the plan and carrying it out.
func (p *Plan) cost() int {
	c := p.pass.Cluster
	effort := 200 + p.pass.effort + len(c.nodes) + 10*(c.waiting.index.families.Len()+c.parked.index.families.Len())
	for _, start := range p.Starts {
		effort += 200 + 20*len(start.Shares)
	}
	return effort
}

func (p *Plan) needsAnotherPass() bool { return len(p.Starts)+len(p.Preemptions) > 0 }

// carryOut returns the runs that have started, and then those that have resumed. serial numbers the runs that it makes up.
func (s *Snapshot) carryOut(plan *Plan, now Time, serial *int) (begun []*Run) {
	c := s.Cluster
	for _, start := range plan.Starts {
		*serial--
		begun = append(begun, c.launch(start, job.NewID(int64(*serial)), now))
	}
	for _, p := range plan.Preemptions {
		for _, victim := range p.Victims {
			c.End(victim)
			if after := victim.Preempted(now); after != nil && after.Stopping {
				c.Start(after)
			}
		}
	}
	for _, run := range plan.Resumes {
		begun = append(begun, c.Resume(run, now))
	}
	s.Promises = plan.Promises
	return begun
}

// launch starts one copy of a waiting job.
func (c *Cluster) launch(start Start, id job.ID, now Time) *Run {
	j, _ := c.waiting.jobs.Get(start.Job)
	c.Remove(j)
	if rest := *j; rest.Copies > 1 {
		rest.Copies--
		c.enter(&rest)
	}
	run := &Run{ID: id, Request: c.Placed(j.Request, start.Shares), Shares: start.Shares, Started: now}
	c.Start(run)
	return run
}

// Resume replaces a suspended run by one that runs.
func (c *Cluster) Resume(run *Run, now Time) *Run {
	resumed := *run
	resumed.Started, resumed.Suspended, resumed.Yielded = now-run.worked(now), 0, false
	c.End(run)
	c.Start(&resumed)
	return &resumed
}

// advance moves on to the next event, and ends the runs that are due by then.
func (s Snapshot) advance(now, wake Time) Time {
	next := s.nextEvent(now, wake)
	s.moveTo(next)
	return next
}

func (s Snapshot) nextEvent(now, wake Time) Time {
	if first, ok := s.Cluster.runs.Min(); ok {
		wake = min(wake, max(first.end(), now+1))
	}
	return min(wake, s.Cluster.nextReopening())
}

func (s Snapshot) moveTo(wake Time) {
	c := s.Cluster
	c.reopen(wake)
	for run, ok := c.runs.Min(); ok && run.end() <= wake && wake < Unknown; run, ok = c.runs.Min() {
		s.endRun(run, wake)
	}
}

func (s Snapshot) endRun(run *Run, now Time) {
	c := s.Cluster
	c.End(run)
	if c.policy.budgeted || c.policy.takesTurns() {
		s.Usage.Past.Charge(Outcome{Request: run.Request, Ended: now, Worked: run.worked(now)}, c)
	}
}

// Gap is processors that a job could have at once, if it ran no longer than Length.
type Gap struct {
	Length Time // Unknown if nothing is in the way
	Shares []Share
}

// Gaps lists, longest last, the room that a forecast leaves now for jobs like r,
// or for such jobs as the reservations admit.
func (p *Plan) Gaps(r *Request, admitted bool) (gaps []Gap) {
	s := p.pass
	lengths := []Time{Unknown}
	for _, b := range p.Reserved {
		lengths = append(lengths, b.Start-s.now)
	}
	for _, res := range s.reservations {
		lengths = append(lengths, res.opensAfter(s.now)-s.now, Time(res.MaxWalltime))
	}
	lengths = slices.DeleteFunc(lengths, func(t Time) bool { return t <= 0 || t > Unknown })
	slices.Sort(lengths)
	probe, nodes := *r, s.suitable(r)
	for _, probe.Walltime = range slices.Compact(lengths) {
		w, gap := s.window(&probe, s.now), Gap{Length: probe.Walltime}
		if admitted {
			w.closed = nil
		}
		for n := range nodes.among(s.open) {
			if r.chunks[0].pieces(&w, n, load{}) == 0 {
				continue
			}
			free := w.room(n)
			share := Share{Node: s.policy.names[n], Procs: free.procs, Mem: min(free.mem, s.Cluster.nodes[n].Mem)}
			for a := range s.Cluster.nodes[n].named.All() {
				a.Value = max(0, w.amount(n, a.Name))
				share.Named = share.Named.Plus(resource.Of(a.Name, a.Quantity))
			}
			gap.Shares = append(gap.Shares, share)
		}
		if last := len(gaps) - 1; last >= 0 && slices.Equal(gaps[last].Shares, gap.Shares) {
			gaps[last] = gap
		} else if gap.Shares != nil {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
