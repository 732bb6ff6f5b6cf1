package history

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	defaultKeep    = 730 * 24 * time.Hour
	defaultMaxSize = 512 << 20
	// crowdedSize is the most that the history takes of a store that runs out of room.
	crowdedSize = 256 << 20
	// holdFor is how long a bound outlasts its setting, which may have gone only because a file was half saved.
	holdFor   = 24 * time.Hour
	trimEvery = time.Hour
	// removedAtOnce keeps a commit short.
	removedAtOnce = 16
)

// Bounds is server.jobHistory with its defaults.
type Bounds struct {
	Keep    time.Duration `json:"keep"`
	MaxSize int64         `json:"maxSize"`
}

// BoundsOf fills in the defaults.
func BoundsOf(config spec.JobHistory) Bounds {
	b := Bounds{Keep: defaultKeep, MaxSize: defaultMaxSize}
	if config.Keep != nil {
		b.Keep = config.Keep.Std()
	}
	if config.MaxSize != nil {
		b.MaxSize = config.MaxSize.Bytes()
	}
	return b
}

// follow takes the configuration's bounds. One that has fallen to its default is held for a while.
func (p progress) follow(config spec.JobHistory, now time.Time) progress {
	wanted := BoundsOf(config)
	held := wanted
	if config.Keep == nil {
		held.Keep = max(wanted.Keep, p.Bounds.Keep)
	}
	if config.MaxSize == nil {
		held.MaxSize = max(wanted.MaxSize, p.Bounds.MaxSize)
	}
	if held == wanted || !p.HeldUntil.IsZero() && now.After(p.HeldUntil) {
		p.Bounds, p.HeldUntil = wanted, time.Time{}
		return p
	}
	p.Bounds = held
	if p.HeldUntil.IsZero() {
		p.HeldUntil = now.Add(holdFor)
	}
	return p
}

// Trim removes the blocks that are too old, and then the oldest of those that take too much room.
func (k *Keeper) Trim(config spec.JobHistory, now time.Time) error {
	was, err := readProgress(k.Store)
	if err != nil {
		return err
	}
	p := was.follow(config, now)
	if p.Bounds != was.Bounds || !p.HeldUntil.Equal(was.HeldUntil) {
		if err := k.Write(store.Group{store.Put(records.PastKey, p)}); err != nil {
			return err
		}
	}
	bounds := p.Bounds
	if k.Store.Crowded() {
		bounds.MaxSize = min(bounds.MaxSize, crowdedSize)
	}
	if bounds == k.trimmedTo && now.Before(k.nextTrim) {
		return nil
	}
	var removals []store.Group
	var size int64
	oldest := now.Add(-bounds.Keep).Unix()
	err = eachHead(k.Store, func(h head) error {
		size += h.Size
		if size > bounds.MaxSize || h.Last < oldest {
			removals = append(removals, h.removal())
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Reverse(removals) // the oldest first, so that a failure leaves no gap
	for some := range slices.Chunk(removals, removedAtOnce) {
		if err := k.Write(some...); err != nil {
			return err
		}
	}
	k.trimmedTo, k.nextTrim = bounds, now.Add(trimEvery)
	return nil
}
