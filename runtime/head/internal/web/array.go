package web

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxLinks bounds each list of links on a job's page.
const maxLinks = 200

// links is a named list of them, of which More are left out.
type links struct {
	Name  string
	Links []choice
	More  int
}

func (l *links) add(label, path string) {
	if len(l.Links) == maxLinks {
		l.More++
		return
	}
	l.Links = append(l.Links, choice{Label: label, Link: path})
}

// progress is how far an array has come.
type progress struct {
	Finished, All int
	Parts         []portion
	Unsuccessful  []links
}

// portion is the elements in one state, as a part of one bar.
type portion struct {
	Class, Name string
	Count       int
	At, Width   format.Percent
}

func (s *Site) progressOf(v visit, j *job.Job) (*progress, error) {
	byOutcome, err := s.asker(v).Unsuccessful(j)
	if err != nil {
		return nil, err
	}
	a := j.Array
	p := &progress{Finished: a.Succeeded + a.Failed + a.Cancelled.Len(), All: a.Indices.Len()}
	// The array counts an element as failed if it was deleted once it had a record.
	deleted := min(byOutcome[api.Deleted].Len(), a.Failed+a.Cancelled.Len())
	before := 0
	for _, part := range []portion{
		{Class: "succeeded", Name: "succeeded", Count: a.Succeeded},
		{Class: "failed", Name: "failed", Count: a.Failed + a.Cancelled.Len() - deleted},
		{Class: "blocked", Name: "deleted", Count: deleted},
		{Class: "active", Name: "running", Count: a.Running},
		{Class: "eligible", Name: "waiting", Count: p.All - p.Finished - a.Running},
	} {
		if part.Count > 0 {
			part.At = format.PercentOf(before, p.All)
			part.Width = format.PercentOf(part.Count, p.All)
			p.Parts = append(p.Parts, part)
			before += part.Count
		}
	}
	for _, outcome := range api.JobOutcomes() {
		if indices := byOutcome[outcome]; !indices.IsZero() {
			p.Unsuccessful = append(p.Unsuccessful, elementLinks(outcomeWords[outcome], j.ID, indices))
		}
	}
	return p, nil
}

func elementLinks(name string, array job.ID, indices idset.Set) links {
	l := links{Name: name, More: max(0, indices.Len()-maxLinks)}
	for index := range indices.Lowest(maxLinks).All() {
		l.add(fmt.Sprint(index), jobPath(array.Element(index)))
	}
	return l
}
