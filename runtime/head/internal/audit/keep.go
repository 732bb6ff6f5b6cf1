package audit

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

var errEnough = errors.New("the rest is not needed")

// Expired is what removes the entries that were made before a time.
func Expired(r store.Reader, before time.Time) (groups []store.Group, err error) {
	heads, err := readHeads(r)
	if err != nil {
		return nil, err
	}
	for _, h := range heads {
		last := ""
		err := store.Each(r, h.prefix(), func(key string, e api.AuditEntry) error {
			if !e.Time.Before(before) {
				return errEnough
			}
			last = key
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return nil, err
		}
		if last != "" {
			groups = append(groups, store.Group{{Key: h.prefix(), End: last + "\x00"}})
		}
	}
	return groups, nil
}

// Carried is what adds to a backup the entries of a later state of the same cluster, so that a restore hides no change.
func Carried(backup, later store.Reader) (groups []store.Group, err error) {
	known, err := Load(backup)
	if err != nil {
		return nil, err
	}
	heads, err := readHeads(later)
	if err != nil {
		return nil, err
	}
	for _, h := range heads {
		from := known.next[h.series]
		if h.Next <= from {
			continue
		}
		groups = append(groups, store.Group{h.put(), {Key: h.prefix(), End: h.key(h.oldest())}})
		err := store.Between(later, h.key(from), h.key(h.Next), func(key string, e api.AuditEntry) error {
			groups = append(groups, store.Group{store.Put(key, e)})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return groups, nil
}
