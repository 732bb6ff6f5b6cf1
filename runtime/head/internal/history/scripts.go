package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// sparedAtOnce keeps a commit short.
const sparedAtOnce = 500

// amount is of kept payloads.
type amount struct{ scripts, bytes int }

func (a amount) with(s script) amount { return amount{a.scripts + 1, a.bytes + s.Size} }

func (a amount) exceeds(limit amount) bool { return a.scripts > limit.scripts || a.bytes > limit.bytes }

// room bounds the payloads that are kept after their jobs have left qstat.
type room struct{ ofUser, inAll amount }

// Arrays have a room of their own, so that a flood of single jobs cannot push them out.
var (
	roomOfArrays = room{ofUser: amount{5000, 16 << 20}, inAll: amount{20_000, 128 << 20}}
	roomOfJobs   = room{ofUser: amount{200, 4 << 20}, inAll: amount{10_000, 64 << 20}}
)

// script stands for a kept payload. Its Size is 0 until it has been measured.
type script struct {
	ID    job.ID    `json:"id"`
	Owner string    `json:"owner"`
	Ended time.Time `json:"ended,omitzero"`
	Size  int       `json:"size,omitempty"`
}

// LeaveQstat removes the payload of a job or an array, or notes that it is kept. What did not succeed keeps it for
// server.keepHistory, so that it can be submitted again: an array always, and a single job if it ran.
func LeaveQstat(j *job.Job) store.Op {
	ran := j.Attempt != nil && !j.Interactive
	if j.Succeeded() || j.Array == nil && !ran {
		return store.DeletePrefix(records.PayloadKey(j.ID))
	}
	return store.Put(records.SparedKey(j.ID), script{ID: j.ID, Owner: j.Owner, Ended: j.Ended})
}

// TrimScripts measures the payloads that have lately been spared, and removes the oldest beyond the bounds.
func (k *Keeper) TrimScripts() error {
	spared, err := k.scriptsAt(records.SparedPrefix)
	if err != nil || len(spared) == 0 {
		return err
	}
	kept, err := k.scriptsAt(records.ScriptPrefix)
	if err != nil {
		return err
	}
	// Of a flood, most are beyond the count and need not be read.
	var groups []store.Group
	for _, id := range beyondBounds(spared) {
		delete(spared, id)
		groups = append(groups, dropScript(id))
	}
	for _, s := range spared {
		prefix := records.PayloadKey(s.ID)
		err := k.Store.Scan(prefix, store.End(prefix), func(key string, value []byte) error {
			s.Size += len(key) + len(value)
			return nil
		})
		if err != nil {
			return err
		}
		group := store.Group{store.Delete(records.SparedKey(s.ID))}
		if s.Size > 0 {
			kept[s.ID] = s
			group = append(group, store.Put(records.ScriptKey(s.ID), s))
		}
		groups = append(groups, group)
	}
	for _, id := range beyondBounds(kept) {
		groups = append(groups, dropScript(id))
	}
	for some := range slices.Chunk(groups, sparedAtOnce) {
		if err := k.Write(some...); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) scriptsAt(prefix string) (map[job.ID]script, error) {
	scripts := map[job.ID]script{}
	err := store.Each(k.Store, prefix, func(_ string, s script) error {
		scripts[s.ID] = s
		return nil
	})
	return scripts, err
}

func dropScript(id job.ID) store.Group {
	return store.Group{store.Delete(records.SparedKey(id)), store.Delete(records.ScriptKey(id)), store.DeletePrefix(records.PayloadKey(id))}
}

// beyondBounds is those for which the ones that ended later leave no room.
func beyondBounds(scripts map[job.ID]script) []job.ID {
	latestFirst := func(a, b script) int { return cmp.Or(b.Ended.Compare(a.Ended), b.ID.Compare(a.ID)) }
	var arrays, jobs []script
	for _, s := range slices.SortedFunc(maps.Values(scripts), latestFirst) {
		if s.ID.IsArray() {
			arrays = append(arrays, s)
		} else {
			jobs = append(jobs, s)
		}
	}
	return append(roomOfArrays.leftOut(arrays), roomOfJobs.leftOut(jobs)...)
}

// leftOut fills the room in the given order.
func (r room) leftOut(scripts []script) (ids []job.ID) {
	ofUser := map[string]amount{}
	var inAll amount
	for _, s := range scripts {
		if ofUser[s.Owner].with(s).exceeds(r.ofUser) || inAll.with(s).exceeds(r.inAll) {
			ids = append(ids, s.ID)
			continue
		}
		ofUser[s.Owner] = ofUser[s.Owner].with(s)
		inAll = inAll.with(s)
	}
	return ids
}
