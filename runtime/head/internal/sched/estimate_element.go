package sched

import "github.com/torsion-hpc/torsion/runtime/job"

// Element is a waiting element of an array, for which the array's entry stands.
type Element struct {
	Array *Job
	// Ahead is how many of the array's waiting elements start before it.
	Ahead int
	// SlotLimit is the most elements that may run at once, or 0 for no limit.
	SlotLimit int
}

// EstimateElement is Estimate for one element. The array need not be in line, as at its slot limit.
func (s Snapshot) EstimateElement(now Time, e Element) Estimate {
	return s.playUntil(now, s.awaiting(e), nil)
}

func (s Snapshot) awaiting(e Element) *awaited {
	a := &awaited{id: e.Array.ID, ahead: e.Ahead, slotLimit: e.SlotLimit}
	if e.SlotLimit > 0 {
		a.madeUp = map[job.ID]bool{}
		a.entry = s.Cluster.WaitingByID()[a.id]
		if a.entry == nil {
			a.entry = e.Array
		}
	}
	return a
}

// awaited is the start at which a play ends.
type awaited struct {
	id    job.ID
	ahead int // starts of the same entry that come first

	// The rest is set for an array with a slot limit, whose entry the play must renew as the server would.
	slotLimit int
	entry     *Job
	madeUp    map[job.ID]bool // the runs that the play has given the array
}

// isIn finds the start among a plan's. serial is that of the last run made up before the plan.
func (a *awaited) isIn(plan *Plan, serial int) (Start, bool) {
	for i, start := range plan.Starts {
		if a.slotLimit > 0 && start.Job.ID.Array() == a.id {
			a.madeUp[job.NewID(int64(serial-1-i))] = true
		}
		if start.Job.ID != a.id {
			continue
		}
		if a.ahead == 0 {
			return start, true
		}
		a.ahead--
	}
	return Start{}, false
}

// follow notes an entry that has replaced the array's.
func (a *awaited) follow(admitted []*Job) {
	for _, j := range admitted {
		if j.ID == a.id {
			a.entry = j
		}
	}
}

// renew gives the array's entry as many copies as the slot limit leaves, and returns the effort of that.
func (a *awaited) renew(c *Cluster) int {
	if a.slotLimit == 0 {
		return 0
	}
	room := a.slotLimit
	for run := range c.Runs() {
		if a.madeUp[run.ID] || run.ID.Array() == a.id {
			room--
		}
	}
	old, inLine := c.waiting.jobs.Get(a.entry)
	if !inLine {
		old, inLine = c.parked.jobs.Get(a.entry)
	}
	if inLine {
		c.Remove(old)
	}
	if room > 0 {
		renewed := *a.entry
		renewed.Copies = room
		c.Add(&renewed)
	}
	return c.runs.Len()
}
