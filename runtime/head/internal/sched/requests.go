package sched

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// asking is all of a job's record that its request depends on.
type asking struct {
	credentials                    Credentials // with a QOS only if started
	groups                         string      // those of its owner that count, as in membership
	resources                      resource.List
	flaw                           string // of the request as the job made it
	avoided                        string // the nodes that it must stay off, between blanks
	hosts                          job.Hosts
	started, rerunnable, exclusive bool
	currentMom                     bool
	system, priority               int
	offset                         int64
	rate                           fixedRate
}

func (a asking) err() error {
	if a.flaw == "" {
		return nil
	}
	return errors.New(a.flaw)
}

// maxRequests is how many a policy remembers.
const maxRequests = 20_000

// requests spares alike jobs the work, and lets them share the result.
type requests struct {
	mu    sync.Mutex
	known map[asking]*Request
	// A request that differs from all the known ones mostly has the credentials of one of them, and the nodes of another.
	byCredentials map[counted]*Request
	byPlacement   map[string]*Request
}

// counted is all that a request's subjects, shares and rules depend on.
type counted struct {
	Credentials
	groups string
}

// add makes a new request share its larger parts with the known ones.
func (all *requests) add(a asking, r *Request) {
	if all.known == nil || len(all.known) == maxRequests {
		all.known = map[asking]*Request{}
		all.byCredentials = map[counted]*Request{}
		all.byPlacement = map[string]*Request{}
	}
	all.known[a] = r
	key := counted{r.Credentials, r.groups}
	if like := all.byCredentials[key]; like != nil {
		r.subjects, r.shares, r.rules = like.subjects, like.shares, like.rules
	}
	all.byCredentials[key] = r
	if like := all.byPlacement[r.placement]; like != nil {
		for i := range min(len(r.chunks), len(like.chunks)) {
			if slices.Equal(r.chunks[i].nodes, like.chunks[i].nodes) {
				r.chunks[i].nodes = like.chunks[i].nodes
			}
		}
	}
	all.byPlacement[r.placement] = r
}

// askingOf leaves out the groups, which the policy knows.
func askingOf(j *job.Job) asking {
	a := asking{
		credentials: Credentials{j.Owner, j.Group, j.Account, j.Queue}, resources: j.Requested(), flaw: j.Scheduling.Flaw,
		started: j.Phase == job.Active, rerunnable: j.Rerunnable() && !j.Interactive, exclusive: j.Exclusive,
		system: j.SystemPriority, offset: j.PriorityOffset,
	}
	if a.started {
		a.credentials[QOS] = j.QOS
		a.rate = fixedRateOf(j)
	} else {
		a.hosts = j.Hosts
		a.currentMom = j.NeedsCurrentMom()
		a.avoided = strings.Join(j.Avoidance.InForce(), " ")
	}
	if j.Priority != nil {
		a.priority = *j.Priority
	}
	return a
}

// Request reads a job's record. A job that has started keeps the QOS that it started with.
func (p *Policy) Request(j *job.Job) *Request {
	a := askingOf(j)
	a.groups = p.membershipOf(j.Owner).counted
	p.requests.mu.Lock()
	defer p.requests.mu.Unlock()
	r := p.requests.known[a]
	if r == nil {
		r = p.newRequest(a)
		p.requests.add(a, r)
	}
	return r
}
