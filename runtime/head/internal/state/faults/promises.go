package faults

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func revise(s *state.State, config *spec.Spec) {
	s.Revise(api.Source{}, state.Overlay{InForce: config})
}

// checkView holds after every commit.
func (w *world) checkView(v *state.View) {
	w.checkCountsSometimes(v)
	held := map[string]idset.Set{}
	for j := range v.ScanJobs() {
		if j.Array != nil && j.Array.SlotLimit != nil && !w.restores && j.Array.Running > *j.Array.SlotLimit {
			w.fail("%s runs %d elements", j.ID, j.Array.Running)
		}
		if j.Phase != job.Active || !j.Attempt.Alive() || !j.Attempt.Suspended.IsZero() {
			continue
		}
		for _, p := range j.Attempt.Parts {
			// A job of a backup and its successor overlap until the nodes have said that it is over.
			if !w.restores && !held[p.Node].Intersect(p.Slots).IsZero() {
				w.fail("%s shares slots %s of %s", j.ID, p.Slots, p.Node)
			}
			held[p.Node] = held[p.Node].Union(p.Slots)
		}
	}
	for h := range v.Hosts() {
		if free, _, _ := h.Free(); free.Len()+held[h.Name].Len() != h.NP() {
			w.fail("%s has slots %s free while jobs hold %s", h.Name, free, held[h.Name])
		}
	}
}

func (w *world) unfinished() (list string) {
	for j := range w.server.ScanJobs() {
		if j.Phase != job.Complete {
			list += fmt.Sprintf("\n%s %s holds %s depends %v attempt %+v array %+v", j.ID, j.State(w.now), j.Holds, j.Depends, j.Attempt, j.Array)
		}
	}
	for _, m := range w.moms {
		for _, p := range m.parts {
			list += fmt.Sprintf("\n%s has %+v", m.name, p.Progress)
		}
	}
	return list
}

// quiet reports whether every job is complete and every node has been cleaned.
func (w *world) quiet() bool {
	for name := range w.server.Settings.Spec.Queues {
		if w.server.QueueBusy(name) {
			return false
		}
	}
	return w.unfinished() == ""
}

// checkOutcome holds at the end, of what the store has.
func (w *world) checkOutcome() {
	w.restart()
	for key, id := range w.answered {
		if j := w.find(id); j == nil || j.Account != key {
			w.fail("acknowledged job %s is lost", id)
		}
	}
	ends := map[string]int{}
	entries, _ := records.UnwrittenAccounting(w.disk, "head")
	for _, e := range entries {
		if fields := strings.Split(e.Line, ";"); fields[1] == "E" {
			ends[fields[2]]++
		}
	}
	submitted := map[string]job.ID{}
	for _, key := range w.disk.Keys(records.DonePrefix, store.End(records.DonePrefix)) {
		value, _ := w.disk.Get(key)
		j, _ := store.DecodeRaw(key, value, packed.Decode)
		if _, isElement := j.ID.Index(); isElement {
			continue
		}
		if twin, ok := submitted[j.Account]; ok {
			w.fail("one submission made both %s and %s", twin, j.ID)
		}
		submitted[j.Account] = j.ID
		for _, id := range w.members(j.ID) {
			if index, _ := id.Index(); j.Array != nil && !j.Array.Indices.Has(index) {
				continue
			}
			w.checkJob(w.find(id), ends[id.On("sim")])
			if j.Succeeded() && !w.find(id).Succeeded() {
				w.fail("%s succeeded although %s did not", j.ID, id)
			}
		}
	}
}

func (w *world) checkJob(j *job.Job, ends int) {
	runs, attempts := w.runs[j.ID], 0
	if j.Attempt != nil {
		attempts = j.Attempt.Number
	}
	if ends != attempts && (!w.restores || ends > attempts) {
		w.fail("%s has %d end records for %d attempts: %v", j.ID, ends, attempts, j.Events)
	}
	if last, deleted := w.barred[j.ID]; deleted && attempts > last {
		w.fail("%s started after its deletion", j.ID)
	}
	if len(runs) > 1 && !j.Rerunnable() {
		w.fail("%s is not rerunnable, and ran %d times: %v", j.ID, len(runs), j.Events)
	}
	byAttempt := map[int]*process{}
	for _, p := range runs {
		if byAttempt[p.Attempt] != nil || p.Attempt > attempts {
			w.fail("attempt %d of %s started twice, or without a record: %v", p.Attempt, j.ID, j.Events)
		}
		byAttempt[p.Attempt] = p
	}
	if j.Exit != nil && j.Exit.Kind == job.ExitNormal {
		if p := byAttempt[attempts]; p == nil || p.status == nil || *p.status != j.Exit.Code {
			w.fail("%s reports %d, which its script did not exit with", j.ID, j.Exit.Code)
		}
	}
}
