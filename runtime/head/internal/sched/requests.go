package sched

import (
	"errors"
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
}

// Request reads a job's record. A job that has started keeps the QOS that it started with.
func (p *Policy) Request(j *job.Job) *Request {
	a := asking{
		credentials: Credentials{j.Owner, j.Group, j.Account, j.Queue}, resources: j.Requested(), flaw: j.Scheduling.Flaw,
		started: j.Phase == job.Active, rerunnable: j.Rerunnable() && !j.Interactive, exclusive: j.Exclusive,
		system: j.SystemPriority, offset: j.PriorityOffset,
	}
	a.groups = p.membershipOf(j.Owner).counted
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
	p.requests.mu.Lock()
	defer p.requests.mu.Unlock()
	r := p.requests.known[a]
	if r == nil {
		if p.requests.known == nil || len(p.requests.known) == maxRequests {
			p.requests.known = map[asking]*Request{}
		}
		r = p.newRequest(a)
		p.requests.known[a] = r
	}
	return r
}
