package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/chart"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxBookings bounds the rows of each kind.
const maxBookings = 40

type agenda struct {
	chart.Axis
	Spans    []choice
	Sections []agendaSection
}

type agendaSection struct {
	Title, Class, Empty string
	Rows                []booking
	More                int
}

// booking is a reservation, with a bar for each of its periods that the axis shows.
type booking struct {
	Name, Link, For, Nodes, When string
	Procs                        int
	Bars                         []bar
	// Release is where the viewer may release it, if they may.
	Release string
}

type bar struct{ At, Width format.Percent }

func (s *Site) reservations(v visit) (*agenda, error) {
	span, choices, err := v.spanChoices("day")
	if err != nil {
		return nil, err
	}
	a := &agenda{Axis: chart.Axis{From: v.now, To: v.now.Add(span.Length)}, Spans: choices}
	all := query.ReservationsUntil(v.view, v.viewer.asks(), v.now, a.To).Reservations
	a.add(v, all, agendaSection{Title: "Set aside", Class: "blocked", Empty: "No nodes are set aside. setres and the reservations block of the configuration do that."},
		api.ReservedByOperator, api.ReservedStanding)
	if !v.viewer.TotalsOnly {
		whose := ""
		if !v.viewer.seesAll() {
			whose = " of yours"
		}
		a.add(v, all, agendaSection{Title: "Promised to waiting jobs", Class: "eligible", Empty: "No waiting job" + whose + " holds a reservation."}, api.ReservedByJob)
		a.add(v, all, agendaSection{Title: "Held by running jobs, widest first", Class: "active", Empty: "No job" + whose + " is running."}, api.ReservedByRun)
	}
	return a, nil
}

func (a *agenda) add(v visit, all []api.Reservation, section agendaSection, kinds ...api.ReservationKind) {
	var periods [][]api.Reservation
	for _, r := range all {
		switch n := len(periods); {
		case !slices.Contains(kinds, r.Kind):
		case n > 0 && periods[n-1][0].ID == r.ID:
			periods[n-1] = append(periods[n-1], r)
		default:
			periods = append(periods, []api.Reservation{r})
		}
	}
	slices.SortStableFunc(periods, func(x, y []api.Reservation) int {
		if x[0].Kind == api.ReservedByRun {
			return procsOf(y[0]) - procsOf(x[0])
		}
		return x[0].Start.Compare(y[0].Start)
	})
	section.More = max(0, len(periods)-maxBookings)
	for _, p := range periods[:len(periods)-section.More] {
		row := a.booking(p, v.viewer.TotalsOnly)
		row.Release = releasePath(v.viewer, p[0])
		section.Rows = append(section.Rows, row)
	}
	a.Sections = append(a.Sections, section)
}

func (a *agenda) booking(periods []api.Reservation, private bool) booking {
	r := periods[0]
	b := booking{Name: r.ID, For: r.User, Nodes: where(r.Nodes), When: a.when(r), Procs: procsOf(r)}
	if id, _, err := job.ParseID(r.ID); err == nil && r.User != "" {
		b.Link = jobPath(id)
	} else if private {
		b.Name = string(r.Kind) // setres names a reservation after its user
	} else {
		b.For = admitted(r.Admission)
	}
	for _, p := range periods {
		if !p.Start.IsZero() && p.Start.Before(a.To) {
			from, to := a.At(p.Start), a.At(cmp.Or(p.End, a.To))
			b.Bars = append(b.Bars, bar{from, max(0.4, to-from)})
		}
	}
	return b
}

func (a *agenda) when(r api.Reservation) string {
	switch begun := !r.Start.After(a.From); {
	case r.Start.IsZero():
		return "no date yet"
	case begun && r.End.IsZero():
		return "without end"
	case begun:
		return "until " + format.Minute(r.End)
	case r.End.IsZero():
		return "from " + format.Minute(r.Start)
	}
	return format.Minute(r.Start) + " for " + format.Span(r.End.Sub(r.Start))
}

func procsOf(r api.Reservation) (n int) {
	for _, share := range r.Nodes {
		n += share.Procs
	}
	return n
}

func admitted(a spec.Admission) string {
	var parts []string
	for i, names := range [][]string{a.Users, a.Groups, a.Accounts, a.Queues, a.QOS} {
		if len(names) > 0 {
			parts = append(parts, []string{"user ", "group ", "account ", "queue ", "QOS "}[i]+strings.Join(names, ", "))
		}
	}
	if a.MaxWalltime > 0 {
		parts = append(parts, "jobs up to "+format.Span(a.MaxWalltime.Std()))
	}
	return cmp.Or(strings.Join(parts, "; "), "no job")
}
