package records

import (
	"errors"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// AccountedBy notes that the entries up to lastKey are safely in the host's files.
func AccountedBy(host, lastKey string) store.Op { return store.Put(AccountedPrefix+host, lastKey) }

// unaccounted is the first key that the host may not have in its files.
func unaccounted(r store.Reader, host string) (string, error) {
	lastKey, err := store.Get[string](r, AccountedPrefix+host)
	if errors.Is(err, store.ErrNotFound) {
		return AccountingPrefix, nil
	}
	return lastKey + "\x00", err
}

// UnwrittenAccounting reads the entries that may not have reached the host's files.
func UnwrittenAccounting(r store.Reader, host string) (entries []accounting.Entry, err error) {
	from, err := unaccounted(r, host)
	if err != nil {
		return nil, err
	}
	err = store.Between(r, from, store.End(AccountingPrefix), func(key string, record accounting.Record) error {
		entries = append(entries, accounting.Entry{Key: key, Record: record})
		return nil
	})
	return entries, err
}

// DropAccounted notes how far the leader's files have come, and drops what the standbys have too.
func DropAccounted(r store.Reader, leader, lastKey string, standbys []string) (store.Group, error) {
	end := lastKey + "\x00"
	for _, host := range standbys {
		from, err := unaccounted(r, host)
		if err != nil {
			return nil, err
		}
		end = min(end, from)
	}
	return store.Group{AccountedBy(leader, lastKey), {Key: AccountingPrefix, End: end}}, nil
}

// InBackup tells which records of a snapshot a backup needs, beside the accounting files of the host that takes it.
func InBackup(r store.Reader, host string) (func(key string) bool, error) {
	from, err := unaccounted(r, host)
	return func(key string) bool {
		return !strings.HasPrefix(key, AccountedPrefix) && (!strings.HasPrefix(key, AccountingPrefix) || key >= from)
	}, err
}
