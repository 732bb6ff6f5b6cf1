package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

const (
	// restoreBatch is the bytes of records that go into one commit.
	restoreBatch = 8 << 20
	// electionTimeout is longer than a stopped leader's lease lasts.
	electionTimeout = 20 * time.Second
)

// RestoreOptions says where a backup is to go. No server may be running there.
type RestoreOptions struct {
	StateDir string
	Etcd     store.EtcdOptions
	// MemberSocket, if set, is that of a member of etcd which has the state that is replaced.
	MemberSocket string
	// Force replaces a state that is there. The files of an embedded one are moved aside, not removed.
	Force bool
	// AccountingOnly is for the other server hosts, once one has restored the records to etcd.
	AccountingOnly bool
}

// Restore makes a backup the server's state. It changes nothing unless the backup is whole.
func Restore(o RestoreOptions, r io.Reader) (Restoration, error) {
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return Restoration{}, err
	}
	staged, err := os.MkdirTemp(o.StateDir, "restoring-")
	if err != nil {
		return Restoration{}, err
	}
	defer os.RemoveAll(staged)
	db, err := store.Open(filepath.Join(staged, statedir.StoreFile))
	if err != nil {
		return Restoration{}, err
	}
	defer db.Close()
	var info Restoration
	info.Info, err = unpack(r, db, filepath.Join(staged, statedir.AccountingDir))
	if err != nil {
		return info, err
	}
	if err := o.checkFolder(); err != nil {
		return info, err
	}
	if !o.AccountingOnly {
		info.Replaced, err = o.salvage(db)
		if err != nil {
			return info, err
		}
	}
	if info.Replaced == nil {
		info.Revoked, err = recovery.RevokeJoinSecrets(db)
		if err != nil {
			return info, err
		}
	}
	id, err := markRestored(db, info.Time)
	if err != nil {
		return info, err
	}
	moved := []string{statedir.AccountingDir}
	switch {
	case o.AccountingOnly:
	case !o.Etcd.Used():
		moved = append(moved, statedir.StoreFile)
	default:
		if err := o.fillEtcd(db); err != nil {
			return info, err
		}
	}
	if err := replaceState(o.StateDir, staged, moved); err != nil {
		return info, err
	}
	return info, statedir.Dir(o.StateDir).MarkServed(id.Store)
}

// batcher commits records by the megabyte.
type batcher struct {
	store.Store
	groups []store.Group
	size   int
}

func (b *batcher) add(key string, value []byte) error {
	b.groups = append(b.groups, store.Group{{Key: key, Value: value}})
	b.size += len(key) + len(value)
	if b.size < restoreBatch {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	groups := b.groups
	b.groups, b.size = nil, 0
	return b.Commit(groups)
}

func unpack(r io.Reader, db store.Store, dir string) (Info, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return Info{}, err
	}
	records := batcher{Store: db}
	info, err := read(r, func(name string, content io.Reader) error {
		if day, ok := strings.CutPrefix(name, accountingDir); ok {
			return writeAccountingFile(filepath.Join(dir, filepath.Base(day)), content)
		}
		key, ok := strings.CutPrefix(strings.TrimSuffix(name, recordSuffix), recordsDir)
		value, err := io.ReadAll(io.LimitReader(content, store.MaxBytes*16))
		if err != nil || !ok {
			return errors.Join(fmt.Errorf("this is not a whole Torsion backup: cannot read %.80q", name), err)
		}
		return records.add(key, value)
	})
	if err != nil {
		return info, err
	}
	return info, errors.Join(records.flush(), durable.SyncDir(dir))
}

func writeAccountingFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// markRestored marks the records as restored.
func markRestored(db store.Store, backup time.Time) (identity.Identity, error) {
	id, err := store.Get[identity.Identity](db, identity.Key)
	if err != nil {
		return id, fmt.Errorf("read the backup's identity: %w", err)
	}
	// The moms have seen later epochs than the backup has. No server starts once a second, so the clock is above them all.
	now := time.Now()
	id.Epoch = max(id.Epoch, now.Unix())
	id.Leader = ""
	groups, err := recovery.Restored(db, operator(), backup, now)
	if err != nil {
		return id, err
	}
	return id, db.Commit(append(groups, id.Record()))
}

// operator is who runs this program, and through sudo for whom. What the host cannot tell stays empty.
func operator() (by recovery.Operator) {
	by.Host, _ = os.Hostname()
	if u, err := user.Current(); err == nil {
		by.User = u.Username
	}
	if name := os.Getenv("SUDO_USER"); name != "" {
		by.Author = name + "@" + by.Host
	}
	return by
}

// checkFolder refuses to replace an embedded store that is in use, or unasked.
func (o RestoreOptions) checkFolder() error {
	path := statedir.Dir(o.StateDir).Store()
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	if store.InUse(path) {
		return fmt.Errorf("%s %w: stop it first", path, store.ErrInUse)
	}
	if !o.Force && !o.Etcd.Used() { // with etcd it is the store that the site is moving from
		return fmt.Errorf("%s exists: to replace it with the backup, add --force", path)
	}
	return nil
}

func (o RestoreOptions) fillEtcd(from store.Reader) error {
	etcd, err := store.DialEtcd(o.Etcd)
	if err != nil {
		return err
	}
	defer etcd.Close()
	ctx, cancel := context.WithTimeout(context.Background(), electionTimeout)
	defer cancel()
	leader, err := etcd.Lead(ctx)
	if err != nil {
		return fmt.Errorf("a server still leads on etcd, or etcd does not answer: %w", err)
	}
	defer leader.Close()
	if _, err := leader.Get(identity.Key); !errors.Is(err, store.ErrNotFound) && !o.Force {
		return errors.Join(err, errors.New("etcd holds a cluster's state: to replace it with the backup, add --force"))
	}
	return overwrite(leader, from)
}

// replaceState moves the present state aside and the named parts of the staged one in.
func replaceState(dir, staged string, names []string) error {
	aside := filepath.Join(dir, time.Now().Format("replaced-20060102-150405.000"))
	if err := os.Mkdir(aside, 0o700); err != nil {
		return err
	}
	for _, name := range []string{statedir.StoreFile, statedir.AccountingDir} {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	_ = os.Remove(aside) // succeeds only if there was nothing to move
	for _, name := range names {
		if err := os.Rename(filepath.Join(staged, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return durable.SyncDir(dir)
}
