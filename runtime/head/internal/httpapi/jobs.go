package httpapi

import (
	"errors"
	"os"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/interactive"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Jobs is the routes that submit and change jobs.
type Jobs struct {
	Loop        *loop.Loop
	Store       store.Reader
	Users       *account.Directory
	Interactive *interactive.Watch
	// OnlyOwnUser refuses the jobs of all but the user who started the server, whose moms can become no other.
	OnlyOwnUser bool
}

func (h *Jobs) addTo(mux *router) {
	h.addMembers(mux)
	route(mux, changes("POST /v1/jobs", "Submit a job"), h.submit)
	route(mux, reads("POST /v1/job-trials", "Say when and where a job would start, and queue nothing"), h.try)
	route(mux, changes("POST /v1/jobs/{id}/alter", "Change or move a job"), h.alter)
	route(mux, changes("POST /v1/jobs/{id}/swap", "Let two jobs change places"), h.swap)
	route(mux, changes("POST /v1/jobs/"+api.AllJobs+"/delete", "Delete every job that you may"), func(r request, d *api.Deletion) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.DeleteAll(r.caller, *d) })
	})
	jobVerb(mux, h.Loop, "delete", "Delete a job", (*state.State).Delete)
	jobVerb(mux, h.Loop, "hold", "Hold a job", (*state.State).Hold)
	jobVerb(mux, h.Loop, "release", "Release a job", (*state.State).Release)
	jobVerb(mux, h.Loop, "signal", "Signal a job", func(m *state.State, c access.Caller, id job.ID, in api.Signal) error { return m.Signal(c, id, in.Name) })
	jobVerb(mux, h.Loop, "message", "Add a line to a job's output", (*state.State).Message)
	jobVerb(mux, h.Loop, "signal-some", "Signal some of a job's processes", (*state.State).SignalSome)
	jobVerb(mux, h.Loop, "rerun", "Stop a job and run it again. For operators", func(m *state.State, c access.Caller, id job.ID, _ api.None) error { return m.Rerun(c, id) })
	jobVerb(mux, h.Loop, "requeue", "Put a job back at the end of the line", (*state.State).Requeue)
	jobVerb(mux, h.Loop, "run", "Start a job now. For operators", func(m *state.State, c access.Caller, id job.ID, in api.Run) error { return m.Run(c, id, in.Hosts) })
}

// jobVerb serves a change to one job.
func jobVerb[In any](mux *router, l *loop.Loop, verb, summary string, apply func(*state.State, access.Caller, job.ID, In) error) {
	route(mux, changes("POST /v1/jobs/{id}/"+verb, summary), func(r request, in *In) (api.None, error) {
		id, err := r.jobID()
		if err != nil {
			return api.None{}, err
		}
		return api.None{}, l.Change(r.caller, func(m *state.State) error { return apply(m, r.caller, id, *in) })
	})
}

// prepare settles a submission's names, and gives its owner.
func (h *Jobs) prepare(r request, sub *api.Submission) (account.User, error) {
	sub.Scheduling = pbs.ParseExtension(sub.Extension)
	config := r.view.Settings.Spec
	if sub.Resources.QOS == slurm.UsualQOS && (sub.Dialect == job.Slurm || sub.Dialect == job.PBSInSlurm) {
		if _, declared := config.QOS[slurm.UsualQOS]; !declared {
			sub.Resources.QOS = ""
		}
	}
	if !sub.OrAccount {
		sub.As = r.caller.UserIn(sub.As, config)
	}
	owner, err := h.ownerOf(r.caller, sub)
	if err != nil {
		return owner, err
	}
	if r.caller.Remote() {
		if err := completeRemote(sub, owner, config); err != nil {
			return owner, err
		}
	}
	sub.Group = config.GroupAmong(sub.Group, owner.GroupNames())
	return owner, checkHostLists(r.view, sub.Hosts)
}

func (h *Jobs) try(r request, sub *api.Submission) (api.Receipt, error) {
	owner, err := h.prepare(r, sub)
	if err != nil {
		return api.Receipt{}, err
	}
	var j *job.Job
	err = h.Loop.Do(func(m *state.State) (err error) {
		j, err = m.Try(r.caller, owner, sub)
		return err
	})
	if err != nil {
		return api.Receipt{}, err
	}
	return api.Receipt{ID: j.ID, Server: r.view.Name(), Trial: query.Trial(h.Loop.View(), j, time.Now())}, nil
}

func (h *Jobs) submit(r request, sub *api.Submission) (receipt api.Receipt, err error) {
	owner, err := h.prepare(r, sub)
	if err != nil {
		return receipt, err
	}
	parents, err := h.parents(r.view, sub.Depends)
	if err != nil {
		return receipt, err
	}
	var id job.ID
	repeated := false
	err = h.Loop.Do(func(m *state.State) (err error) {
		next := m.NextNumber
		id, err = m.Submit(r.caller, owner, sub, parents)
		repeated = err == nil && m.NextNumber == next
		return err
	})
	if err != nil && repeated {
		// An earlier try made the job. A final refusal would have the user submit it twice.
		return receipt, api.Errorf(api.Busy, "%v; the job may exist all the same as %s", err, id.On(r.view.Name()))
	}
	if err != nil {
		return receipt, err
	}
	if sub.Interactive {
		h.Interactive.Expect(id)
	}
	return api.Receipt{ID: id, Server: r.view.Name()}, nil
}

// ownerOf is whom a job will run as.
func (h *Jobs) ownerOf(c access.Caller, sub *api.Submission) (owner account.User, err error) {
	owner = c.User
	if sub.As != "" && sub.As != c.Name {
		other, refused := owner, c.Require(access.Manager, "submit for another user")
		if refused == nil {
			other, refused = h.Users.ByName(sub.As)
		}
		switch {
		case refused == nil:
			owner = other
		case sub.OrAccount && (c.Role < access.Manager || errors.Is(refused, account.ErrUnknown)):
			sub.Options = sub.Over(job.Options{Account: sub.As})
		default:
			return owner, api.Errorf(api.BadUser, "%s cannot submit as %.80s: only a manager may, and for a known user", c.Name, sub.As)
		}
	}
	if h.OnlyOwnUser && int(owner.UID) != os.Geteuid() {
		return owner, api.Errorf(api.BadUser, "this local cluster was not started by root, so it runs only the jobs of the user who started it")
	}
	return owner, nil
}

// parents finds the finished jobs that dependencies name.
func (h *Jobs) parents(v *state.View, depends []job.Dependency) (state.Archived, error) {
	var ids []job.ID
	for _, d := range depends[:min(len(depends), job.MaxDependencies)] {
		ids = append(ids, d.On)
		if d.Loose && d.On == job.NewID(d.On.Number()) {
			ids = append(ids, d.On.Array())
		}
	}
	return v.Fetch(h.Store, ids...)
}

func (h *Jobs) alter(r request, change *api.Alteration) (api.None, error) {
	id, err := r.jobID()
	if err != nil {
		return api.None{}, err
	}
	if err := checkHostLists(r.view, change.Hosts); err != nil {
		return api.None{}, err
	}
	parents, err := h.parents(r.view, change.Depends)
	if err != nil {
		return api.None{}, err
	}
	change.Scheduling = pbs.ParseExtension(change.Extension)
	groups := h.ownerGroups(r, id)
	change.Group = r.view.Settings.Spec.GroupAmong(change.Group, groups)
	return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.Alter(r.caller, id, change, groups, parents) })
}

func (h *Jobs) swap(r request, in *api.Swap) (api.None, error) {
	var ids [2]job.ID
	var groups [2][]string
	for i, text := range []string{r.PathValue("id"), in.With} {
		id, err := r.view.ParseID(text)
		if err != nil {
			return api.None{}, err
		}
		ids[i], groups[i] = id, h.ownerGroups(r, id)
	}
	return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.Swap(r.caller, ids, groups) })
}

// ownerGroups is the groups of a job's owner, as far as they can be told here.
func (h *Jobs) ownerGroups(r request, id job.ID) []string {
	j := r.view.Job(id)
	if j == nil || j.Owner == r.caller.Name {
		return r.caller.GroupNames()
	}
	owner, _ := h.Users.ByName(j.Owner) // the server need not know every user; the job's group is known to be theirs
	return append(owner.GroupNames(), j.Group)
}
