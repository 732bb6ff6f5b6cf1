// Package samples keeps the history of utilisation that the dashboard draws as charts.
package samples

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// Span is a stretch of the past, kept in steps that are coarser the longer it is.
type Span struct {
	Name         string
	Length, Step time.Duration
}

// Spans are those that are kept.
func Spans() []Span {
	const day = 24 * time.Hour
	return []Span{
		{"hour", time.Hour, time.Minute},
		{"day", day, 10 * time.Minute},
		{"week", 7 * day, time.Hour},
		{"month", 30 * day, 4 * time.Hour},
	}
}

func (s Span) prefix() string { return records.ChartPrefix + s.Name + "/" }

func (s Span) key(t time.Time) string {
	return records.TimeKey(s.prefix(), t.Truncate(s.Step))
}

// Slot is the samples of one step, added up.
type Slot struct {
	Start time.Time `json:"start"`
	// Sums is by node property, with "" for the whole cluster.
	Sums map[string]Sums `json:"sums"`
}

// Sums is counts added over a number of samples.
type Sums struct {
	Samples     int `json:"n"`
	ActiveProcs int `json:"activeProcs,omitempty"`
	Procs       int `json:"procs,omitempty"`
	ActiveNodes int `json:"activeNodes,omitempty"`
	Nodes       int `json:"nodes,omitempty"`
	Active      int `json:"active,omitempty"`
	Eligible    int `json:"eligible,omitempty"`
	Blocked     int `json:"blocked,omitempty"`
}

// With is the sums after one more sample.
func (s Sums) With(t *query.Tally) Sums {
	s.Samples++
	s.ActiveProcs += t.Procs.Active
	s.Procs += t.Procs.Usable()
	s.ActiveNodes += t.Nodes.Active
	s.Nodes += t.Nodes.Usable()
	s.Active += t.Active
	s.Eligible += t.Eligible
	s.Blocked += t.Blocked
	return s
}

// Add is the operations that add the latest summary to the history and drop what has grown too old.
func Add(r store.Reader, summary *query.Summary, now time.Time) (group store.Group, err error) {
	for _, span := range Spans() {
		slot, err := store.Get[Slot](r, span.key(now))
		if errors.Is(err, store.ErrNotFound) {
			slot = Slot{now.Truncate(span.Step), map[string]Sums{}}
			group = append(group, store.Op{Key: span.prefix(), End: span.key(now.Add(-span.Length))})
		} else if err != nil {
			return nil, err
		}
		slot.Sums[""] = slot.Sums[""].With(summary.All)
		for name, t := range summary.Properties {
			slot.Sums[name] = slot.Sums[name].With(t)
		}
		group = append(group, store.Put(span.key(now), slot))
	}
	return group, nil
}

// Read reads the span that ends now, oldest first. A step without samples is missing.
func Read(r store.Reader, span Span, now time.Time) (slots []Slot, err error) {
	err = store.Between(r, span.key(now.Add(-span.Length)), span.key(now.Add(span.Step)), func(_ string, slot Slot) error {
		slots = append(slots, slot)
		return nil
	})
	return slots, err
}
