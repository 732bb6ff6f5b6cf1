package sim

import (
	"cmp"
	"context"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// defaultEpoch is a Monday's midnight in UTC, for a log that has no date.
	defaultEpoch = 946857600
	day          = 24 * 3600
	// patience is how long a replay waits, with nothing running or to come, for a budget or a reservation to turn over.
	patience = 400 * day
)

// Fate is what became of one job. Start is its last, if it was requeued. Times are as in the workload.
type Fate struct {
	Start, End int64
	// Wait is all the time until End that was not its last run, so suspensions and lost runs count.
	Wait  int64
	Queue string
	// Refusal says why it never ran to its end, or is empty.
	Refusal string
	// Unrouted is whether it was admitted to a routing queue and never left it.
	Unrouted bool
	// Cut is whether it got a walltime, other than the log's, that ended it early.
	Cut bool

	started    bool
	firstStart int64
}

func (f *Fate) ran() bool { return f.Refusal == "" }

func (f *Fate) begin(at int64) {
	f.Start = at
	if !f.started {
		f.started = true
		f.firstStart = at
	}
}

// replay drives the scheduler. A job's id is its place in the workload.
type replay struct {
	sched.Snapshot
	policy   *sched.Policy
	workload *Workload
	epoch    sched.Time
	now      sched.Time
	laidOut  sched.Time
	// nodesFromLog is set if the configuration has no nodes of its own.
	nodesFromLog bool

	arrived, ended int
	entries        []*sched.Job
	fates          []Fate
	ends           *btree.BTreeG[ending]
	preemptions    int
	queues         queues
	estimator      estimator
	sleep          *sleep // nil without power saving
}

// ending is when a run really ends, which the scheduler is never told beforehand.
type ending struct {
	at  sched.Time
	run *sched.Run
}

// Replay runs a workload under a checked configuration. At each instant it applies
// the completions, then the arrivals, then schedules. progress is told how many jobs have ended.
func Replay(ctx context.Context, w *Workload, config *spec.Spec, progress func(ended int)) (*Result, error) {
	given := config
	ownQueues := len(config.Queues) > 0
	config, err := site(config, w)
	if err != nil {
		return nil, err
	}
	r := &replay{
		policy: sched.NewPolicy(config), workload: w, epoch: sched.Time(cmp.Or(w.Epoch, defaultEpoch)),
		entries: make([]*sched.Job, len(w.Jobs)), fates: make([]Fate, len(w.Jobs)),
		ends: btree.NewG(16, func(a, b ending) bool { return cmp.Or(cmp.Compare(a.at, b.at), a.run.ID.Compare(b.run.ID)) < 0 }),
	}
	r.Cluster, r.Usage.Past = sched.NewCluster(r.policy), sched.PastUsage{}
	w.tellGroups(r.policy)
	r.queues = newQueues(config, w)
	r.queues.ownDefaults = ownQueues
	r.nodesFromLog = len(given.Nodes) == 0
	r.sleep = newSleep(config)
	procs, err := r.bringUp()
	if err != nil {
		return nil, err
	}
	if err := r.run(ctx, progress); err != nil {
		return nil, err
	}
	result := summarize(w, r.fates, Result{Policy: config.Scheduler.Policy, Procs: procs, Preemptions: r.preemptions})
	result.Estimates = r.estimator.judge(r.fates)
	if r.sleep != nil {
		result.Power, err = r.sleep.savings(ctx, result, given, progress)
	}
	return result, err
}

func (r *replay) run(ctx context.Context, progress func(int)) error {
	for wake, busy, step := sched.Never, r.epoch, 0; ; step++ {
		next := r.nextEvent()
		if next != sched.Never {
			busy = next
		}
		if r.now = min(next, wake); r.now > busy+patience {
			break
		}
		if len(r.policy.Reservations) > 0 && r.now >= r.laidOut+day {
			r.Reservations, r.laidOut = r.policy.Standing(r.now), r.now
		}
		r.rouse()
		r.complete()
		r.routeWaiting()
		r.arrive()
		wake = min(r.schedule(), r.savePower())
		r.estimator.sample(r)
		if step%1024 == 0 {
			if progress(r.ended); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	for i, entry := range r.entries {
		if entry != nil {
			r.fates[i] = Fate{Refusal: "it was still waiting when the replay ended"}
		}
	}
	r.abandonUnrouted()
	return nil
}

func (r *replay) nextEvent() sched.Time {
	next := sched.Never
	if first, ok := r.ends.Min(); ok {
		next = first.at
	}
	if r.arrived < len(r.workload.Jobs) {
		next = min(next, r.epoch+sched.Time(r.workload.Jobs[r.arrived].Submit))
	}
	return next
}

func (r *replay) complete() {
	for e, ok := r.ends.Min(); ok && e.at <= r.now; e, ok = r.ends.Min() {
		r.stop(e.run)
		if e.run.Stopping {
			r.yield(e.run)
			continue
		}
		r.charge(e.run)
		i := e.run.ID.Number()
		fate := &r.fates[i]
		fate.End, fate.Queue, r.entries[i] = int64(r.now-r.epoch), e.run.Credentials[sched.Queue], nil
		fate.Wait = int64(e.run.Started-r.epoch) - r.workload.Jobs[i].Submit
		logged := &r.workload.Jobs[i]
		fate.Cut = int64(e.run.Walltime) < logged.Runtime && int64(e.run.Walltime) != logged.Walltime
		r.queues.leave(fate.Queue, logged.User)
		r.ended++
		r.sleep.noteEnd()
	}
}

func (r *replay) arrive() {
	for jobs := r.workload.Jobs; r.arrived < len(jobs) && r.epoch+sched.Time(jobs[r.arrived].Submit) <= r.now; r.arrived++ {
		r.submit(r.arrived)
	}
}

// schedule runs a pass, and more for as long as one frees processors or lets further jobs become eligible.
func (r *replay) schedule() (wake sched.Time) {
	r.admit()
	for {
		r.Usage.Refresh(r.now, r.Cluster)
		plan := sched.Schedule(r.now, r.Snapshot, r.policy)
		r.carryOut(plan)
		if r.Promises = plan.Promises; !r.admit() && len(plan.Preemptions) == 0 {
			return plan.Wake
		}
	}
}

func (r *replay) admit() bool {
	admitted := r.Cluster.Admit(r.now)
	for _, entry := range admitted {
		r.entries[entry.ID.Number()] = entry
	}
	return len(admitted) > 0
}

func (r *replay) carryOut(plan *sched.Plan) {
	for _, run := range plan.Resumes {
		r.ends.ReplaceOrInsert(r.ending(r.Cluster.Resume(run, r.now)))
	}
	for _, start := range plan.Starts {
		run := &sched.Run{ID: start.Job.ID, Request: r.Cluster.Placed(start.Job.Request, start.Shares), Shares: start.Shares, Started: r.now}
		r.Cluster.Remove(start.Job)
		r.Cluster.Start(run)
		r.ends.ReplaceOrInsert(r.ending(run))
		r.fates[run.ID.Number()].begin(int64(r.now - r.epoch))
	}
	for _, preemption := range plan.Preemptions {
		for _, victim := range preemption.Victims {
			r.preempt(victim)
		}
	}
}

func (r *replay) preempt(victim *sched.Run) {
	r.preemptions++
	r.stop(victim)
	after := victim.Preempted(r.now)
	if after == nil {
		r.yield(victim)
		return
	}
	r.Cluster.Start(after)
	if after.Stopping {
		r.ends.ReplaceOrInsert(r.ending(after))
	}
}

// yield follows the end of a preempted run.
func (r *replay) yield(victim *sched.Run) {
	r.charge(victim)
	i := victim.ID.Number()
	if victim.Yields.Preemption == spec.PreemptByRequeue {
		r.Cluster.Add(r.entries[i])
		return
	}
	r.fates[i], r.entries[i] = Fate{Refusal: "it was cancelled to make room for a preemptor"}, nil
	r.queues.leave(victim.Credentials[sched.Queue], r.workload.Jobs[i].User)
	r.ended++
}

// ending takes a preempted job to use all of its grace time, unless its work is done sooner.
func (r *replay) ending(run *sched.Run) ending {
	end := run.Started + min(run.Walltime, sched.Time(r.workload.Jobs[run.ID.Number()].Runtime))
	if run.Stopping {
		end = min(end, run.StopBy)
	}
	return ending{end, run}
}

func (r *replay) stop(run *sched.Run) {
	r.ends.Delete(r.ending(run))
	r.Cluster.End(run)
}

func (r *replay) charge(run *sched.Run) {
	worked := r.now - run.Started
	r.Usage.Past.Charge(sched.Outcome{Request: run.Request, Ended: r.now, Worked: worked, CPU: worked * sched.Time(run.Procs)}, r.Cluster)
}
