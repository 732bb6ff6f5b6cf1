package faults

import (
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func user(name string, role access.Role) access.Caller {
	return access.Caller{User: account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: name}}}, Host: "head", Role: role}
}

type submission struct {
	key, owner string
	api.Submission
}

func (w *world) someJob() job.ID {
	id := job.NewID(max(0, w.server.NextNumber-1-w.Int64N(12)))
	if w.find(id) != nil {
		return id
	}
	if w.IntN(2) == 0 {
		return id.Array()
	}
	return id.Element(1 + w.IntN(4))
}

func (w *world) someIndices(id job.ID) idset.Set {
	if id.IsArray() && w.IntN(2) == 0 {
		return idset.Range(1+w.IntN(3), 3)
	}
	return idset.Set{}
}

func (w *world) someDependency() []job.Dependency {
	kinds := []job.DependType{job.After, job.AfterOK, job.AfterNotOK, job.AfterAny}
	return []job.Dependency{{Type: kinds[w.IntN(len(kinds))], On: w.someJob()}}
}

func (w *world) parents(depends []job.Dependency) state.Archived {
	if depends == nil {
		return nil
	}
	return w.fetch(depends[0].On)
}

func (w *world) fetch(ids ...job.ID) state.Archived {
	found, err := w.server.Fetch(w.disk, ids...)
	if err != nil {
		panic(err)
	}
	return found
}

// userActs makes one request. Most refusals are as good an outcome as any.
func (w *world) userActs() {
	s, id, admin := w.server, w.someJob(), user("admin", access.Manager)
	switch w.IntN(22) {
	case 0, 1:
		w.delete(id)
	case 2:
		_ = s.Hold(admin, id, api.HoldChange{Holds: job.UserHold, Indices: w.someIndices(id)})
	case 3:
		_ = s.Release(admin, id, api.HoldChange{Holds: job.UserHold, Indices: w.someIndices(id)})
	case 4:
		_ = s.Rerun(admin, id)
		for _, id := range w.members(id) {
			w.rerun[id] = true
		}
	case 5:
		_ = s.Signal(admin, id, []string{"suspend", "resume"}[w.IntN(2)])
	case 6:
		change := &api.Alteration{Options: job.Options{Name: "altered"}, Indices: w.someIndices(id)}
		if w.IntN(2) == 0 {
			change.Depends = w.someDependency()
		}
		_ = s.Alter(admin, id, change, nil, w.parents(change.Depends))
	case 7:
		_ = s.Swap(admin, [2]job.ID{id, w.someJob()}, [2][]string{{"g"}, {"g"}})
	case 8:
		if !w.restores { // a node that is removed takes what it knows with it
			revise(s, w.cluster([]string{"n[1-2]", "n[1-3]"}[w.IntN(2)]))
		}
	case 9, 10, 11:
		if len(w.unsure) > 0 {
			w.submit(w.unsure[w.IntN(len(w.unsure))])
		}
	case 12:
		w.reserve()
	default:
		w.submit(w.newSubmission())
	}
}

func (w *world) newSubmission() submission {
	w.keys++
	sub := submission{key: fmt.Sprint(w.keys), owner: []string{"alice", "bob"}[w.IntN(2)]}
	sub.Resources = w.someResources()
	sub.Name, sub.WorkDir, sub.NoRerun, sub.Account = "job", "/", new(w.IntN(2) == 0), sub.key
	switch w.IntN(8) {
	case 0, 1:
		sub.Resources.Nodes, sub.FaultTolerant = "2", w.IntN(3) == 0
	case 2:
		sub.Indices, sub.SlotLimit = idset.Range(1, 4), new(2)
	case 3:
		sub.Queue = "route"
	}
	if w.IntN(4) == 0 {
		sub.Depends = w.someDependency()
	}
	w.unsure = append(w.unsure, sub)
	return sub
}

func (w *world) submit(sub submission) {
	c := user(sub.owner, access.User)
	c.Request = sub.key
	id, err := w.server.Submit(c, c.User, &sub.Submission, w.parents(sub.Depends))
	w.replies = append(w.replies, func() {
		w.unsure = slices.DeleteFunc(w.unsure, func(s submission) bool { return s.key == sub.key })
		if err == nil {
			w.answered[sub.key] = id
		}
	})
}

func (w *world) delete(id job.ID) {
	indices, purge := w.someIndices(id), w.IntN(4) == 0
	for _, id := range w.members(id) {
		w.purged[id] = w.purged[id] || purge
	}
	if w.server.Delete(user("admin", access.Manager), id, api.Deletion{Indices: indices, Purge: purge}) != nil || !indices.IsZero() {
		return
	}
	for _, id := range w.members(id) {
		last := 0
		if j := w.find(id); j != nil && j.Attempt != nil {
			last = j.Attempt.Number
		}
		w.replies = append(w.replies, func() { w.barred[id] = last })
	}
}

// members is the ids of an array's elements, or the job's own.
func (w *world) members(id job.ID) []job.ID {
	if id.IsArray() {
		return []job.ID{id.Element(1), id.Element(2), id.Element(3), id.Element(4)}
	}
	return []job.ID{id}
}

// mend undoes what would rightly keep jobs waiting for ever.
func (w *world) mend() {
	s, admin := w.server, user("admin", access.Manager)
	if h := s.Host("n3"); h == nil || h.Draining != nil {
		revise(s, w.cluster("n[1-3]"))
	}
	for _, m := range w.moms {
		_ = s.MarkNode(admin, m.name, api.NodeMarks{Offline: new(false)})
	}
	for _, j := range slices.Collect(s.Jobs()) {
		if j.Holds&job.UserHold != 0 || j.Array != nil && j.Array.Held != nil {
			_ = s.Release(admin, j.ID, api.HoldChange{Holds: job.UserHold})
		}
		// The scheduler must resume its own victims.
		if j.Phase == job.Active && !j.Attempt.Suspended.Equal(j.Preempted) {
			_ = s.Signal(admin, j.ID, "resume")
		}
	}
}
