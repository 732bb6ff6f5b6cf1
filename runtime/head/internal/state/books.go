package state

import (
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// An accounting record is committed with the change that it describes. Each server
// host copies the records to its own files and notes how far it has come; the
// store drops those that all of them have.

func (s *State) book() accounting.Book { return accounting.Book{Server: s.Name(), Now: s.now} }

// account returns the operation that holds the record until it is in the files.
func (s *State) account(r accounting.Record) store.Op {
	s.entries++
	key := records.AccountingKey(s.Site.Epoch, s.entries)
	s.out.Accounting = append(s.out.Accounting, accounting.Entry{Key: key, Record: r})
	return store.Put(key, r)
}

// loadLastEntry keeps the keys of an epoch rising when the state is loaded again after the clock has stepped back.
func (s *State) loadLastEntry(r store.Reader) error {
	pass := func(key string) {
		var epoch, n int64
		if _, err := fmt.Sscanf(key, records.AccountingPrefix+"%x/%x", &epoch, &n); err == nil && epoch == s.Site.Epoch {
			s.entries = max(s.entries, n)
		}
	}
	heldErr := r.Scan(records.AccountingKey(s.Site.Epoch, 0), store.End(records.AccountingPrefix), func(key string, _ []byte) error {
		pass(key)
		return nil
	})
	return errors.Join(heldErr, store.Each(r, records.AccountedPrefix, func(_, lastKey string) error {
		pass(lastKey)
		return nil
	}))
}
