package provision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/pkg/sftp"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// files changes a host's files so that none is ever seen half written.
type files struct{ *sftp.Client }

func withFiles(ctx context.Context, c *remote.Conn, use func(files) error) error {
	client, err := c.SFTP()
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	if err := use(files{client}); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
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
	return cmp.Or(f.makeDir(path.Dir(dir)), f.Mkdir(dir), f.Chmod(dir, 0o755))
}

// upload puts a program in its release's folder, unless it is there, and checks that it arrived whole.
func (f files) upload(ctx context.Context, c *remote.Conn, r *Release, p Program) error {
	intact := func(file string) (bool, error) {
		sum, err := c.Script(ctx, `[ ! -x "$1" ] || sha256sum "$1"`, file)
		return strings.Contains(sum, r.digest[p]), err
	}
	file := r.path(p)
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
