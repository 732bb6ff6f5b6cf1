package state

import (
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// An accounting record is committed with the change that it describes. Each server
// host copies the records to its own files and notes how far it has come; the
// store drops those that all of them have.

func (s *State) book() accounting.Book { return accounting.Book{Server: s.Name(), Now: s.now} }

// account returns the operation that holds the record until it is in the files.
func (s *State) account(r accounting.Record) store.Op {
	s.entries++
	key := accountingKey(s.Site.Epoch, s.entries)
	s.out.Accounting = append(s.out.Accounting, accounting.Entry{Key: key, Record: r})
	return store.Put(key, r)
}

// loadLastEntry keeps the keys of an epoch rising when the state is loaded again after the clock has stepped back.
func (s *State) loadLastEntry(r store.Reader) error {
	pass := func(key string) {
		var epoch, n int64
		if _, err := fmt.Sscanf(key, accountingPrefix+"%x/%x", &epoch, &n); err == nil && epoch == s.Site.Epoch {
			s.entries = max(s.entries, n)
		}
	}
	heldErr := r.Scan(accountingKey(s.Site.Epoch, 0), store.End(accountingPrefix), func(key string, _ []byte) error {
		pass(key)
		return nil
	})
	return errors.Join(heldErr, store.Each(r, accountedPrefix, func(_, lastKey string) error {
		pass(lastKey)
		return nil
	}))
}

// AccountedBy notes that the entries up to lastKey are safely in the host's files.
func AccountedBy(host, lastKey string) store.Op { return store.Put(accountedPrefix+host, lastKey) }

// unaccounted is the first key that the host may not have in its files.
func unaccounted(r store.Reader, host string) (string, error) {
	lastKey, err := store.Get[string](r, accountedPrefix+host)
	if errors.Is(err, store.ErrNotFound) {
		return accountingPrefix, nil
	}
	return lastKey + "\x00", err
}

// UnwrittenAccounting reads the entries that may not have reached the host's files.
func UnwrittenAccounting(r store.Reader, host string) (entries []accounting.Entry, err error) {
	from, err := unaccounted(r, host)
	if err != nil {
		return nil, err
	}
	err = store.Between(r, from, store.End(accountingPrefix), func(key string, record accounting.Record) error {
		entries = append(entries, accounting.Entry{Key: key, Record: record})
		return nil
	})
	return entries, err
}

// CloseBooks notes how far the leader's files have come, and drops what the standbys have too.
func CloseBooks(r store.Reader, leader, lastKey string, standbys []string) (store.Group, error) {
	end := lastKey + "\x00"
	for _, host := range standbys {
		from, err := unaccounted(r, host)
		if err != nil {
			return nil, err
		}
		end = min(end, from)
	}
	return store.Group{AccountedBy(leader, lastKey), {Key: accountingPrefix, End: end}}, nil
}
