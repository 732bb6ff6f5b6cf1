package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A backup knows nothing of what happened after it: jobs that it shows waiting may
// have run since. The nodes do know. So a restored server starts nothing until each
// node has recalled its jobs, or an operator has set it offline.

// recallMargin allows for a clock that was stepped back.
const recallMargin = time.Hour

// NumberAbove keeps job numbers well above one that the cluster has used under a state that is lost.
func (s *State) NumberAbove(c access.Caller, used int64) error {
	if err := c.Require(access.Root, "raise the job numbers"); err != nil {
		return err
	}
	if used < 0 || used > maxJobNumber {
		return refusal.Errorf(refusal.BadValue, "a job number is from 0 to %d", int64(maxJobNumber))
	}
	s.numberAbove(used)
	return nil
}

func (s *State) numberAbove(used int64) {
	if next := records.PastGap(used); next > s.NextNumber {
		s.NextNumber = next
		s.write(store.Put(records.NextKey, next))
	}
}

func (s *State) loadRestoration(r store.Reader) (err error) {
	s.Restoration, err = store.Get[records.Restoration](r, records.RestoredKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// RecallSince is the time from which the host must recall its jobs, or zero if it has done so.
func (v *View) RecallSince(host string) time.Time {
	if h := v.Host(host); h == nil || h.Recalled == v.Restoration.ID {
		return time.Time{}
	}
	return v.Restoration.Backup.Add(-recallMargin)
}

// Awaited lists the nodes without whose word no job starts.
func (v *View) Awaited() []string { return slices.Sorted(maps.Keys(v.awaited)) }

// whyAwaiting explains the wait for them, or is "".
func (v *View) whyAwaiting() string {
	if len(v.awaited) == 0 {
		return ""
	}
	return fmt.Sprintf("the server was restored from a backup, and waits to hear from %.200s", strings.Join(v.Awaited(), ", "))
}

func (s *State) indexAwaited(h *Host) {
	if awaited := h.Awaited && h.Node != nil && (!h.Offline || h.Carried); awaited != s.awaited[h.Name] {
		s.awaited = maps.Clone(s.awaited) // readers share it
		if awaited {
			s.awaited[h.Name] = true
		} else {
			delete(s.awaited, h.Name)
		}
		s.reschedule = true
	}
}

// Recall takes a node's record of a job, where it is later than the server's.
func (s *State) Recall(host string, r link.Recalled, finished Archived) {
	j := r.Job
	if s.RecallSince(host).IsZero() || j.Array != nil || rankOn(j, host) < 0 {
		return
	}
	if j.ID.Number() >= s.NextNumber {
		s.numberAbove(j.ID.Number())
	}
	known := s.lookUp(j.ID, finished)
	switch {
	case known == nil && !s.adoptable(j, r.Payload != nil):
		return
	case known != nil && !supersedes(j, known):
		return
	case known == nil && r.Payload != nil:
		s.out.Groups = append(s.out.Groups, records.PutPayload(j.ID, *r.Payload)...)
	}
	s.atomically(func() {
		if known == nil || known.Phase == job.Complete {
			s.prepareAdoption(j, known, finished)
		}
		s.adoptJob(edit(j), known, host)
	})
	if j.Phase == job.Active {
		s.abandonSilentParts(j.ID, host)
	}
}

// adoptable reports whether a job that the server does not list is to be taken up.
// One that is to run again cannot be without its script.
func (s *State) adoptable(j *job.Job, hasPayload bool) bool {
	return j.Modified.After(s.Restoration.Backup) && (j.Phase == job.Complete || j.Phase == job.Active && hasPayload)
}

func supersedes(j, known *job.Job) bool {
	switch {
	case known.Attempt == nil:
		return known.Phase != job.Complete
	case known.Attempt.Number < j.Attempt.Number: // even if a stale copy has been taken for the job's end
		return true
	}
	return known.Attempt.Number == j.Attempt.Number && known.Phase == job.Active &&
		(j.Phase != job.Active || !known.Attempt.Launched)
}

func (s *State) adoptJob(j, known *job.Job, host string) {
	sameRun := known != nil && known.Attempt != nil && known.Attempt.Number == j.Attempt.Number
	if known != nil {
		j.Events = known.Events
	}
	if known != nil && known.Phase == job.Active {
		// Its nodes are freed first, since a later attempt may have others.
		earlier := edit(known)
		earlier.Phase = job.Waiting
		s.save(earlier)
		if !sameRun || j.Phase != job.Active { // nodes that have already reported may still run it
			for _, p := range known.Attempt.Parts {
				s.orderForget(p.Node, keyOf(known), nil)
			}
		}
	}
	if !sameRun {
		s.write(s.account(s.book().Started(j)))
	}
	if j.Phase == job.Active {
		j.Attempt.Launched = true
	} else {
		s.write(s.account(s.book().Ended(j)))
		if j.Attempt.Result != nil {
			s.attemptEnded(j)
		}
	}
	if j.Phase == job.Complete {
		j.Ended = s.now // so that qstat shows it
	}
	s.note(j, job.Event{Kind: job.EventRecalled, Node: host})
	s.save(j)
	s.drainStrays()
}

// prepareAdoption prepares for a job that the server does not have among its unfinished ones: known is
// nil or complete. An element that was submitted after the backup needs an array to belong to.
func (s *State) prepareAdoption(j, known *job.Job, finished Archived) {
	s.unarchive(known)
	index, isElement := j.ID.Index()
	if !isElement {
		return
	}
	array := s.lookUp(j.ID.Array(), finished)
	s.unarchive(array)
	if array == nil {
		array = edit(j)
		array.ID = j.ID.Array()
		array.Name = j.BaseName()
		array.Attempt = nil
		array.Array = &job.Array{}
		array.Remarks = []job.Event{{Kind: job.EventArrayRecalled}}
	}
	array = edit(array)
	array.Phase, array.Exit = job.Waiting, nil
	array.Array.Indices = array.Array.Indices.Union(idset.Of(index))
	array.Array.Pending = array.Array.Pending.Union(idset.Of(index))
	addElement(array.Array, known, -1)
	s.save(array)
}

func (s *State) unarchive(j *job.Job) {
	if j != nil && j.Phase == job.Complete {
		s.unpublish(j.ID)
		s.write(store.Delete(records.DoneKey(j.ID)), store.Delete(records.EndedKey(j)))
	}
}

// abandonSilentParts gives up the parts of an adopted attempt on nodes that have already reported without it.
func (s *State) abandonSilentParts(id job.ID, reporter string) {
	for rank, p := range s.record(id).Attempt.Parts {
		if j := s.record(id); j.Phase == job.Active && p.Node != reporter && s.RecallSince(p.Node).IsZero() {
			s.abandon(edit(j), rank, job.Event{Kind: job.EventUnknownToNode, Node: p.Node})
		}
	}
}
