package api

import (
	"context"
	"net/url"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// ReservationKind is what a reservation comes from.
type ReservationKind string

// The kinds.
const (
	ReservedByRun      ReservationKind = "running"
	ReservedByJob      ReservationKind = "waiting"
	ReservedByOperator ReservationKind = "operator"
	ReservedStanding   ReservationKind = "standing"
)

// Reservation is nodes that are spoken for. A zero Start has no date yet, and a zero End is none.
type Reservation struct {
	ID    string          `json:"id"`
	Kind  ReservationKind `json:"kind"`
	User  string          `json:"user,omitempty"` // a job's owner
	Start time.Time       `json:"start,omitzero"`
	End   time.Time       `json:"end,omitzero"`
	Nodes []Allotment     `json:"nodes"`
	spec.Admission
}

// Reservations is showres. A standing reservation is there for its next two periods.
type Reservations struct {
	Now          time.Time     `json:"now"`
	Reservations []Reservation `json:"reservations"`
}

// Reservations lists those of jobs, of operators and of the configuration.
func (c *Client) Reservations(ctx context.Context) (Reservations, error) {
	return Get[Reservations](ctx, c, "/v1/reservations")
}

// NewReservation is setres. Hosts are names, not patterns. A zero Start is now, and a zero End is never.
type NewReservation struct {
	Name  string    `json:"name,omitempty"`
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	spec.Reserved
	spec.Admission
}

// Reserved is a new reservation, with the running jobs and other reservations that overlap it.
type Reserved struct {
	Reservation  Reservation   `json:"reservation"`
	Jobs         []Reservation `json:"jobs,omitempty"`
	Reservations []string      `json:"reservations,omitempty"`
}

// Reserve makes a reservation. Operators only.
func (c *Client) Reserve(ctx context.Context, r *NewReservation) (Reserved, error) {
	return Call[Reserved](ctx, c, "POST", "/v1/reservations", r)
}

// Unreserve is releaseres. Operators only.
func (c *Client) Unreserve(ctx context.Context, id string) error {
	return post(ctx, c, "/v1/reservations/"+url.PathEscape(id)+"/release", None{})
}

// GapQuery describes the jobs for which to look for room. The user and group default to the caller's.
type GapQuery struct {
	JobCredentials
	Resources resource.List `json:"resources,omitzero"`
	// Anyone looks for room in reservations too, whomever they admit.
	Anyone bool `json:"anyone,omitempty"`
}

// Gaps is showbf: the room that a job could have at once, longest last.
type Gaps struct {
	Now time.Time `json:"now"`
	JobCredentials
	Gaps []Gap `json:"gaps"`
}

// Gap is processors that are free for Length, or without limit if that is zero.
type Gap struct {
	Procs  int               `json:"procs"`
	Length resource.Duration `json:"length,omitempty"`
	Nodes  []Allotment       `json:"nodes"`
}

// Gaps changes nothing.
func (c *Client) Gaps(ctx context.Context, q *GapQuery) (Gaps, error) {
	return Call[Gaps](ctx, c, "POST", "/v1/gaps", q)
}
