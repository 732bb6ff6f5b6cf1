package history

import (
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// An array that did not succeed keeps its script and environment for server.keepHistory, so that its elements
// can be submitted again. These bound the bytes of all that are kept after they have left qstat.
const (
	scriptsOfUser = 16 << 20
	scriptsInAll  = 128 << 20
	// sparedAtOnce keeps a commit short.
	sparedAtOnce = 500
)

// script stands for a kept payload.
type script struct {
	ID    job.ID `json:"id"`
	Owner string `json:"owner"`
	Size  int    `json:"size,omitempty"`
}

// LeaveQstat removes the payload of a job or an array, or notes that it is kept.
func LeaveQstat(j *job.Job) store.Op {
	if j.Array == nil || j.Succeeded() {
		return store.DeletePrefix(records.PayloadKey(j.ID))
	}
	return store.Put(records.SparedKey(j.ID), script{ID: j.ID, Owner: j.Owner})
}

// TrimScripts measures the payloads that have lately been spared, and removes the oldest beyond the bounds.
func (k *Keeper) TrimScripts() error {
	var spared []script
	err := store.Each(k.Store, records.SparedPrefix, func(_ string, s script) error {
		spared = append(spared, s)
		return nil
	})
	if err != nil || len(spared) == 0 {
		return err
	}
	kept := map[job.ID]script{}
	err = store.Each(k.Store, records.ScriptPrefix, func(_ string, s script) error {
		kept[s.ID] = s
		return nil
	})
	if err != nil {
		return err
	}
	var groups []store.Group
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
		groups = append(groups, store.Group{store.Delete(records.ScriptKey(id)), store.DeletePrefix(records.PayloadKey(id))})
	}
	for some := range slices.Chunk(groups, sparedAtOnce) {
		if err := k.Write(some...); err != nil {
			return err
		}
	}
	return nil
}

// beyondBounds is those for which the newer ones leave no room.
func beyondBounds(kept map[job.ID]script) (ids []job.ID) {
	ofUser := map[string]int{}
	inAll := 0
	for _, id := range slices.Backward(slices.SortedFunc(maps.Keys(kept), job.ID.Compare)) {
		s := kept[id]
		if ofUser[s.Owner]+s.Size > scriptsOfUser || inAll+s.Size > scriptsInAll {
			ids = append(ids, id)
			continue
		}
		ofUser[s.Owner] += s.Size
		inAll += s.Size
	}
	return ids
}
