package statedir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

const (
	// groupFile names the group that has been let in. Without it, modes and groups are the administrator's, and stay.
	groupFile = "accounting.group"
	// reviewEvery is how often the group's number and the files are looked at again, as after a rotation.
	reviewEvery = time.Minute
)

// modes are those of the state folder, the accounting folder and its files.
type modes struct{ state, folder, file fs.FileMode }

var (
	private = modes{0o700, 0o700, 0o600}
	// The group may pass through the state folder but not list it. New files get the group from their folder.
	shared = modes{0o710, 0o750 | fs.ModeSetgid, 0o640}
)

// Readers lets one group read the accounting files, and nothing else in the state folder.
type Readers struct {
	Dir Dir
	Log zerolog.Logger

	group    string
	reviewed time.Time // zero after a failure
	trouble  atomic.Value
}

// Trouble is why the last Admit failed, or empty. Any goroutine may ask.
func (r *Readers) Trouble() string {
	text, _ := r.trouble.Load().(string)
	return text
}

// Admit makes group the one that may read, or none if it is empty. It is cheap to repeat.
func (r *Readers) Admit(ctx context.Context, group string) {
	if group == r.group && time.Since(r.reviewed) < reviewEvery {
		return
	}
	r.group = group
	r.reviewed = time.Now()
	err := r.Dir.admit(ctx, group)
	trouble := ""
	if err != nil && ctx.Err() == nil {
		r.reviewed = time.Time{}
		trouble = fmt.Sprintf("server.accountingGroup is not in effect: %v", err)
	}
	if trouble != "" && trouble != r.Trouble() {
		r.Log.Error().Msg(trouble)
	}
	r.trouble.Store(trouble)
}

func (d Dir) admit(ctx context.Context, group string) error {
	note := filepath.Join(string(d), groupFile)
	former, err := os.ReadFile(note)
	noted := err == nil
	// The former group loses its right even if the new one is unknown. A directory that is down takes nothing away.
	if noted && string(former) != group {
		if err := d.setModes(os.Getegid(), private); err != nil {
			return err
		}
		if err := os.Remove(note); err != nil {
			return err
		}
		noted = false
	}
	if group == "" {
		return nil
	}
	found, err := account.LookUpGroup(ctx, group)
	if err != nil {
		return err
	}
	if !noted {
		if err := durable.WriteFile(note, []byte(group), 0o600); err != nil {
			return err
		}
	}
	if err := d.closeTheRest(); err != nil {
		return err
	}
	return d.setModes(int(found.GID), shared)
}

// closeTheRest protects what only the state folder's own mode has protected, such as somebody's copy of the store.
func (d Dir) closeTheRest() error {
	return eachEntry(string(d), func(path string, info fs.FileInfo) error {
		isOpen := info.Mode().Perm()&0o077 != 0 && (info.IsDir() || info.Mode().IsRegular())
		if !isOpen || info.Name() == AccountingDir {
			return nil
		}
		return os.Chmod(path, info.Mode()&^0o077)
	})
}

func (d Dir) setModes(gid int, m modes) error {
	if err := os.MkdirAll(d.Accounting(), private.folder); err != nil {
		return err
	}
	// The folder comes first, so that a file made meanwhile follows it.
	if err := setMode(d.Accounting(), gid, m.folder); err != nil {
		return err
	}
	err := eachEntry(d.Accounting(), func(path string, info fs.FileInfo) error {
		if !info.Mode().IsRegular() || info.Name()[0] == '.' {
			return nil
		}
		return setMode(path, gid, m.file)
	})
	return errors.Join(err, setMode(string(d), gid, m.state))
}

func setMode(path string, gid int, mode fs.FileMode) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	owners, known := info.Sys().(*syscall.Stat_t)
	if known && int(owners.Gid) == gid && info.Mode()&(fs.ModePerm|fs.ModeSetgid) == mode {
		return nil
	}
	if err := os.Chown(path, -1, gid); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// eachEntry passes over what is removed meanwhile, and follows no link.
func eachEntry(dir string, visit func(path string, info fs.FileInfo) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			err = visit(filepath.Join(dir, entry.Name()), info)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// ShareIfNew lets the readers, if there are any, read an accounting file that has just been made.
// No record waits for that: the next review mends a failure, or reports it.
func ShareIfNew(file *os.File) {
	info, err := file.Stat()
	if err != nil || info.Size() > 0 {
		return
	}
	folder, err := os.Stat(filepath.Dir(file.Name()))
	if err == nil && folder.Mode()&(fs.ModePerm|fs.ModeSetgid) == shared.folder {
		_ = file.Chmod(shared.file)
	}
}
