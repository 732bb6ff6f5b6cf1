package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// shownPeriods is how many periods of a standing reservation are listed at the least.
const shownPeriods = 2

// Reservations lists what is spoken for, by running jobs, waiting jobs, operators and the configuration.
func Reservations(v *state.View, c access.Caller, now time.Time) api.Reservations {
	return ReservationsUntil(v, c, now, now)
}

// ReservationsUntil is Reservations with every period that begins before a time, up to a month ahead.
func ReservationsUntil(v *state.View, c access.Caller, now, until time.Time) api.Reservations {
	p := v.LastPass.Policy
	list := []api.Reservation{}
	for record := range v.Records(BeforeAllJobs) {
		if record.Kind().Phase != job.Active {
			continue
		}
		if j := record.Unpack(); j.Attempt.Suspended.IsZero() && Sees(v, c, j) {
			list = append(list, describeRun(j))
		}
	}
	v.LastPass.Forecast(func(plan *sched.Plan) {
		for _, b := range plan.Reserved {
			// During a reload the pass may have jobs and nodes that have gone since.
			if j := v.Job(b.Job.ID); j != nil && j.Phase == job.Waiting && Sees(v, c, j) {
				start := max(b.Start, sched.At(now))
				list = append(list, api.Reservation{
					ID: j.ID.String(), Kind: api.ReservedByJob, User: j.Owner,
					Start: p.Date(start), End: p.Date(start + b.Job.Walltime), Nodes: allotments(b.Shares),
				})
			}
		}
	})
	for _, res := range v.LastPass.Reservations() {
		spans := slices.DeleteFunc(slices.Clone(res.Spans), func(s sched.Span) bool { return s.To <= sched.At(now) })
		period := describeReservation(v, p, res, sched.Span{})
		for i, span := range spans {
			if i >= shownPeriods && span.From >= sched.At(until) {
				break
			}
			period.Start = p.Date(cmp.Or(span.From, sched.At(v.Settings.Changed)))
			period.End = p.Date(span.To)
			list = append(list, period)
		}
	}
	return api.Reservations{Now: now.In(p.Zone), Reservations: list}
}

// Reserved answers the operator who has just made a reservation.
func Reserved(v *state.View, made state.NewReservation) api.Reserved {
	res := made.Reservation
	answer := api.Reserved{Reservation: describeReservation(v, made.Policy, res, made.Span), Reservations: made.Overlaps}
	for _, j := range made.Intruders {
		answer.Jobs = append(answer.Jobs, describeRun(j))
	}
	return answer
}

func describeReservation(v *state.View, p *sched.Policy, res *sched.Reservation, span sched.Span) api.Reservation {
	r := api.Reservation{ID: res.Name, Kind: api.ReservedByOperator, Start: p.Date(span.From), End: p.Date(span.To), Admission: res.Admission}
	if res.Standing {
		r.Kind = api.ReservedStanding
	}
	for _, name := range p.Hosts(res) {
		h := v.Host(name)
		if h == nil || h.Node == nil {
			continue
		}
		procs := h.NP()
		r.Nodes = append(r.Nodes, api.Allotment{Node: name, Procs: min(procs, cmp.Or(res.Procs, procs))})
	}
	return r
}

func describeRun(j *job.Job) api.Reservation {
	a := j.Attempt
	r := api.Reservation{ID: j.ID.String(), Kind: api.ReservedByRun, User: j.Owner, Start: a.Started, Nodes: allotments(state.Shares(a))}
	if walltime := j.Resources.Walltime; walltime > 0 {
		r.End = a.Started.Add(a.Paused + walltime.Std())
	}
	return r
}

func allotments(shares []sched.Share) []api.Allotment {
	all := make([]api.Allotment, len(shares))
	for i, share := range shares {
		all[i] = api.Allotment{
			Node: share.Node, Procs: share.Procs, Mem: share.Mem,
			GPUs: int(share.Named.Get(resource.GPUs)), Resources: share.Named.WithoutGPUs(),
		}
	}
	return all
}
