// Package jobs finds the jobs that a command line of squeue, scancel or scontrol means, and gives their values in Slurm's words.
package jobs

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/people"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxSingly is the most jobs to ask for one by one, rather than for all at once.
const maxSingly = 100

// Lister makes rows, and has what they share.
type Lister struct {
	Client *api.Client
	Filter
	// Detail is needed for Row.Job, and Commands for Row.Command too.
	Detail, Commands bool
	// Unfold gives each waiting element a row.
	Unfold bool
	// Megabytes keeps sizes in that unit.
	Megabytes bool

	People people.Directory
	// Server and Clock are those of the last answer.
	Server string
	Clock  show.Clock
}

// NewLister takes the server and the format of times from the environment.
func NewLister() (*Lister, error) {
	client, err := api.FromEnvironment()
	l := &Lister{Client: client, Clock: show.Clock{Format: os.Getenv(show.TimeFormatVariable), Now: time.Now()}}
	return l, errors.Join(err, l.Clock.Check())
}

// List gives the rows that pass the filter, in the order of their ids: of the picks, or of all jobs if there are none.
// unknown has the picks whose job the server does not have, or does not show to this user.
func (l *Lister) List(ctx context.Context, picks []Pick) (rows []*Row, unknown []Pick, err error) {
	picked := byNumber(picks)
	q := api.JobQuery{Owners: l.Users, Detail: l.Detail || l.Commands || l.needsDetail(), Payload: l.Commands}
	if l.States != nil && !slices.ContainsFunc(l.States, show.State.Over) {
		q.States = "QHWRSE"
	}
	found := map[int64]bool{}
	var array *api.JobBrief
	visit := func(listed api.Listed[api.JobBrief]) {
		l.Server, l.Clock.Now = listed.Server, listed.Now
		b := listed.Job
		pick, isPicked := picked[b.ID.Number()]
		if len(picks) > 0 && !isPicked {
			return
		}
		if isPicked {
			found[pick.Number] = true
		}
		if b.Array != nil {
			array = b
			rows = l.addArray(rows, b, pick.Indices)
		} else if !isPicked || pick.Covers(b.ID) {
			rows = l.addJob(rows, b, array)
		}
	}
	all := len(picks) == 0 || len(picked) > maxSingly && !slices.ContainsFunc(picks, func(p Pick) bool { return p.Server != "" })
	if all {
		err = l.Client.EachBrief(ctx, q, visit)
	}
	for _, number := range slices.Sorted(maps.Keys(picked)) {
		if err != nil || found[number] {
			continue
		}
		pick := picked[number]
		q.ID = pick.OnServer(pick.ID())
		err = l.Client.EachBrief(ctx, q, visit)
		if Refused(err, api.UnknownJob, api.Unauthorized) {
			unknown = append(unknown, pick)
			err = nil
		}
	}
	if l.Unfold {
		slices.SortFunc(rows, func(a, b *Row) int { return a.ID.Compare(b.ID) })
	}
	return rows, unknown, err
}

// Refused reports whether the server refused a request with one of the codes.
func Refused(err error, codes ...api.Code) bool {
	refusal, isRefusal := errors.AsType[*api.Error](err)
	return isRefusal && slices.Contains(codes, refusal.Code)
}

// addJob takes the last array that was listed, which may be the job's.
func (l *Lister) addJob(rows []*Row, b, array *api.JobBrief) []*Row {
	r := &Row{Brief: b, ID: b.ID, State: show.StateOf(b.State, b.Exit), Holds: b.Holds, Lister: l}
	if b.Stopping {
		r.State = show.Completing
	}
	if array != nil && array.ID == b.ID.Array() {
		r.SlotLimit = slotLimit(array.Array)
	}
	if !l.passes(r) {
		return rows
	}
	return append(rows, r)
}

// NoSlotLimit stands for none, since a limit that is set cannot be taken away.
const NoSlotLimit = idset.MaxID

func slotLimit(a *job.Array) *int {
	if a.SlotLimit != nil && *a.SlotLimit >= NoSlotLimit {
		return nil
	}
	return a.SlotLimit
}

// addArray adds a row for each kind of element that has no record. only is zero for all.
func (l *Lister) addArray(rows []*Row, b *api.JobBrief, only idset.Set) []*Row {
	add := func(indices idset.Set, state show.State, holds job.Holds) {
		if !only.IsZero() {
			indices = indices.Intersect(only)
		}
		r := Row{Brief: b, ID: b.ID, State: state, Holds: b.Holds | holds, Indices: indices, SlotLimit: slotLimit(b.Array), Lister: l}
		if indices.IsZero() || !l.passes(&r) {
			return
		}
		if !l.Unfold && (only.IsZero() || indices.Len() > 1) {
			rows = append(rows, &r)
			return
		}
		r.Indices = idset.Set{}
		for index := range indices.All() {
			element := r
			element.ID = b.ID.Element(index)
			rows = append(rows, &element)
		}
	}
	var byOperator idset.Set
	var operatorHolds job.Holds
	for _, h := range b.Array.Held {
		if h.Hold != job.UserHold {
			byOperator = byOperator.Union(h.Indices.Intersect(b.Array.Pending))
			operatorHolds |= h.Hold
		}
	}
	unheld := b.Array.Unheld()
	add(unheld, show.Pending, 0)
	add(b.Array.Pending.Minus(unheld).Minus(byOperator), show.Pending, job.UserHold)
	add(byOperator, show.Pending, operatorHolds)
	add(b.Array.Cancelled, show.Cancelled, 0)
	return rows
}

// Filter selects rows. Every field that is set narrows it.
type Filter struct {
	Users, Names, Partitions, Nodes             []string
	Accounts, QOS, Reservations, Tags, Licenses []string
	States                                      []show.State
}

// Unfinished is the states that squeue and scancel look at unless told otherwise.
func Unfinished() []show.State {
	return []show.State{show.Pending, show.Running, show.Suspended, show.Completing}
}

// List is the Set of an option that takes names with commas between them. It refuses an empty
// value, so that an unset shell variable neither widens a request nor matches the jobs without an account.
func List(to *[]string) func(string) error {
	return func(text string) error {
		*to = strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
		if len(*to) == 0 {
			return errors.New("it is empty")
		}
		return nil
	}
}

// ResolveUsers turns numbers among Users into names, and gives the users that this host does not know.
func (l *Lister) ResolveUsers() (unknown []string) {
	for i, key := range l.Users {
		name, _, found := l.People.User(key)
		l.Users[i] = name
		if !found {
			unknown = append(unknown, key)
		}
	}
	return unknown
}

func (f *Filter) needsDetail() bool {
	return len(f.Accounts)+len(f.QOS)+len(f.Reservations)+len(f.Tags)+len(f.Licenses) > 0
}

func among[T comparable](chosen []T, values ...T) bool {
	return chosen == nil || slices.ContainsFunc(values, func(v T) bool { return slices.Contains(chosen, v) })
}

func (f *Filter) passes(r *Row) bool {
	b := r.Brief
	if !among(f.States, r.State) || !among(f.Users, b.Owner) || !among(f.Names, b.Name) || !among(f.Partitions, b.Queue) || !among(f.Nodes, b.Nodes...) {
		return false
	}
	if !f.needsDetail() {
		return true
	}
	j := r.Job()
	var licenses []string
	for item := range strings.SplitSeq(r.Licenses(), ",") {
		name, _, _ := strings.Cut(item, ":")
		licenses = append(licenses, name)
	}
	return among(f.Accounts, j.Account) && among(f.QOS, j.QOS) && among(f.Reservations, r.Reservation()) &&
		among(f.Tags, j.Tag) && among(f.Licenses, licenses...)
}
