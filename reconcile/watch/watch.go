// Package watch tells when the files of a configuration may have changed.
package watch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// quiet is the pause that ends a save, which is several events.
	quiet = 100 * time.Millisecond
	// patience bounds the wait for that pause.
	patience = 500 * time.Millisecond
	// sweep is how often the files are looked at without an event: a network
	// file system sends none, and a host may have run out of inotify watches.
	sweep = 2 * time.Second
	// maxLinks is the kernel's limit on symbolic links in one path.
	maxLinks = 40
)

// Folder calls changed once when it has begun to watch, and then after each change to the *.cue
// files of dir, or to a link on the way to them. It returns nil when ctx ends. Calls do not
// overlap, and one may come although the contents are as before.
func Folder(ctx context.Context, dir string, changed func()) error {
	return folder(ctx, dir, sweep, changed)
}

func folder(ctx context.Context, dir string, sweep time.Duration, changed func()) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	w := &watcher{dir: dir}
	var events <-chan fsnotify.Event
	var overflows <-chan error
	if w.notify, err = fsnotify.NewWatcher(); err == nil {
		defer w.notify.Close()
		events, overflows = w.notify.Events, w.notify.Errors
	} else {
		sweep = patience
	}

	sweeps, settled := time.NewTicker(sweep), time.NewTimer(0)
	defer sweeps.Stop()
	defer settled.Stop()
	var seen string
	var deadline time.Time
	stir := func() {
		if deadline.IsZero() {
			deadline = time.Now().Add(patience)
		}
		settled.Reset(min(quiet, time.Until(deadline)))
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-events:
			if w.concerns(event.Name) {
				stir()
			}
		case err := <-overflows:
			if err != nil { // events were lost
				stir()
			}
		case <-sweeps.C:
			if deadline.IsZero() && stamp(dir) != seen {
				stir()
			}
		case <-settled.C:
			// Watch first, read afterwards: a change in between is then seen twice rather than never.
			w.follow()
			seen, deadline = stamp(dir), time.Time{}
			changed()
		}
	}
}

type watcher struct {
	dir    string
	notify *fsnotify.Watcher // nil if the system has none to give
	real   string            // dir without links
	steps  map[string]bool   // the links on the way to the files, and their ends
}

func (w *watcher) concerns(path string) bool {
	path = filepath.Clean(path)
	return w.steps[path] || filepath.Dir(path) == w.real && spec.IsFileName(filepath.Base(path))
}

// follow moves the watches to the folders through which the files are reached now.
func (w *watcher) follow() {
	if w.notify == nil {
		return
	}
	for _, old := range w.notify.WatchList() {
		_ = w.notify.Remove(old) // it may have gone with its folder
	}
	w.steps = map[string]bool{}
	w.real = w.walk("/", w.dir)
	_ = w.notify.Add(w.real) // if it is missing, the watch on its parent tells when it is back
	for _, name := range fileNames(w.dir) {
		w.walk(w.real, name)
	}
}

// walk resolves a path as the kernel would, and watches for each link and for the last name to change.
func (w *watcher) walk(at, path string) string {
	rest := strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		// Ordinary folders on the way are left to the sweep: to watch / or a home costs macOS a descriptor for each entry.
		if info, err := os.Lstat(next); !w.steps[next] && (len(rest) == 0 || err != nil || !info.IsDir()) {
			w.steps[next] = true
			_ = w.notify.Add(at) // the sweep covers a folder that cannot be watched
		}
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
		links++
	}
	return at
}

func fileNames(dir string) []string {
	entries, _ := os.ReadDir(dir) // whoever reads the files reports why they cannot be
	var names []string
	for _, entry := range entries {
		if spec.IsFileName(entry.Name()) && len(names) <= spec.MaxFiles {
			names = append(names, entry.Name())
		}
	}
	return names
}

// stamp differs when a file's name, size or time does.
func stamp(dir string) string {
	var text strings.Builder
	for _, name := range fileNames(dir) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			fmt.Fprintln(&text, name, info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return text.String()
}
