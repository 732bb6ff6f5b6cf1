package head

import (
	"errors"
	"net/http"
	"os"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func (s *server) jobRoutes(mux *http.ServeMux) {
	route(s, mux, "POST /v1/jobs", s.submit)
	route(s, mux, "POST /v1/jobs/{id}/alter", s.alter)
	route(s, mux, "POST /v1/jobs/{id}/swap", s.swap)
	route(s, mux, "POST /v1/jobs/"+api.AllJobs+"/delete", func(r request, d *api.Deletion) (api.None, error) {
		return s.change(r, func(m *state.State) error { return m.DeleteAll(r.caller, *d) })
	})
	jobVerb(s, mux, "delete", (*state.State).Delete)
	jobVerb(s, mux, "hold", (*state.State).Hold)
	jobVerb(s, mux, "release", (*state.State).Release)
	jobVerb(s, mux, "signal", func(m *state.State, c access.Caller, id job.ID, in api.Signal) error { return m.Signal(c, id, in.Name) })
	jobVerb(s, mux, "rerun", func(m *state.State, c access.Caller, id job.ID, _ api.None) error { return m.Rerun(c, id) })
	jobVerb(s, mux, "run", func(m *state.State, c access.Caller, id job.ID, in api.Run) error { return m.Run(c, id, in.Hosts) })
}

// jobVerb serves a change to one job.
func jobVerb[In any](s *server, mux *http.ServeMux, verb string, apply func(*state.State, access.Caller, job.ID, In) error) {
	route(s, mux, "POST /v1/jobs/{id}/"+verb, func(r request, in *In) (api.None, error) {
		id, err := r.jobID()
		if err != nil {
			return api.None{}, err
		}
		return s.change(r, func(m *state.State) error { return apply(m, r.caller, id, *in) })
	})
}

func (s *server) submit(r request, sub *api.Submission) (receipt api.Receipt, err error) {
	owner, err := s.ownerOf(r.caller, sub)
	if err != nil {
		return receipt, err
	}
	parents, err := s.parents(r.view, sub.Depends)
	if err != nil {
		return receipt, err
	}
	var id job.ID
	if err := s.do(func(m *state.State) (err error) {
		id, err = m.Submit(r.caller, owner, sub, parents)
		return err
	}); err != nil {
		return receipt, err
	}
	if sub.Interactive {
		s.expectTerminal(id)
	}
	return api.Receipt{ID: id, Server: r.view.Name()}, nil
}

// ownerOf is whom a job will run as.
func (s *server) ownerOf(c access.Caller, sub *api.Submission) (owner account.User, err error) {
	owner = c.User
	if sub.As != "" && sub.As != c.Name {
		other, refusal := owner, c.Require(access.Manager, "submit for another user")
		if refusal == nil {
			other, refusal = s.users.ByName(sub.As)
		}
		switch {
		case refusal == nil:
			owner = other
		case sub.OrAccount && (c.Role < access.Manager || errors.Is(refusal, account.ErrUnknown)):
			sub.Options = sub.Over(job.Options{Account: sub.As})
		default:
			return owner, api.Errorf(api.BadUser, "%s cannot submit as %.80s: only a manager may, and for a known user", c.Name, sub.As)
		}
	}
	if self := os.Geteuid(); s.Local && self != 0 && int(owner.UID) != self {
		return owner, api.Errorf(api.BadUser, "this local cluster was not started by root, so it runs only the jobs of the user who started it")
	}
	return owner, nil
}

// parents finds the finished jobs that dependencies name.
func (s *server) parents(v *state.View, depends []job.Dependency) (state.Archived, error) {
	var ids []job.ID
	for _, d := range depends[:min(len(depends), job.MaxDependencies)] {
		ids = append(ids, d.On)
	}
	return v.Fetch(s.store, ids...)
}

func (s *server) alter(r request, change *api.Alteration) (api.None, error) {
	id, err := r.jobID()
	if err != nil {
		return api.None{}, err
	}
	parents, err := s.parents(r.view, change.Depends)
	if err != nil {
		return api.None{}, err
	}
	groups := s.ownerGroups(r, id)
	return s.change(r, func(m *state.State) error { return m.Alter(r.caller, id, change, groups, parents) })
}

func (s *server) swap(r request, in *api.Swap) (api.None, error) {
	var ids [2]job.ID
	var groups [2][]string
	for i, text := range []string{r.PathValue("id"), in.With} {
		id, err := r.view.ParseID(text)
		if err != nil {
			return api.None{}, err
		}
		ids[i], groups[i] = id, s.ownerGroups(r, id)
	}
	return s.change(r, func(m *state.State) error { return m.Swap(r.caller, ids, groups) })
}

// ownerGroups is the groups of a job's owner, as far as they can be told here.
func (s *server) ownerGroups(r request, id job.ID) []string {
	j := r.view.Job(id)
	if j == nil || j.Owner == r.caller.Name {
		return r.caller.GroupNames()
	}
	owner, _ := s.users.ByName(j.Owner) // the server need not know every user; the job's group is known to be theirs
	return append(owner.GroupNames(), j.Group)
}
