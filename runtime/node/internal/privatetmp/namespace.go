package privatetmp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
)

// Probe says why this process cannot make namespaces, or returns nil.
func Probe() error { return probe() }

var probe = sync.OnceValue(func() error {
	if os.Getuid() != 0 {
		return errors.New("the mom is not root")
	}
	return onOwnThread(unshare)
})

// Namespace is one job's view of the file systems.
type Namespace struct{ handle *os.File }

// Open makes the namespace of a layout whose folders have been made. It looks at the owner's paths, and so can hang.
func (l Layout) Open(owner asuser.Identity) (*Namespace, error) {
	var handle *os.File
	err := onOwnThread(func() (err error) {
		if err := unshare(); err != nil {
			return err
		}
		if err := l.mount(owner); err != nil {
			return err
		}
		handle, err = os.Open("/proc/thread-self/ns/mnt")
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Namespace{handle}, nil
}

// Do runs work on a thread inside the namespace, so that a process which it starts is inside too.
func (n *Namespace) Do(work func() error) error {
	return onOwnThread(func() error {
		// The kernel refuses setns to a thread that shares its root folder with others.
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(int(n.handle.Fd()), unix.CLONE_NEWNS)
		}
		if err != nil {
			return &os.PathError{Op: "enter the job's own", Path: tmp, Err: err}
		}
		return work()
	})
}

// Close lets the namespace, which may be nil, end with its last process.
func (n *Namespace) Close() {
	if n != nil {
		n.handle.Close()
	}
}

// onOwnThread runs work on a thread that ends with it.
func onOwnThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- work()
			return
		}
		// The main thread cannot end. While it is held here, the work gets another.
		defer runtime.UnlockOSThread()
		result <- onOwnThread(work)
	}()
	return <-result
}

// unshare gives the thread a namespace that receives the host's later mounts, and passes none back.
func unshare() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("keep mounts from the host: %w", err)
	}
	return nil
}

// mount opens every source before it covers any. It does so with the owner's rights,
// so that a mount shows the job nothing that the owner could not reach on the host.
func (l Layout) mount(owner asuser.Identity) error {
	sources := map[string]*os.File{}
	defer func() {
		for _, f := range sources {
			f.Close()
		}
	}()
	var shared []string
	err := owner.Do(func() error {
		for _, f := range l.Folders {
			content, err := os.OpenFile(f.content(), unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
			if err != nil {
				return err
			}
			sources[f.Place] = content
		}
		for _, path := range l.hidden() {
			source, err := os.OpenFile(path, unix.O_PATH, 0)
			if err == nil { // what the owner cannot reach on the host is not missed in the job
				sources[path] = source
				shared = append(shared, path)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, f := range l.Folders {
		if err := bind(sources[f.Place], f.Place); err != nil {
			return fmt.Errorf("mount %s: %w", f.Place, err)
		}
		for _, path := range shared {
			if !inside(path, f.Place) {
				continue
			}
			if err := share(owner, sources[path], f.Place, path); err != nil {
				return fmt.Errorf("mount %s: %w", path, err)
			}
		}
	}
	return nil
}

// hidden is the shared paths, and the targets of their links, that need a mount. None is inside another.
func (l Layout) hidden() (outermost []string) {
	paths := slices.Clone(l.Shared)
	for _, path := range l.Shared {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, target)
		}
	}
	slices.Sort(paths)
	for _, path := range paths {
		covered := slices.ContainsFunc(outermost, func(outer string) bool { return atOrInside(path, outer) })
		if Hides(path) && !covered {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

// share mounts a source at its path inside a place that has been replaced.
func share(owner asuser.Identity, source *os.File, place, path string) error {
	var point *os.File
	err := owner.Do(func() error {
		info, err := source.Stat()
		if err != nil {
			return err
		}
		point, err = makeMountPoint(place, path[len(place)+1:], info.IsDir())
		return err
	})
	if err != nil {
		return err
	}
	defer point.Close()
	return bind(source, descriptorPath(point))
}

// makeMountPoint follows no link out of the place, in which the job may have been at work.
func makeMountPoint(place, name string, isDir bool) (*os.File, error) {
	root, err := os.OpenRoot(place)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir, flags := name, unix.O_DIRECTORY
	if !isDir {
		dir, flags = filepath.Dir(name), os.O_CREATE|unix.O_NONBLOCK
	}
	if err := root.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return root.OpenFile(name, flags, 0o600)
}

func bind(source *os.File, target string) error {
	return unix.Mount(descriptorPath(source), target, "", unix.MS_BIND|unix.MS_REC, "")
}

func descriptorPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }

func ownedBy(dir string, uid uint32) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.Mode().Type() == fs.ModeDir && info.Sys().(*syscall.Stat_t).Uid == uid
}
