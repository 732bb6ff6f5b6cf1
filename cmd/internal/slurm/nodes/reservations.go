package nodes

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// NoReservations is all that sinfo and scontrol print if there are none.
const NoReservations = "No reservations in the system"

// Reservation is an operator's or a standing one, in Slurm's words.
type Reservation struct {
	api.Reservation
	State, Duration, NodeList string
	Procs                     int
}

// Reservations leaves out those of jobs.
func Reservations(ctx context.Context, client *api.Client) (list []Reservation, err error) {
	all, err := client.Reservations(ctx)
	for _, r := range all.Reservations {
		if slices.Contains([]api.ReservationKind{api.ReservedByOperator, api.ReservedStanding}, r.Kind) {
			list = append(list, describe(r, all.Now))
		}
	}
	return list, err
}

func describe(r api.Reservation, now time.Time) Reservation {
	d := Reservation{Reservation: r, State: "ACTIVE"}
	if r.Start.After(now) {
		d.State = "INACTIVE"
	}
	d.Duration = show.Limit(max(0, resource.Seconds(r.End.Sub(r.Start))), slurm.FormatDuration)
	var names []string
	for _, n := range r.Nodes {
		names = append(names, n.Node)
		d.Procs += n.Procs
	}
	d.NodeList = strings.Join(hostlist.Fold(names), ",")
	return d
}
