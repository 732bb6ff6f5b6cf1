package sim

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Savings is what power saving has gained and cost, from the first submission to the last end.
type Savings struct {
	// NodeHours is of all nodes, and NodeHoursSaved the part for which they were off. A node that wakes counts as on.
	NodeHours      float64 `json:"node_hours"`
	NodeHoursSaved float64 `json:"node_hours_saved"`
	Wakes          int     `json:"wakes"`
	// The waiting that is added to a replay with every node on, for the jobs that ran in both.
	MeanWaitAdded  float64 `json:"mean_wait_added_s"`
	WaitHoursAdded float64 `json:"wait_hours_added"`
}

// sleep is the power of a replay's nodes. They go off at once, and always wake in exactly power.wakeTime.
type sleep struct {
	settings   *spec.Power
	switchable map[string]bool
	nodes      []power.Node
	sizes      []sched.Node

	wakes int
	// saved is the node-seconds asleep until counted, and savedByLastEnd those until the latest end of a job.
	saved, savedByLastEnd int64
	counted               sched.Time
}

func newSleep(config *spec.Spec) *sleep {
	if config.Power == nil {
		return nil
	}
	return &sleep{settings: config.Power, switchable: config.Switchable()}
}

func (s *sleep) add(name string, size sched.Node) {
	if s != nil {
		s.nodes = append(s.nodes, power.Node{Name: name, Switchable: s.switchable[name]})
		s.sizes = append(s.sizes, size)
	}
}

func (s *sleep) noteEnd() {
	if s != nil {
		s.savedByLastEnd = s.saved
	}
}

func (r *replay) setPower(i int, status power.Status) {
	s := r.sleep
	s.nodes[i].Status = status
	s.nodes[i].IdleSince = time.Time{}
	node := s.sizes[i]
	if status.State != "" {
		node.Closure = status.Closure(s.settings)
	}
	r.Cluster.SetNode(s.nodes[i].Name, node)
}

// rouse counts the time since the last event, and brings back the nodes that have woken.
func (r *replay) rouse() {
	s := r.sleep
	if s == nil {
		return
	}
	for i := range s.nodes {
		switch n := &s.nodes[i]; {
		case n.State == api.PowerAsleep:
			s.saved += int64(r.now - s.counted)
		case n.State == api.PowerWaking && n.Closure(s.settings).Back <= r.now:
			r.setPower(i, power.Status{})
		}
	}
	s.counted = r.now
}

// savePower switches nodes as the server would, and returns when it must next be called.
func (r *replay) savePower() sched.Time {
	s, now := r.sleep, time.Unix(int64(r.now), 0)
	if s == nil {
		return sched.Never
	}
	for i := range s.nodes {
		n := &s.nodes[i]
		if _, busy := r.Cluster.BusyUntil(n.Name); busy {
			n.IdleSince = time.Time{}
		} else if n.State == "" && n.IdleSince.IsZero() {
			n.IdleSince = now
		}
	}
	changes := power.Balance(s.nodes, s.settings, now, func() sched.Demand { return r.Demand(r.now) })
	for _, i := range changes.On {
		r.setPower(i, s.nodes[i].Wake(now))
		s.wakes++
	}
	due := changes.Due
	for _, i := range changes.Off {
		r.setPower(i, power.Status{State: api.PowerAsleep})
		due = r.now + 1 // there may be more than go at once
	}
	for i := range s.nodes {
		if n := &s.nodes[i]; n.State == api.PowerWaking {
			due = min(due, n.Closure(s.settings).Back)
		}
	}
	return due
}

// savings replays the workload once more, with every node on.
func (s *sleep) savings(ctx context.Context, result *Result, config *spec.Spec, progress func(int)) (*Savings, error) {
	alwaysOn := *config
	alwaysOn.Power = nil
	base, err := Replay(ctx, result.workload, &alwaysOn, func(int) { progress(result.Jobs) })
	if err != nil {
		return nil, err
	}
	saved := &Savings{NodeHoursSaved: float64(s.savedByLastEnd) / 3600, Wakes: s.wakes}
	var added, jobs int64
	for i := range result.Fates {
		if result.Fates[i].ran() && base.Fates[i].ran() {
			added += result.Fates[i].Wait - base.Fates[i].Wait
			jobs++
		}
	}
	if jobs > 0 {
		saved.NodeHours = float64(len(s.nodes)) * float64(result.span) / 3600
		saved.MeanWaitAdded = float64(added) / float64(jobs)
		saved.WaitHoursAdded = float64(added) / 3600
	}
	return saved, nil
}
