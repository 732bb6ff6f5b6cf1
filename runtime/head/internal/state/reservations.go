package state

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	maxBookings = 1000
	// maxAdmitted bounds the names on one reservation's lists.
	maxAdmitted = 1000
	// layoutLife is how long a layout of the standing reservations is used.
	layoutLife = 24 * 3600
)

func spanOf(b *records.Booking) sched.Span {
	if b.End.IsZero() {
		return sched.Span{From: sched.At(b.Start), To: sched.Never}
	}
	return sched.Span{From: sched.At(b.Start), To: sched.At(b.End)}
}

func reservationOf(b *records.Booking, p *sched.Policy) *sched.Reservation {
	return p.Reserve(b.ID, spanOf(b), b.Hosts, b.Procs, b.Admission)
}

// layOutReservations forgets the reservations that are over, and gives the scheduler the rest.
func (s *State) layOutReservations() {
	p := &s.policy
	now := sched.At(s.now)
	if p.laidOut != 0 && now < s.reservationsDue() {
		return
	}
	p.Reservations = p.Standing(now)
	p.laidOut = now
	for _, b := range p.booked {
		if spanOf(b).To <= now {
			s.unbook(b)
		} else {
			p.Reservations = append(p.Reservations, reservationOf(b, p.Policy))
		}
	}
}

func (s *State) reservationsDue() sched.Time {
	due := sched.Never
	if len(s.policy.Spec.Reservations) > 0 {
		due = s.policy.laidOut + layoutLife
	}
	for _, b := range s.policy.booked {
		due = min(due, spanOf(b).To)
	}
	return due
}

func (s *State) unbook(b *records.Booking) {
	s.policy.booked = slices.DeleteFunc(slices.Clone(s.policy.booked), func(o *records.Booking) bool { return o == b })
	s.write(store.Delete(records.ReservationPrefix + b.ID))
	s.updateMemos(b.Hosts...)
}

func (s *State) booking(id string) *records.Booking {
	if i := slices.IndexFunc(s.policy.booked, func(b *records.Booking) bool { return b.ID == id }); i >= 0 {
		return s.policy.booked[i]
	}
	return nil
}

// NewReservation is a reservation that has just been made.
type NewReservation struct {
	Reservation *sched.Reservation
	Span        sched.Span
	// Policy is the one under which it was made.
	Policy *sched.Policy
	// Intruders are the jobs that already run on its nodes, and Overlaps the other reservations that have some of them.
	Intruders []*job.Job
	Overlaps  []string
}

// Reserve sets nodes aside. Jobs that already run there carry on, and the answer names them.
func (s *State) Reserve(c access.Caller, ask *api.NewReservation) (NewReservation, error) {
	p := &s.policy
	if err := c.Require(access.Operator, "make a reservation"); err != nil {
		return NewReservation{}, err
	}
	if i := slices.IndexFunc(p.booked, func(b *records.Booking) bool { return c.Request != "" && b.Request == c.RequestKey() }); i >= 0 {
		return s.reserved(p.booked[i]), nil
	}
	if err := s.checkIndexed(); err != nil {
		return NewReservation{}, err
	}
	b := &records.Booking{Start: ask.Start, End: ask.End, Procs: ask.Procs, Admission: ask.Admission, Request: c.RequestKey()}
	if b.Start.Before(s.now) {
		b.Start = s.now.Truncate(time.Second)
	}
	if err := s.checkBooking(b, ask); err != nil {
		return NewReservation{}, err
	}
	s.layOutReservations()
	var err error
	b.Hosts, err = s.hostsToReserve(b, ask)
	if err != nil {
		return NewReservation{}, err
	}
	stem := cmp.Or(ask.Name, cmp.Or(ask.Users...), "SYSTEM")
	for k := 0; b.ID == "" || s.booking(b.ID) != nil; k++ {
		b.ID = stem + "." + strconv.Itoa(k)
	}
	defer s.audited(c, audit.OfBooking(api.AuditReserve, b))()
	s.write(store.Put(records.ReservationPrefix+b.ID, b))
	p.booked = append(slices.Clip(p.booked), b)
	p.laidOut = 0
	s.reschedule = true
	s.updateMemos(b.Hosts...)
	return s.reserved(b), nil
}

func (s *State) checkBooking(b *records.Booking, ask *api.NewReservation) error {
	config := s.Settings.Spec
	names := slices.Concat(b.Users, b.Groups, b.Accounts, b.Queues, b.QOS)
	_, standing := config.Reservations[ask.Name]
	switch {
	case !b.End.IsZero() && !b.End.After(b.Start):
		return refusal.Errorf(refusal.BadValue, "invalid timeframe: it would end on %s, and begin on %s", b.End.Format(time.ANSIC), b.Start.Format(time.ANSIC))
	case max(b.Start.Sub(s.now), b.End.Sub(s.now)) > resource.MaxDuration.Std():
		return refusal.Errorf(refusal.BadValue, "invalid timeframe: it is more than 100 years away")
	case ask.Name != "" && (hostlist.CheckName(ask.Name) != nil || len(ask.Name) > 64):
		return refusal.Errorf(refusal.BadValue, `a reservation's name has up to 64 letters, digits, "-", "." and "_"`)
	case standing:
		return refusal.Errorf(refusal.BadValue, "%s is the name of a standing reservation", ask.Name)
	case ask.Procs < 0 || ask.Count < 0:
		return refusal.Errorf(refusal.BadValue, "a number of nodes or processors is negative")
	case len(s.policy.booked) >= maxBookings:
		return refusal.Errorf(refusal.BadValue, "there are %d reservations already, which is the most", maxBookings)
	case len(names) > maxAdmitted || slices.ContainsFunc(names, func(n string) bool { return n == "" || len(n) > hostlist.MaxName || oneLine(n) != n }):
		return refusal.Errorf(refusal.BadValue, "a reservation admits up to %d names, none of them empty or with a control character", maxAdmitted)
	}
	for _, name := range b.Queues {
		if _, exists := config.Queues[name]; !exists {
			return refusal.Errorf(refusal.UnknownQueue, "there is no queue %s", name)
		}
	}
	for _, name := range b.QOS {
		if _, exists := config.QOS[name]; !exists {
			return refusal.Errorf(refusal.BadValue, "there is no QOS %s", name)
		}
	}
	return nil
}

func (s *State) hostsToReserve(b *records.Booking, ask *api.NewReservation) ([]string, error) {
	p := &s.policy
	hosts := p.Matching(ask.Properties)
	if ask.Hosts != nil {
		named := map[string]bool{}
		for _, name := range ask.Hosts {
			named[name] = true
			if p.Partition(name) == "" {
				return nil, refusal.Errorf(refusal.UnknownNode, "%.80s is not a compute node", name)
			}
		}
		hosts = slices.DeleteFunc(hosts, func(name string) bool { return !named[name] })
	}
	if len(hosts) < max(1, ask.Count) {
		return nil, refusal.Errorf(refusal.BadValue, "too few nodes match: the reservation needs %d, and finds %d", max(1, ask.Count), len(hosts))
	}
	if ask.Count > 0 {
		hosts = p.Quietest(sched.At(s.now), spanOf(b), hosts, ask.Count)
	}
	return hosts, nil
}

func (s *State) reserved(b *records.Booking) NewReservation {
	p := &s.policy
	made := NewReservation{Reservation: reservationOf(b, p.Policy), Span: spanOf(b), Policy: p.Policy}
	for _, run := range p.Cluster.Intruders(made.Reservation, sched.At(s.now)) {
		made.Intruders = append(made.Intruders, s.record(run.ID))
	}
	for _, other := range p.Reservations {
		if other.Name != b.ID && other.Overlaps(made.Reservation) {
			made.Overlaps = append(made.Overlaps, other.Name)
		}
	}
	return made
}

// Unreserve releases a reservation that setres made.
func (s *State) Unreserve(c access.Caller, id string) error {
	if err := c.Require(access.Operator, "release a reservation"); err != nil {
		return err
	}
	b := s.booking(id)
	if _, standing := s.Settings.Spec.Reservations[id]; b == nil && standing {
		return refusal.Errorf(refusal.BadValue, "%s is a standing reservation: remove it from the configuration", id)
	} else if b == nil {
		return refusal.Errorf(refusal.BadValue, "cannot locate reservation '%.80s'; showres lists their ids", id)
	}
	defer s.audited(c, audit.OfBooking(api.AuditUnreserve, b))()
	s.unbook(b)
	s.policy.laidOut = 0
	s.reschedule = true
	return nil
}
