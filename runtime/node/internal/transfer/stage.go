package transfer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
)

// wildcards make a path a pattern.
const wildcards = "*?["

// Stage is one attempt's share in the staged files on this host. Several jobs may use one
// path, so each joins the path's record at its start, and the last to leave removes the files.
type Stage struct {
	User asuser.Identity
	// Job names the attempt among all that may share a folder.
	Job string

	mu     sync.Mutex
	joined [][]byte
}

// Peer is this host, as the destination of stage-in.
func (s *Stage) Peer() *Peer {
	near, far := net.Pipe()
	go serve(far, s.User, s)
	return Remote(near)
}

// Expect keeps other jobs from removing a path or pattern that this one will stage out.
func (s *Stage) Expect(ctx context.Context, pattern string) error {
	return s.do(ctx, func() {
		path := filepath.Clean(pattern)
		for !isFolder(filepath.Dir(path)) && path != filepath.Dir(path) { // the job has yet to make its folder
			path = filepath.Dir(path)
		}
		s.join(path)
	})
}

// Joined is the paths that the attempt must Leave.
func (s *Stage) Joined() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.joined)
}

func (s *Stage) join(path string) {
	err := changeRecord(path, true, func(r *record) {
		if !slices.Contains(r.Jobs, s.Job) {
			r.Jobs = append(r.Jobs, s.Job)
		}
	})
	if err != nil { // the user cannot write in the folder, and so removes nothing from it
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joined = append(s.joined, []byte(path))
}

// Leave removes the files that were staged in at the joined paths, and the spare ones that have been
// staged out, as soon as no other job uses them. It returns those that stay because they have changed.
// It may be repeated.
func (s *Stage) Leave(ctx context.Context, joined [][]byte, spare []File) (changed []string, err error) {
	w := &sweep{patterns: map[string][]string{}}
	err = s.do(ctx, func() {
		w.discard(spare)
		// A folder goes only after the records that are in it.
		for _, path := range slices.Backward(slices.SortedFunc(slices.Values(joined), bytes.Compare)) {
			w.leave(string(path), s.Job)
		}
	})
	if err != nil {
		return nil, err
	}
	return w.changed, nil
}

// do gives up on a file system that hangs, and leaves the work to go on by itself.
func (s *Stage) do(ctx context.Context, work func()) error {
	done := make(chan error, 1)
	go func() {
		done <- s.User.Do(func() error {
			work()
			return nil
		})
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(Stall):
		return fmt.Errorf("not done after %s", Stall)
	}
}

// sweep is one Leave.
type sweep struct {
	// patterns is, for each folder, those of its records whose names are patterns.
	patterns map[string][]string
	changed  []string
}

func (w *sweep) leave(path, job string) {
	var used map[string][]File
	_ = changeRecord(path, false, func(r *record) { // the job may have removed the record
		r.Jobs = slices.DeleteFunc(r.Jobs, func(other string) bool { return other == job })
		if len(r.Jobs) > 0 {
			return
		}
		var files []File
		for _, f := range r.Files {
			if filepath.IsLocal(string(f.Path)) {
				f.Path = []byte(filepath.Join(filepath.Dir(path), string(f.Path)))
				files = append(files, f)
			}
		}
		used = w.remove(files, path) // under the lock, so that a job which joins now finds them gone
	})
	_ = os.Remove(recordsIn(filepath.Dir(path))) // unless it has other records
	w.handOver(used)
}

func (w *sweep) discard(files []File) { w.handOver(w.remove(files, "")) }

// handOver leaves files to the records by which they are used. If the last user has just left, it removes them.
func (w *sweep) handOver(used map[string][]File) {
	for path, files := range used {
		if !addFiles(path, files) {
			w.remove(files, path)
		}
	}
}

// remove deletes the files that are as they were staged, and returns instead those that
// are used by the record of another path than except. A file may be listed once for each of its versions.
func (w *sweep) remove(files []File, except string) (used map[string][]File) {
	versions := map[string][]File{}
	for _, f := range files {
		versions[string(f.Path)] = append(versions[string(f.Path)], f)
	}
	used = map[string][]File{}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(versions))) { // a folder after its files
		if by := w.usedBy(path, except); by != "" {
			used[by] = append(used[by], versions[path]...)
			continue
		}
		info, err := os.Stat(path)
		madeByStaging := slices.ContainsFunc(versions[path], func(f File) bool { return !f.Existed })
		if err != nil || !madeByStaging {
			continue
		}
		if isOneOf(path, info, versions[path]) {
			_ = os.Remove(path) // the job may have put more into a folder
		} else {
			w.changed = append(w.changed, path)
		}
	}
	return used
}

// usedBy is the staged path or pattern that covers a path, or "" if none has a record.
func (w *sweep) usedBy(path, except string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		name := filepath.Base(path)
		for _, staged := range append([]string{name}, w.patternsIn(dir)...) {
			matches, _ := filepath.Match(staged, name)
			by := filepath.Join(dir, staged)
			if !matches && staged != name || by == except {
				continue
			}
			if _, err := os.Lstat(recordOf(by)); err == nil {
				return by
			}
		}
	}
	return ""
}

func (w *sweep) patternsIn(dir string) []string {
	patterns, known := w.patterns[dir]
	if !known {
		entries, _ := os.ReadDir(recordsIn(dir)) // most folders have none
		for _, e := range entries {
			if strings.ContainsAny(e.Name(), wildcards) {
				patterns = append(patterns, e.Name())
			}
		}
		w.patterns[dir] = patterns
	}
	return patterns
}

func isOneOf(path string, info os.FileInfo, versions []File) bool {
	if info.IsDir() {
		return slices.ContainsFunc(versions, func(f File) bool { return f.Digest == nil })
	}
	if !slices.ContainsFunc(versions, func(f File) bool { return f.Size == info.Size() }) {
		return false
	}
	file, _, err := OpenRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return false
	}
	// Reading a large file leaves time for a change.
	if now, err := os.Stat(path); err != nil || markOf(now) != markOf(info) {
		return false
	}
	return slices.ContainsFunc(versions, func(f File) bool { return bytes.Equal(f.Digest, sum.Sum(nil)) })
}
