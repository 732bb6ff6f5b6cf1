package sched

import (
	"math"
	"slices"
)

// Factor is one term of a job's priority.
type Factor struct {
	Component, Name string
	Value, Weight   float64
	// Points is its part of the component, after its own cap and weight.
	Points float64
}

// Ranking tells the priorities of waiting jobs at one moment.
type Ranking struct{ pass *pass }

// Ranking is cheap: it plans nothing.
func (s Snapshot) Ranking(now Time) Ranking { return Ranking{newPass(now, s, s.Cluster.policy)} }

// Order is the first n jobs that a pass would take if every one could start, as places in jobs.
func (p Ranking) Order(jobs []*Job, n int) []int {
	s := newPass(p.pass.now, p.pass.Snapshot, p.pass.policy)
	// As in a pass, only the oldest of alike jobs competes.
	alike := map[*Request][]int{}
	var requests []*Request
	for place, j := range jobs {
		if alike[j.Request] == nil {
			requests = append(requests, j.Request)
		}
		alike[j.Request] = append(alike[j.Request], place)
	}
	candidates := make([]candidate, len(requests))
	for i, r := range requests {
		slices.SortFunc(alike[r], func(a, b int) int { return jobs[a].compareAge(jobs[b]) })
		candidates[i] = s.inOrder(candidate{job: jobs[alike[r][0]]})
	}
	s.sortByLane(candidates)
	order := make([]int, 0, min(n, len(jobs)))
	for c := s.newContest(candidates); !c.empty() && len(order) < n; {
		j := c.first().job
		places := alike[j.Request]
		order = append(order, places[0])
		s.give(j.Request, j.size().load())
		s.noteStart(j.Request)
		if len(places) == 1 {
			c.replace()
			continue
		}
		alike[j.Request] = places[1:]
		c.replace(s.inOrder(candidate{job: jobs[places[1]]}))
	}
	return order
}

// Priority is the job's priority in force, truncated as Maui shows it.
func (p Ranking) Priority(j *Job) int64 {
	exact := p.pass.priority(new(leafOf(j)))
	return int64(exact + math.Copysign(1e-6, exact)) // 1435.9999999 is 1436
}

// Factors lists the terms of a job's priority that have a weight and a value, and the points of each component.
func (p Ranking) Factors(j *Job) (factors, components []Factor) {
	s := p.pass
	parts := s.policy.formula
	parts[servicePart] = *j.service
	fairshare, service, resources := s.fairshareValues(j.Request), serviceValues(s.waited(j), j.Walltime), j.size().resourceValues(s.Cluster.Equivalents(j.Request))
	for i, values := range [][]float64{j.priorities[:], fairshare[:], service[:], resources[:]} {
		c := &parts[i]
		components = append(components, Factor{Name: c.name, Weight: c.weight, Points: c.sum(values)})
		for k, f := range c.factors {
			if f.weight != 0 && values[k] != 0 {
				factors = append(factors, Factor{c.name, f.name, values[k], f.weight, f.of(values[k])})
			}
		}
	}
	return factors, components
}
