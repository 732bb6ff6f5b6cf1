package acct

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// filter selects rows. An empty list selects all.
type filter struct {
	// jobs has the steps that were named for each id, and "" for the job itself. An array is there by its plain number.
	jobs map[job.ID][]string

	users, groups, accounts, queues, qos, names, tags []string
	nodes                                             map[string]bool
	states                                            []show.State
	nodeCount, procs, minutes                         span
	window
}

// span is the numbers from least to most. The zero value has all.
type span struct{ least, most int64 }

func (s span) has(n int64) bool { return s == span{} || s.least <= n && n <= s.most }

// set reads N or MIN-MAX, in which k is 1024.
func (s *span) set(text string) error {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	s.least = parseCount(first)
	s.most = parseCount(last)
	if s.least < 0 || s.most < max(1, s.least) {
		return fmt.Errorf("%.40q is not a count such as 4 or 2-8", text)
	}
	return nil
}

// parseCount gives -1 for what is none.
func parseCount(text string) int64 {
	digits, inK := strings.CutSuffix(strings.ToLower(text), "k")
	n, err := strconv.ParseUint(digits, 10, 31)
	switch {
	case err != nil:
		return -1
	case inK:
		return int64(n) * 1024
	}
	return int64(n)
}

// addJob reads JOB[.STEP].
func (f *filter) addJob(text string) error {
	typed, step, hasStep := strings.Cut(strings.TrimSpace(text), ".")
	id, err := slurm.ParseID(typed)
	if number, err := strconv.ParseUint(step, 10, 31); err == nil {
		step = strconv.FormatUint(number, 10)
	} else if hasStep && step != slurm.BatchStep && step != "extern" && step != "interactive" {
		return fmt.Errorf("%.80q is not a step such as 12.0 or 12.batch", text)
	}
	if err != nil {
		return err
	}
	if f.jobs == nil {
		f.jobs = map[job.ID][]string{}
	}
	f.jobs[id] = append(f.jobs[id], step)
	return nil
}

// named reports whether -j, if it was given, has the job.
func (f *filter) named(id job.ID) bool {
	return f.jobs == nil || f.jobs[id] != nil || f.jobs[job.NewID(id.Number())] != nil
}

// namesStep takes "" for the job's own row.
func (f *filter) namesStep(id job.ID, step string) bool {
	has := func(steps []string) bool { return slices.Contains(steps, "") || slices.Contains(steps, step) }
	return f.jobs == nil || has(f.jobs[id]) || has(f.jobs[job.NewID(id.Number())])
}

func among(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }

func (f *filter) selects(r *row) bool {
	j := r.job
	size := r.size()
	return among(f.users, j.Owner) && among(f.groups, j.Group) && among(f.accounts, j.Account) && among(f.queues, j.Queue) &&
		among(f.qos, j.QOS) && among(f.names, r.name) && among(f.tags, j.Tag) && f.onNodes(r) &&
		f.nodeCount.has(int64(size.Nodes)) && f.procs.has(int64(size.CPUs)) && f.minutes.has(minutes(j.Resources.Walltime)) &&
		f.inTime(r)
}

func (f *filter) selectsStep(r *row) bool {
	onlyWaits := len(f.states) == 1 && f.states[0] == show.Pending
	return !onlyWaits && f.namesStep(r.job.ID, r.step) && f.onNodes(r) && f.overlaps(r.started, r.ended)
}

func (f *filter) onNodes(r *row) bool {
	return f.nodes == nil || slices.ContainsFunc(r.nodes, func(node string) bool { return f.nodes[node] })
}

// inTime follows Slurm: a job that was never eligible, such as a held one, is listed only by its id or by how it ended.
func (f *filter) inTime(r *row) bool {
	switch {
	case len(f.states) > 0:
		return slices.ContainsFunc(f.states, func(s show.State) bool { return f.wasIn(s, r) })
	case f.jobs != nil:
		return f.overlaps(r.submitted, r.ended)
	}
	return f.eligibleUntil(r, r.ended)
}

func (f *filter) eligibleUntil(r *row, until time.Time) bool {
	return f.overlaps(r.eligible, until) && (!r.later || !r.eligible.After(f.end))
}

// wasIn reports whether a run was in the state at some moment of the window.
func (f *filter) wasIn(s show.State, r *row) bool {
	switch {
	case s == show.Pending && r.started.IsZero():
		return f.eligibleUntil(r, r.ended)
	case s == show.Pending:
		return f.eligibleUntil(r, r.started)
	case s == show.Running:
		return f.overlaps(r.started, r.ended)
	case s == show.Suspended && r.state == s:
		return f.overlaps(r.attempt.Suspended, time.Time{})
	case s == show.Suspended: // only the sum of the earlier suspensions is kept
		return r.suspended > 0 && f.overlaps(r.started, r.ended) && f.start.Before(f.end)
	}
	return r.state == s && f.overlaps(r.ended, r.ended)
}

// window is the period of -S and -E.
type window struct {
	start, end time.Time
	// open is set if it reaches the present. Then it has all that the server knows, whose clock may be ahead.
	open bool
}

// overlaps takes a zero from for what never began, and a zero to for what has not ended.
func (w window) overlaps(from, to time.Time) bool {
	return !from.IsZero() && (w.open || from.Unix() <= w.end.Unix()) && (to.IsZero() || !to.Before(w.start))
}

// settleWindow fills in the ends that were not given, as Slurm does.
func (f *filter) settleWindow(now time.Time) error {
	if f.end.IsZero() && len(f.states) > 0 {
		f.end = f.start
	}
	if f.end.IsZero() {
		f.end = now
	}
	switch {
	case !f.start.IsZero() || f.jobs != nil:
	case len(f.states) > 0:
		f.start = now
	default:
		f.start = time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	}
	f.open = f.end.Unix() >= now.Unix()
	if f.start.Unix() > f.end.Unix() {
		return fmt.Errorf("%s (%s) requested is after end time (%s)", "Start time", f.start.Format(slurm.TimeLayout), f.end.Format(slurm.TimeLayout))
	}
	return nil
}
