package sched

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig is a cluster in virtual time, whose jobs run for their whole walltime. They are numbered from 1.
type rig struct {
	t tester
	Snapshot
	policy     *Policy
	epoch, now Time
	jobs       []*Job
	starts     map[int64]Time // the last, since the epoch
	order      []int64
	elements   int
}

// epoch is Wednesday 14 October 2026, 18:00 UTC.
var epoch = At(time.Date(2026, 10, 14, 18, 0, 0, 0, time.UTC))

// newRig takes the fields of a configuration in JSON, with ' for ". Its queues are started, and batch is among them.
func newRig(t tester, fields string) *rig {
	t.Helper()
	s := &spec.Spec{Queues: map[string]spec.Queue{"batch": {}}, Policy: spec.Policy{Scheduler: spec.DefaultScheduler()}}
	s.Scheduler.Timezone = "UTC"
	decoder := json.NewDecoder(strings.NewReader("{" + strings.ReplaceAll(fields, "'", `"`) + "}"))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(s); err != nil {
		t.Fatalf("%v in %s", err, fields)
	}
	for name, q := range s.Queues {
		q.Started = name != "stopped"
		s.Queues[name] = q
	}
	r := &rig{t: t, policy: NewPolicy(s), epoch: epoch, now: epoch, starts: map[int64]Time{}, jobs: []*Job{nil}}
	r.Cluster, r.Usage.Past, r.Reservations = NewCluster(r.policy), PastUsage{}, r.policy.Standing(epoch)
	for _, n := range s.ExpandNodes() {
		r.setUp(n.Name, true)
	}
	return r
}

func (r *rig) setUp(name string, up bool) {
	n := r.policy.declared[r.policy.index[name]]
	n.Up = up
	r.Cluster.SetNode(name, n)
}

// job reads words such as "user=bob nodes=2:ppn=4 walltime=60 waited=600".
func (r *rig) job(text string) *Job {
	r.t.Helper()
	j := &job.Job{Owner: "alice", Options: job.Options{Queue: "batch", Group: "users"}}
	entry := &Job{ID: job.NewID(int64(len(r.jobs))), Since: r.now, Copies: 1}
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, "=")
		n, _ := strconv.Atoi(value)
		field := map[string]*string{"user": &j.Owner, "group": &j.Group, "account": &j.Account, "queue": &j.Queue}[name]
		switch {
		case field != nil:
			*field = value
		case name == "x":
			j.Scheduling = pbs.ParseExtension(value)
		case name == "waited":
			entry.Since -= Time(n)
		case name == "copies":
			entry.Copies = n
		case name == "p":
			j.Priority = &n
		case name == "system":
			j.SystemPriority = n
		case name == "exclusive":
			j.Exclusive = true
		case name == "norerun":
			j.NoRerun = new(true)
		default:
			if err := j.Resources.Set(name, value); err != nil {
				r.t.Fatalf("%s: %v", word, err)
			}
		}
	}
	entry.Request = r.policy.Request(j)
	return entry
}

func (r *rig) submit(jobs ...string) {
	r.t.Helper()
	for _, text := range jobs {
		j := r.job(text)
		r.jobs = append(r.jobs, j)
		r.Cluster.Add(j)
	}
}

// pass schedules once and carries the plan out. A requeued victim is left stopping until time moves on.
func (r *rig) pass() *Plan {
	for _, j := range r.Cluster.Admit(r.now) {
		r.jobs[j.ID.Number()] = j
	}
	r.Usage.Refresh(r.now, r.Cluster)
	plan := Schedule(r.now, r.Snapshot, r.policy)
	r.Promises = plan.Promises
	for _, run := range plan.Resumes {
		r.Cluster.Resume(run, r.now)
	}
	for _, start := range plan.Starts {
		r.elements++
		r.Cluster.launch(start, start.Job.ID.Element(r.elements), r.now)
		r.starts[start.Job.ID.Number()], r.order = r.now-r.epoch, append(r.order, start.Job.ID.Number())
	}
	for _, p := range plan.Preemptions {
		for _, victim := range p.Victims {
			stopped := victim.Preempted(r.now)
			if stopped == nil {
				stopped = new(*victim)
				stopped.Stopping = true
			}
			r.Cluster.End(victim)
			r.Cluster.Start(stopped)
		}
	}
	return plan
}

// settle schedules until nothing more happens at this moment.
func (r *rig) settle() *Plan {
	for {
		if plan := r.pass(); len(plan.Starts)+len(plan.Preemptions)+len(plan.Resumes) == 0 {
			return plan
		}
	}
}

// tick moves on to the next event, though not beyond limit. It reports whether there was one.
func (r *rig) tick(wake, limit Time) bool {
	if first, ok := r.Cluster.runs.Min(); ok {
		wake = min(wake, max(r.now+1, first.end()))
	}
	r.now = min(wake, limit)
	for _, run := range slices.Collect(r.Cluster.Runs()) {
		if run.end() > r.now {
			break
		}
		r.Cluster.End(run)
		r.Usage.Past.Charge(Outcome{Request: run.Request, Ended: r.now, Worked: run.worked(r.now)}, r.Cluster)
		if again := *r.jobs[run.ID.Number()]; run.Stopping && run.Yields.Preemption == spec.PreemptByRequeue && again.Copies == 1 {
			r.Cluster.Add(&again)
		}
	}
	return wake <= limit
}

// runFor lets that many seconds pass.
func (r *rig) runFor(seconds Time) {
	for limit := r.now + seconds; r.tick(r.settle().Wake, limit) && r.now < limit; {
	}
	r.settle()
}

// wantStarts runs for 30 days and compares every job's start. One that did not start has -1.
func (r *rig) wantStarts(want ...Time) {
	r.t.Helper()
	r.runFor(30 * 24 * 3600)
	var got []Time
	for n := range int64(len(r.jobs) - 1) {
		start, started := r.starts[n+1]
		got = append(got, map[bool]Time{true: start, false: -1}[started])
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("starts are %v, want %v", got, want)
	}
}

func (r *rig) wantOrder(want ...int64) {
	r.t.Helper()
	if !slices.Equal(r.order, want) {
		r.t.Fatalf("jobs started in the order %v, want %v", r.order, want)
	}
}

func (r *rig) wantWhy(n int, want string) {
	r.t.Helper()
	if got := Forecast(r.now, r.Snapshot, r.policy).Why(r.jobs[n]).String(); got != want {
		r.t.Fatalf("job %d waits because\n  %s\nwant\n  %s", n, got, want)
	}
}

func (r *rig) estimate(n int) Time {
	snapshot := r.Snapshot
	snapshot.Cluster = r.Cluster.Clone()
	return snapshot.Estimate(r.now, r.jobs[n].ID).Start - r.epoch
}

func (r *rig) reserve(name string, from, to Time, admission spec.Admission, hosts ...string) {
	r.Reservations = append(r.Reservations, r.policy.Reserve(name, Span{r.epoch + from, r.epoch + to}, spec.ExpandHosts(hosts...), 0, admission))
}

// placed starts one more job and tells where: "n1:2+n2:2", or "waits".
func (r *rig) placed(text string) string {
	r.t.Helper()
	r.submit(text)
	var where []string
	for _, start := range r.pass().Starts {
		for _, s := range start.Shares {
			where = append(where, s.Node+":"+strconv.Itoa(s.Procs))
		}
	}
	return cmp.Or(strings.Join(where, "+"), "waits")
}
