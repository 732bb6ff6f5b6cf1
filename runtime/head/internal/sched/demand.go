package sched

// Demand is the nodes that waiting jobs and reservations are about to use.
type Demand struct {
	// Now are needed within the time to wake. Soon are needed too soon after that to be switched off.
	Now, Soon map[string]bool
	// Due is when it may change although nothing has happened, or Never.
	Due Time
	// Rest is how long a caller should wait before it asks again, to spend about a twentieth of its time on this.
	Rest Time
}

const (
	// demandEffort bounds the passes before the last to some milliseconds.
	demandEffort = 200_000
	// effortPerRest is the effort that earns a second of rest.
	effortPerRest = 1_000_000
	// MaxRest bounds Demand.Rest.
	MaxRest = 60
)

// Demand plays the scheduler forward by the time to wake, as if every sleeping node were woken now. Jobs take
// such a node last, so those that they do take are the fewest that spare them a longer wait.
func (s Snapshot) Demand(now Time) Demand {
	p := s.Cluster.policy
	wake := p.wakeTime()
	d := Demand{Now: map[string]bool{}, Soon: map[string]bool{}, Due: Never}
	for _, res := range s.Reservations {
		d.addReservation(res, p, now)
	}
	if s.Paused != "" || s.Cluster.Waiting() == 0 {
		return d
	}
	s.Cluster = s.Cluster.Clone()
	s.beginPlay(now)
	at, end := now, now+wake
	for effort, serial := 0, 0; ; {
		s.Cluster.Admit(at)
		plan := Schedule(at, s, p)
		effort += plan.cost()
		for _, start := range plan.Starts {
			addShares(d.Now, start.Shares)
		}
		again := false
		if at < end || s.Cluster.parked.jobs.Len() > 0 { // the last starts matter only to jobs that they make eligible
			s.carryOut(plan, at, &serial)
			again = plan.needsAnotherPass()
		}
		switch {
		case again:
		case at < end && effort > demandEffort:
			s.moveTo(end)
			at = end
		case at < end:
			at = s.advance(at, min(plan.Wake, end))
		default:
			d.Rest = min(Time(effort/effortPerRest), MaxRest)
			if len(plan.Starts) == 0 { // then it may have spared itself the reservations
				plan.Reserved = Forecast(at, s, p).Reserved
			}
			for _, b := range plan.Reserved {
				if b.Start <= end+wake {
					addShares(d.Soon, b.Shares)
				}
			}
			if next := s.nextEvent(at, plan.Wake); next < Unknown {
				d.Due = min(d.Due, max(now+1, next-wake))
			}
			return d
		}
	}
}

func addShares(nodes map[string]bool, shares []Share) {
	for _, share := range shares {
		nodes[share.Node] = true
	}
}

// addReservation has the nodes that an operator has booked for somebody on when the booking begins, and for the idle
// time after that. A standing reservation, or one for maintenance, needs nodes only for the jobs that wait for it.
func (d *Demand) addReservation(res *Reservation, p *Policy, now Time) {
	if res.Standing || p.Power == nil || !res.selective() && len(res.Queues) == 0 && res.MaxWalltime == 0 {
		return
	}
	span := res.Spans[0]
	on := Span{span.From - p.wakeTime(), min(span.To, span.From+Time(p.Power.IdleTime))}
	if now >= on.To {
		return
	}
	nodes, due := d.Now, on.To
	if now < on.From {
		nodes, due = d.Soon, on.From
	}
	d.Due = min(d.Due, due)
	if now >= on.From-p.wakeTime() {
		for _, name := range p.Hosts(res) {
			nodes[name] = true
		}
	}
}
