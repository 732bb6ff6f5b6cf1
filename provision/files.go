package provision

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // the script
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// files changes a host's files so that none is ever seen half written.
type files struct {
	*sftp.Client
	conn *remote.Conn
	// unlabelled is what has been written, and awaits restoreLabels.
	unlabelled map[string]bool
}

//go:embed labels.sh
var labelsScript string

func withFiles(ctx context.Context, c *remote.Conn, use func(files) error) error {
	client, err := c.SFTP()
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	f := files{client, c, map[string]bool{}}
	if err := use(f); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return f.restoreLabels(ctx)
}

func (f files) noteWritten(paths ...string) {
	for _, p := range paths {
		f.unlabelled[p] = true
	}
}

// restoreLabels gives what has been written its SELinux labels, on a host that has them.
func (f files) restoreLabels(ctx context.Context) error {
	if len(f.unlabelled) == 0 {
		return nil
	}
	if _, err := f.conn.Script(ctx, labelsScript, slices.Sorted(maps.Keys(f.unlabelled))...); err != nil {
		return fmt.Errorf("restore SELinux labels: %w", err)
	}
	clear(f.unlabelled)
	return nil
}

// draft is where a file is until it is whole. The next try reuses the name, so none pile up.
func draft(file string) string { return path.Join(path.Dir(file), "."+path.Base(file)+".new") }

func (f files) write(file string, content []byte) error {
	if err := f.writeDraft(file, content, 0o644); err != nil {
		return err
	}
	return f.publish(file)
}

func (f files) publish(file string) error {
	if err := f.PosixRename(draft(file), file); err != nil {
		return fmt.Errorf("replace %s: %w", file, err)
	}
	f.noteWritten(file)
	return nil
}

func (f files) writeDraft(file string, content []byte, mode fs.FileMode) error {
	err := f.makeDir(path.Dir(file))
	var w *sftp.File
	if err == nil {
		w, err = f.Create(draft(file))
	}
	if err == nil {
		_, err = w.ReadFrom(bytes.NewReader(content))
		if _, can := f.HasExtension("fsync@openssh.com"); can && err == nil {
			err = w.Sync()
		}
		if err = cmp.Or(err, w.Chmod(mode), w.Close()); err != nil {
			_ = f.Remove(draft(file)) // gives a full disk its room back, if the connection still stands
		}
	}
	if status := new(sftp.StatusError); errors.As(err, &status) && status.FxCode() == sftp.ErrSSHFxFailure {
		err = errors.New("refused; is the disk full or read-only?") // SFTP has no codes for these
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return nil
}

// makeDir makes folders that every user may enter, whatever root's umask is.
func (f files) makeDir(dir string) error {
	if _, err := f.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.noteWritten(dir)
	return cmp.Or(f.makeDir(path.Dir(dir)), f.Mkdir(dir), f.Chmod(dir, 0o755))
}

// upload puts a program in its release's folder, unless it is there, and checks that it arrived whole.
func (f files) upload(ctx context.Context, r *Release, p Program) error {
	intact := func(file string) (bool, error) {
		sum, err := f.conn.Script(ctx, `[ ! -x "$1" ] || sha256sum "$1"`, file)
		return strings.Contains(sum, r.digest[p]), err
	}
	file := r.path(p)
	// An interrupted apply may have left these without their labels.
	f.noteWritten(releasesDir, path.Join(releasesDir, r.ID), path.Dir(file), file)
	if _, err := f.Stat(file); err == nil {
		if ok, err := intact(file); ok || err != nil {
			return err
		}
	}
	if err := f.writeDraft(file, r.content[p], 0o755); err != nil {
		return err
	}
	if ok, err := intact(draft(file)); !ok {
		return cmp.Or(err, fmt.Errorf("%s arrived damaged, or %s allows no programs", p, releasesDir))
	}
	return f.publish(file)
}
