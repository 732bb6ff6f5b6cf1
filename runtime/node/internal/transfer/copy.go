package transfer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// sender answers a Get.
type sender struct {
	conn  *link.Conn
	count int
	// broken is set when the connection can carry no more entries.
	broken error
}

func get(c *link.Conn, pattern string) error {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			paths = matches
		}
	}
	s := sender{conn: c}
	var err error
	for _, path := range paths {
		if err == nil {
			path = filepath.Clean(path)
			err = s.send(path, filepath.Base(path), false)
		}
	}
	if s.broken != nil {
		return s.broken
	}
	return link.Send(c, entry{End: true, Failure: failure(err)})
}

// send is told whether the path leads through a link to a folder, whose files are not the job's to remove.
func (s *sender) send(path, name string, linked bool) error {
	if base := filepath.Base(path); strings.HasPrefix(base, recordsPrefix) || strings.HasPrefix(base, claimsPrefix) {
		return nil
	}
	if s.count++; s.count > maxEntries || strings.Count(name, "/") > maxDepth {
		return fmt.Errorf("%s: more than %d files, or folders more than %d deep", path, maxEntries, maxDepth)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	e := entry{Name: []byte(name), Source: []byte(path), Mode: info.Mode(), Modified: info.ModTime(), Inode: inode(info)}
	if linked {
		e.Source = nil
	}
	if !info.IsDir() {
		return s.sendFile(path, e)
	}
	if own, err := os.Lstat(path); err != nil || !own.IsDir() {
		linked = true
	}
	children, err := os.ReadDir(path)
	if err == nil {
		s.broken = link.Send(s.conn, e)
	}
	for _, child := range children {
		if err == nil && s.broken == nil {
			err = s.send(filepath.Join(path, child.Name()), filepath.Join(name, child.Name()), linked)
		}
	}
	return cmp.Or(err, s.broken)
}

func (s *sender) sendFile(path string, e entry) error {
	f, info, err := OpenRegular(path)
	if err != nil {
		return err
	}
	defer f.Close()
	e.Size = info.Size()
	if s.broken = link.Send(s.conn, e); s.broken == nil {
		_, s.broken = io.CopyN(s.conn, f, e.Size)
	}
	return s.broken
}

// receiver answers a Put.
type receiver struct {
	target string
	into   bool   // the target is a folder, not the new name
	top    string // what the target is the new name of
	reply

	// For stage-in: the path that has been joined last, and what has been put at or below it since.
	stage  *Stage
	joined string
	files  []File
}

func put(c *link.Conn, target string, stage *Stage) error {
	r := receiver{target: target, into: isFolder(target), stage: stage}
	defer r.record()
	for {
		e, err := link.Receive[entry](c, maxLine)
		if err != nil {
			return err
		}
		if e.End {
			r.record()
			r.Failure = cmp.Or(e.Failure, r.Failure)
			return link.Send(c, r.reply)
		}
		content := &io.LimitedReader{R: c, N: e.Size}
		if r.Failure == "" {
			r.Failure = failure(r.receive(e, content))
		}
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
	}
}

func (r *receiver) receive(e entry, content io.Reader) error {
	name := string(e.Name)
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is no name for a staged file", name)
	}
	if !r.into {
		top, rest, _ := strings.Cut(name, "/")
		if r.top, name = cmp.Or(r.top, top), rest; top != r.top {
			return fmt.Errorf("%s is not a folder, and several files match", r.target)
		}
	}
	path := filepath.Join(r.target, name)
	top, _, _ := strings.Cut(name, "/")
	if !r.into {
		top = ""
	}
	r.join(filepath.Join(r.target, top))
	sum := sha256.New()
	old, err := os.Stat(path)
	switch existed := err == nil; {
	case existed && inode(old) == e.Inode && old.ModTime().Equal(e.Modified):
		r.Shared = true
		return nil
	case existed && e.Mode.IsDir() && old.IsDir():
		return nil
	case existed && !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case e.Mode.IsDir():
		err = os.Mkdir(path, e.Mode.Perm()|0o700)
		if errors.Is(err, fs.ErrExist) && isFolder(path) { // another job stages it in at this moment
			return nil
		}
	default:
		err = replace(path, e, io.TeeReader(content, sum))
	}
	if err == nil && r.stage != nil {
		f := e.file(path, sum)
		f.Existed = old != nil
		r.files = append(r.files, f)
	}
	return err
}

// join comes before the first look at a path, so that no other job's end removes what is found there.
func (r *receiver) join(path string) {
	if r.stage != nil && path != r.joined {
		r.record()
		r.joined = path
		r.stage.join(path)
	}
}

func (r *receiver) record() {
	if r.files != nil {
		addFiles(r.joined, r.files) // if it fails, they are never removed
		r.files = nil
	}
}

// replace syncs the copy, since the original may be removed next.
func replace(path string, e entry, content io.Reader) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".staging-*")
	if err != nil {
		return fmt.Errorf("create %s: %w", path, errors.Unwrap(err))
	}
	_, err = io.CopyN(f, content, e.Size)
	if err = errors.Join(err, f.Chmod(e.Mode.Perm()), f.Sync(), f.Close()); err == nil {
		_ = os.Chtimes(f.Name(), time.Time{}, e.Modified) // the content is what counts
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
