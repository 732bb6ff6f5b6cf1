package sched

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Span is the time from From up to, but not including, To.
type Span struct{ From, To Time }

func (s Span) has(t Time) bool      { return s.From <= t && t < s.To }
func (s Span) overlaps(o Span) bool { return s.From < o.To && o.From < s.To }

// Reservation keeps nodes, or Procs processors on each, for the jobs that it admits.
type Reservation struct {
	Name     string
	Spans    []Span // in order
	Procs    int
	Standing bool
	spec.Admission

	nodes nodeSet
	// gap is the longest time between two spans of a reservation that recurs beyond the last one listed.
	gap Time
}

// Reserve makes a reservation of one span. Hosts that are not declared are left out.
func (p *Policy) Reserve(name string, span Span, hosts []string, procs int, admission spec.Admission) *Reservation {
	return &Reservation{Name: name, Spans: []Span{span}, Procs: procs, Admission: admission, nodes: p.named(hosts...)}
}

// Hosts lists a reservation's nodes.
func (p *Policy) Hosts(res *Reservation) []string { return p.hostNames(res.nodes) }

func (p *Policy) hostNames(nodes nodeSet) []string {
	var names []string
	for n := range nodes.among(p.compute) {
		names = append(names, p.names[n])
	}
	if p.Scheduler.NodeAllocation == spec.AllocateLast {
		slices.Reverse(names)
	}
	return names
}

// Matching lists the compute nodes that have all the properties.
func (p *Policy) Matching(properties []string) []string {
	return p.hostNames(p.matching(p.compute, properties))
}

// lists is the names that it admits, by Kind.
func (res *Reservation) lists() [kinds][]string {
	return [kinds][]string{res.Users, res.Groups, res.Accounts, res.Queues, res.QOS}
}

func (res *Reservation) admits(r *Request) bool {
	for kind, names := range res.lists() {
		if slices.Contains(names, r.Credentials[kind]) {
			return true
		}
	}
	for _, s := range r.subjects {
		if s.Kind == Account && slices.Contains(res.Accounts, s.Name) {
			return true
		}
	}
	return r.Walltime <= Time(res.MaxWalltime)
}

// selective reports whether it admits some credentials and not others.
func (res *Reservation) selective() bool {
	return len(res.Users)+len(res.Groups)+len(res.Accounts)+len(res.QOS) > 0
}

// next is the first span that ends after t.
func (res *Reservation) next(t Time) (Span, bool) {
	i := sort.Search(len(res.Spans), func(i int) bool { return res.Spans[i].To > t })
	if i == len(res.Spans) {
		return Span{}, false
	}
	return res.Spans[i], true
}

// opensAfter is the start of the first span that begins after t, or Never.
func (res *Reservation) opensAfter(t Time) Time {
	for _, span := range res.Spans {
		if span.From > t {
			return span.From
		}
	}
	return Never
}

// shutsOut is the first span that the job would meet in its stay and may not enter.
func (res *Reservation) shutsOut(r *Request, stay Span) (Span, bool) {
	span, listed := res.next(stay.From)
	if !listed && res.gap > 0 && r.Walltime > res.gap {
		span = Span{stay.From, Never}
	}
	return span, span.overlaps(stay) && !res.admits(r)
}

// holds reports whether the stay lies within one span. A job without a walltime need only start in it.
func (res *Reservation) holds(r *Request, stay Span) bool {
	span, _ := res.next(stay.From)
	return span.has(stay.From) && (stay.To <= span.To || r.Walltime == Unknown) && res.admits(r)
}

// reservation finds one by its id, "maint.0", or else by the name before the dot.
func (t *timeline) reservation(name string) *Reservation {
	if name == "" {
		return nil
	}
	var byStem *Reservation
	for _, res := range t.reservations {
		if res.Name == name {
			return res
		}
		if byStem == nil && (strings.HasPrefix(res.Name, name+".") || res.Standing && strings.HasPrefix(name, res.Name+".")) {
			byStem = res
		}
	}
	return byStem
}

// standingDays is how far ahead standing reservations are laid out.
const standingDays = 35

// Standing lays out the standing reservations around now. The result serves for a day.
func (p *Policy) Standing(now Time) []*Reservation {
	var all []*Reservation
	for _, name := range slices.Sorted(maps.Keys(p.Reservations)) {
		s := p.Reservations[name]
		if s.Days != nil && len(s.Days) == 0 {
			continue
		}
		hosts := p.hostNames(p.matching(p.among(s.Hosts), s.Properties))
		if s.Count > 0 {
			hosts = hosts[max(0, len(hosts)-s.Count):]
		}
		res := p.Reserve(name, Span{0, Never}, hosts, s.Procs, s.Admission)
		res.Standing = true
		if spans, gap := recurrences(s, p.Date(now)); gap > 0 {
			res.Spans, res.gap = spans, gap
		}
		all = append(all, res)
	}
	return all
}

// recurrences counts in calendar days and clock times, so that 08:00 stays 08:00 when the clocks change.
func recurrences(s spec.Reservation, today time.Time) (spans []Span, gap Time) {
	start, end := secondOfDay(s.Start), secondOfDay(s.End)
	at := func(day, second int) Time {
		return At(time.Date(today.Year(), today.Month(), today.Day()+day, 0, 0, second, 0, today.Location()))
	}
	weekday := func(day int) string {
		return strings.ToLower(time.Weekday((int(today.Weekday()) + day + 14) % 7).String()[:3])
	}
	for day := -7; day <= standingDays; day++ {
		if len(s.Days) > 0 && !slices.Contains(s.Days, weekday(day)) {
			continue
		}
		last := day + int(count(end <= start))
		for s.EndDay != "" && weekday(last) != s.EndDay && last < day+7 {
			last++
		}
		span, previous := Span{at(day, start), at(last, end)}, len(spans)-1
		switch {
		case span.To <= span.From: // the clocks skipped it
		case previous < 0:
			spans = append(spans, span)
		case span.From <= spans[previous].To:
			spans[previous].To = span.To
		default:
			gap = max(gap, span.From-spans[previous].To)
			spans = append(spans, span)
		}
	}
	return slices.DeleteFunc(spans, func(s Span) bool { return s.To <= At(today) }), gap
}

// secondOfDay reads HH:MM or HH:MM:SS, which the schema has checked. No text is midnight.
func secondOfDay(clock string) int {
	var h, m, s int
	_, _ = fmt.Sscanf(clock, "%d:%d:%d", &h, &m, &s)
	return h*3600 + m*60 + s
}

// Intruders lists the running jobs that a reservation does not admit and that may still run when it begins.
func (c *Cluster) Intruders(res *Reservation, now Time) []*Run {
	var runs []*Run
	for run := range c.Runs() {
		_, shut := res.shutsOut(run.Request, Span{now, max(run.end(), now+1)})
		if shut && slices.ContainsFunc(c.portions(run), func(p portion) bool { return res.nodes.has(p.node) }) {
			runs = append(runs, run)
		}
	}
	return runs
}

// Overlaps reports whether two reservations share a node at some time.
func (res *Reservation) Overlaps(o *Reservation) bool {
	return res.nodes.and(o.nodes).count() > 0 && slices.ContainsFunc(res.Spans, func(s Span) bool {
		return slices.ContainsFunc(o.Spans, s.overlaps)
	})
}

// Quietest picks the n hosts with the least in the way of a reservation for that span.
func (s Snapshot) Quietest(now Time, span Span, hosts []string, n int) []string {
	c, p := s.Cluster, s.Cluster.policy
	t := newTimeline(now, c, s.Reservations)
	w := t.window(&Request{Walltime: span.To - span.From}, span.From)
	taken := func(name string) int {
		node := p.index[name]
		if !c.up.has(node) {
			return anyProcs
		}
		return c.nodes[node].Procs - max(0, w.room(node).procs)
	}
	hosts = slices.Clone(hosts)
	slices.SortStableFunc(hosts, func(a, b string) int { return taken(a) - taken(b) })
	return p.hostNames(p.named(hosts[:n]...))
}
