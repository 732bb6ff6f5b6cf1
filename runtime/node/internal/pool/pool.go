// Package pool starts a mom's supervisors, and keeps idle ones and spare run folders for the next jobs.
package pool

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

const (
	// SupervisorCommand is the name by which the program runs a supervisor.
	SupervisorCommand = "supervise"
	// rewarm is how long after the new supervisor was taken another is started.
	rewarm = 100 * time.Millisecond
)

// supervisorEnv keeps a supervisor at a few MB, since a node may have hundreds: Go's heap would otherwise grow to 4 MB
// before its first collection, and take huge pages of 2 MB. Without GOMAXPROCS=1, an array task of
// test/bench/workload takes two fifths more processor time.
var supervisorEnv = []string{"GOMAXPROCS=1", "GOGC=25", "GODEBUG=disablethp=1"}

// Pool is the idle supervisors. With one at hand a job waits neither for a process to start nor for the kernel
// to move it to the jobs' unit. A short job's supervisor and folder go to the next job of its series: with a
// new supervisor for each, an array task of test/bench/workload takes half as much processor time again.
type Pool struct {
	// Place moves a new supervisor to the cgroup where it belongs.
	Place func(pid int) error

	used    spares[*link.Conn]
	folders spares[runfolder.Folder]

	mu      sync.Mutex
	unused  *link.Conn
	warming bool
	closed  bool
}

// Hand gives the order to a supervisor, calling complete first, and returns once the attempt is claimed.
// Its progress comes on the connection, if there is one. After an error it is certain that the attempt
// has not started and will not.
func (p *Pool) Hand(o *runfolder.Order, complete func()) (*link.Conn, error) {
	if o.Rank == 0 && !o.Job.Interactive { // others must not find a script there
		o.Spare, _ = p.folders.take(seriesOf(o.Job))
	}
	dropSpare := func() {
		_ = os.RemoveAll(string(o.Spare)) // or else the next mom does
		o.Spare = ""
	}
	for {
		c, fresh, err := p.take(seriesOf(o.Job))
		if err != nil {
			dropSpare()
			return nil, err
		}
		complete()
		var receipt runfolder.Receipt
		if err = o.Send(c); err == nil {
			receipt, err = link.Receive[runfolder.Receipt](c, link.MaxReport)
		}
		if err == nil && receipt.Failure == "" {
			return c, nil
		}
		c.Close()
		dropSpare()
		if err == nil {
			return nil, errors.New(receipt.Failure)
		}
		// The supervisor has died: before its claim, or after it.
		if _, missing := os.Stat(string(o.Folder)); !errors.Is(missing, fs.ErrNotExist) {
			return nil, nil
		} else if fresh {
			return nil, fmt.Errorf("the supervisor died: %w", err)
		}
	}
}

func (p *Pool) take(s series) (c *link.Conn, fresh bool, err error) {
	if c, ok := p.used.take(s); ok {
		return c, false, nil
	}
	p.mu.Lock()
	c, p.unused = p.unused, nil
	p.mu.Unlock()
	time.AfterFunc(rewarm, p.Warm)
	if c != nil {
		return c, false, nil
	}
	c, err = p.Spawn()
	return c, true, err
}

// Reclaim takes back a supervisor that has reported the end of its attempt.
func (p *Pool) Reclaim(c *link.Conn, after *job.Job) {
	if r, err := link.Receive[runfolder.Receipt](c, link.MaxReport); err == nil && r.Free {
		p.used.put(seriesOf(after), c, func() { c.Close() })
	} else {
		c.Close()
	}
}

// RecycleFolder empties the folder of a short job that is over, and keeps it for the next of the series.
func (p *Pool) RecycleFolder(f runfolder.Folder, after *job.Job) {
	spare, err := f.Retire()
	discard := func() { _ = os.RemoveAll(string(spare)) } // or else the next mom does
	if err != nil {
		discard()
		return
	}
	p.folders.put(seriesOf(after), spare, discard)
}

// Warm starts a supervisor unless an unused one waits.
func (p *Pool) Warm() {
	p.mu.Lock()
	needed := p.unused == nil && !p.warming && !p.closed
	p.warming = p.warming || needed
	p.mu.Unlock()
	if !needed {
		return
	}
	c, err := p.Spawn() // the next job reports any trouble
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warming = false
	if err == nil && p.closed {
		c.Close()
	} else {
		p.unused = c
	}
}

// Close leaves the used supervisors to their timers.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.unused != nil {
		p.unused.Close()
	}
}

// Spawn starts this very program, even if an upgrade has replaced its file.
func (p *Pool) Spawn() (*link.Conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "supervisor"), os.NewFile(uintptr(pair[1]), "mom")
	defer ours.Close()
	defer theirs.Close()
	child, err := os.StartProcess("/proc/self/exe", []string{"torsion-node", SupervisorCommand}, &os.ProcAttr{
		Dir: "/", Env: supervisorEnv, Files: []*os.File{theirs, os.Stderr, os.Stderr}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	if err = p.Place(child.Pid); err != nil {
		err = fmt.Errorf("move a supervisor to the jobs' unit: %w", err)
	}
	conn, connErr := net.FileConn(ours)
	go reap(child)
	if err = errors.Join(err, connErr); err != nil {
		if conn != nil {
			conn.Close()
		}
		return nil, err
	}
	return link.NewConn(conn), nil
}

// reap waits in the poller where the kernel allows it, since Wait alone would cost a thread for each job.
func reap(child *os.Process) {
	if fd, err := unix.PidfdOpen(child.Pid, unix.PIDFD_NONBLOCK); err == nil {
		f := os.NewFile(uintptr(fd), "pidfd")
		if raw, err := f.SyscallConn(); err == nil {
			_ = raw.Read(func(fd uintptr) bool {
				ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
				return ready != 0
			})
		}
		f.Close()
	}
	_, _ = child.Wait() // the run folder says how the job ended
}
