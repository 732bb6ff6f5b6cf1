package sched

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/predict"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// PastUsage is what each subject's ended jobs have used. A record is replaced, never changed.
type PastUsage map[Subject]*Record

// Record is one subject's past. The server stores it.
type Record struct {
	Windows []Window `json:"windows,omitempty"`
	// Spent is the seconds charged to an account in the budget period of its Last job.
	Spent  float64 `json:"spent,omitempty"`
	Last   Time    `json:"last"`
	Totals Totals  `json:"totals"`
	// Recent is how a user's last few jobs turned out, the latest first.
	Recent predict.History `json:"recent,omitempty"`
	// Ends is when a user's last jobs ended, the latest first. Only responsive needs them.
	Ends []Time `json:"ends,omitempty"`
}

// Window is the usage in the fairshare window that begins at Start.
type Window struct {
	Start Time    `json:"start"`
	Used  float64 `json:"used"`
}

// Totals are sums over ended runs.
type Totals api.Totals

// manySubjects is the size from which an account gets a record only if the policy has a use for it. Anyone can invent accounts.
const manySubjects = 10_000

func (p *Policy) watches(s Subject) bool {
	settings := p.Settings(s)
	inTree := p.tree != nil && p.tree.byName[s.Name] != nil
	return inTree || settings.Budget.Hours > 0 || settings.Fairshare != spec.Share{}
}

// Outcome is a run that has ended.
type Outcome struct {
	*Request
	Ended, Waited, Worked, CPU Time
	// Granted is its longest walltime, if that was lowered while it ran.
	Granted Time
}

// Charge enters a run under each of its subjects, and returns those.
func (past PastUsage) Charge(o Outcome, c *Cluster) (charged []Subject) {
	windows, settings := c.windows(o), c.policy.Scheduler.Fairshare
	for _, s := range o.subjects {
		if past[s] == nil && s.Kind == Account && len(past) >= manySubjects && !c.policy.watches(s) {
			continue
		}
		var r Record
		if old := past[s]; old != nil {
			r = *old
		}
		r.Windows = addWindows(r.Windows, windows, o.Ended-Time(settings.Depth)*Time(settings.Window))
		if s.Kind == Account {
			r.Spent = past.Spent(c.policy, s.Name, o.Ended) + o.spent()
		}
		if s.Kind == User {
			asked := predict.Request{Procs: o.Procs, Walltime: int64(o.Walltime)}
			r.Recent = r.Recent.With(predict.Run{Request: asked, Worked: int64(o.Worked)})
		}
		if s.Kind == User && c.policy.isResponsive() {
			r.Ends = append([]Time{o.Ended}, r.Ends[:min(len(r.Ends), c.floodSize()-1)]...)
		}
		r.Last = o.Ended
		r.Totals.add(o)
		past[s], charged = &r, append(charged, s)
	}
	return charged
}

func (t *Totals) add(o Outcome) {
	wait, worked := float64(o.Waited), float64(o.Worked)
	xfactor := max(1, (wait+worked)/max(worked, shortestWalltime))
	t.Jobs++
	t.ProcSeconds += float64(o.Procs) * worked
	t.CPU += float64(o.CPU)
	t.Wait, t.MaxWait = t.Wait+wait, max(t.MaxWait, wait)
	t.XFactor, t.MaxXFactor = t.XFactor+xfactor, max(t.MaxXFactor, xfactor)
	if o.Walltime != Unknown {
		t.Timed++
		t.Accuracy += min(1, worked/float64(o.Walltime))
	}
}

// windows spreads a run's charge over the fairshare windows that it ran in and that still count.
func (c *Cluster) windows(o Outcome) (windows []Window) {
	settings := c.policy.Scheduler.Fairshare
	length, rate := max(1, Time(settings.Window)), c.policy.shareRate(o.Request)
	switch settings.Charge {
	case spec.ChargeEquivalents:
		rate = c.Equivalents(o.Request)
	case spec.ChargeCPU:
		rate = float64(o.CPU) / float64(max(1, o.Worked))
	}
	from := max(o.Ended-o.Worked, (o.Ended/length-Time(settings.Depth)+1)*length)
	for from < o.Ended {
		start := from / length * length
		to := min(o.Ended, start+length)
		windows, from = append(windows, Window{start, rate * float64(to-from)}), to
	}
	return windows
}

func addWindows(old, more []Window, oldest Time) []Window {
	windows := slices.DeleteFunc(slices.Clone(old), func(w Window) bool { return w.Start < oldest })
	for _, w := range more {
		if i := slices.IndexFunc(windows, func(o Window) bool { return o.Start == w.Start }); i >= 0 {
			windows[i].Used += w.Used
		} else {
			windows = append(windows, w)
		}
	}
	return windows
}

// Spent is the seconds that an account's ended jobs have taken of its current budget.
func (past PastUsage) Spent(p *Policy, account string, now Time) float64 {
	r, budget := past[Subject{Account, account}], p.budget(account)
	if r == nil || budget.Hours == 0 || r.Last < p.Period(budget, now).From {
		return 0
	}
	return r.Spent
}

// Period is the budget period around now, by the site's calendar. Weeks begin on Monday.
func (p *Policy) Period(b spec.Budget, now Time) Span {
	today := p.Date(now)
	year, month, day := today.Date()
	months, days := 0, 0
	switch b.Period {
	case "day":
		days = 1
	case "week":
		day, days = day-(int(today.Weekday())+6)%7, 7
	case "month":
		day, months = 1, 1
	case "quarter":
		month, day, months = month-(month-1)%3, 1, 3
	case "year":
		month, day, months = 1, 1, 12
	default:
		return Span{0, Never}
	}
	return Span{At(time.Date(year, month, day, 0, 0, 0, 0, p.Zone)), At(time.Date(year, month+time.Month(months), day+days, 0, 0, 0, 0, p.Zone))}
}
