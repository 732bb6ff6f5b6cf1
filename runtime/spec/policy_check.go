package spec

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// policyChecker gathers what the credentials use, to find the settings that can have no effect.
type policyChecker struct {
	*checker
	weights    map[string]float64 // by their names in the files
	partitions []string
	granted    map[string]bool // QOS
}

func (c *checker) checkPolicy() {
	p := policyChecker{checker: c, granted: map[string]bool{}}
	text, _ := json.Marshal(c.Scheduler.Weights) // plain numbers
	_ = json.Unmarshal(text, &p.weights)
	p.weights["job"], _ = c.Scheduler.JobWeight()
	for _, n := range c.nodes {
		if name := cmp.Or(n.Partition, DefaultPartition); !slices.Contains(p.partitions, name) {
			p.partitions = append(p.partitions, name)
		}
	}
	p.checkParties("user", "User", c.Users)
	p.checkParties("group", "Group", c.Groups)
	for _, name := range names(c.Accounts) {
		a, at := c.Accounts[name], c.at("accounts", name)
		p.checkGrants(at, a.Grants)
		p.checkTerms(at, a.Terms, a.Priority != nil && *a.Priority != 0, "account", "Account")
	}
	for _, name := range names(c.Queues) {
		q, at := c.Queues[name], c.at("queues", name)
		p.checkGrants(at, q.Grants)
		p.checkTerms(at, q.Terms, q.Priority != 0, "queue", "Queue")
		p.checkHosts(at.at("hosts"), q.Hosts)
		if q.Hosts != nil && len(q.Hosts) == 0 {
			at.at("hosts").warnf("the list is empty, so no job of this queue can run: leave it out to allow every node")
		}
	}
	p.checkQOS()
	p.checkScheduler()
	for _, name := range names(c.Reservations) {
		p.checkReservation(c.at("reservations", name), c.Reservations[name])
	}
}

func (p policyChecker) checkParties(kind, title string, parties map[string]Party) {
	for _, name := range names(parties) {
		party, at := parties[name], p.at(kind+"s", name)
		if name == "DEFAULT" {
			at.warnf(`this is a %s named DEFAULT: the entry for every %s is "*"`, kind, kind)
		}
		p.checkGrants(at, party.Grants)
		p.checkTerms(at, party.Terms, party.Priority != nil && *party.Priority != 0, kind, title)
	}
}

func (p policyChecker) checkGrants(at place, g Grants) {
	at.at("qos").oneOf("QOS", g.QOS, names(p.QOS))
	at.at("allowQOS").allOf("QOS", g.AllowQOS, names(p.QOS))
	at.at("onlyQOS").allOf("QOS", g.OnlyQOS, names(p.QOS))
	if g.QOS != "" && len(g.OnlyQOS) > 0 && !slices.Contains(g.OnlyQOS, g.QOS) {
		at.at("qos").errorf("the default QOS %s is not among onlyQOS", g.QOS)
	}
	if g.QOS != "" && g.OnlyQOS != nil && len(g.OnlyQOS) == 0 {
		at.at("qos").warnf("this has no effect, since onlyQOS is empty")
	}
	for _, name := range slices.Concat(g.AllowQOS, g.OnlyQOS, []string{g.QOS}) {
		p.granted[name] = true
	}
}

func (p place) allOf(what string, list, declared []string) {
	for i, name := range list {
		p.index(i).oneOf(what, name, declared)
	}
}

func (p policyChecker) checkTerms(at place, t Terms, hasPriority bool, kind, title string) {
	at.at("partitions").allOf("partition", t.Partitions, p.partitions)
	if hasPriority && (kind != "qos" || p.Scheduler.Policy != Responsive) {
		p.needsWeights(at.at("priority"), "credentials", kind)
	}
	share := t.Fairshare
	if t.hasShare() {
		p.needsWeights(at.at("fairshare"), "fairshare", "fairshare"+title)
	}
	if share.Ceiling > 0 && share.Floor > share.Ceiling {
		at.at("fairshare", "floor").errorf("the floor, %g, is above the ceiling, %g", share.Floor, share.Ceiling)
	}
	soft, hard := t.SoftLimits.byName(), t.Limits.byName()
	for _, name := range names(soft) {
		if hard[name] > 0 && soft[name] > hard[name] {
			at.at("softLimits", name).errorf("the soft limit is above limits.%s", name)
		}
	}
}

func (l Limits) byName() map[string]float64 {
	return map[string]float64{
		"jobs": float64(l.Jobs), "procs": float64(l.Procs), "nodes": float64(l.Nodes), "gpus": float64(l.GPUs),
		"mem": float64(l.Mem.Bytes()), "walltime": float64(l.Walltime), "procHours": l.ProcHours,
	}
}

func (p policyChecker) needsWeights(at place, weights ...string) {
	for _, name := range weights {
		if p.weights[name] == 0 && p.Scheduler.Weights != (Weights{}) {
			at.warnf("this has no effect while scheduler.weights.%s is 0", name)
			return
		}
	}
}

func (p policyChecker) checkQOS() {
	var preemptor, preemptee bool
	for _, q := range p.QOS {
		preemptor, preemptee = preemptor || q.Preemptor, preemptee || q.Preemptee
	}
	for _, name := range names(p.QOS) {
		q, at := p.QOS[name], p.at("qos", name)
		p.checkTerms(at, q.Terms, q.Priority != 0, "qos", "QOS")
		switch {
		case !p.granted[name]:
			at.warnf("no job can have QOS %s: name it in the qos or allowQOS of a queue, user, group or account", name)
		case q.Preemptor && !preemptee:
			at.at("preemptor").warnf("this has no effect, since no QOS is a preemptee")
		case q.Preemptee && !preemptor:
			at.at("preemptee").warnf("this has no effect, since no QOS is a preemptor")
		}
	}
}

func (p policyChecker) checkScheduler() {
	s, at := p.Scheduler, p.at("scheduler")
	for _, name := range names(s.Caps) {
		if at := at.at("caps", name); at.oneOf("weight", name, names(p.weights)) {
			p.needsWeights(at, name)
		}
	}
	if _, err := time.LoadLocation(s.Timezone); err != nil {
		at.at("timezone").errorf(`there is no time zone %.80q: write it like "Europe/Oslo"`, s.Timezone)
	}
	if s.Fairshare.Window == 0 && s.Fairshare.Depth > 0 {
		at.at("fairshare", "window").errorf("a window lasts at least a second")
	}
	if s.Backfill == BestFit && s.Policy != EASY && s.Policy != Fair {
		at.at("backfill").warnf("this has no effect under policy %s", s.Policy)
	}
	if s.Policy == FCFS && s.ReservationDepth != 1 {
		at.at("reservationDepth").warnf("this has no effect under policy fcfs")
	}
	if w := s.Weights; s.Policy == Responsive && (w.XFactor != 0 || w.QueueTime != 1 && w != Weights{}) {
		at.at("weights").warnf("queueTime and xfactor have no effect under policy responsive, which has its own ageing")
	}
	if s.KeepReservations && s.ReservationDepth == 0 {
		at.at("keepReservations").warnf("this has no effect while reservationDepth is 0")
	}
	if w := s.Weights; w != (Weights{}) && w.Service*(w.QueueTime+w.XFactor) == 0 && s.MaxWait == 0 && s.Policy != Responsive {
		at.at("weights").warnf("waiting does not raise a job's priority, so one can wait for ever: give queueTime a weight, or set maxWait")
	}
}

// checkHosts returns the declared nodes among some patterns.
func (p policyChecker) checkHosts(at place, patterns []string) map[string]bool {
	if len(patterns) == 0 {
		return nil
	}
	declared := make([]string, len(p.nodes))
	known, chosen := map[string]bool{}, map[string]bool{}
	for i, n := range p.nodes {
		declared[i], known[n.Name] = n.Name, true
	}
	for i, pattern := range patterns {
		for _, name := range at.index(i).expand(pattern) {
			if chosen[name] = true; !known[name] {
				at.index(i).oneOf("node", name, declared)
				break
			}
		}
	}
	return chosen
}

func (p policyChecker) checkReservation(at place, r Reservation) {
	at.at("queues").allOf("queue", r.Queues, names(p.Queues))
	at.at("qos").allOf("QOS", r.QOS, names(p.QOS))
	if r.Days != nil && len(r.Days) == 0 {
		at.at("days").warnf("the list is empty, so the reservation never begins: leave it out for every day")
	}
	if r.EndDay != "" && len(r.Days) != 1 {
		at.at("endDay").errorf("endDay needs days to name the one day on which the reservation begins")
	}
	chosen, matching := p.checkHosts(at.at("hosts"), r.Hosts), 0
	for _, n := range p.nodes {
		lacks := slices.ContainsFunc(r.Properties, func(property string) bool { return !slices.Contains(n.Properties, property) })
		if !n.Timeshared && !lacks && (r.Hosts == nil || chosen[n.Name]) {
			matching++
		}
	}
	if matching < max(1, r.Count) {
		at.warnf("%d compute nodes match this reservation, which needs %d", matching, max(1, r.Count))
	}
}
