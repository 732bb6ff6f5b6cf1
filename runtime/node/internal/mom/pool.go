package mom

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
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

const (
	// SupervisorCommand is the name by which the program runs a supervisor.
	SupervisorCommand = "supervise"
	// rewarm is how long after the new supervisor was taken another is started.
	rewarm = 100 * time.Millisecond
)

// smallRuntime is a supervisor's environment. A node may have hundreds, so each does without a second
// processor's caches, the profilers' buffers and the threads of a concurrent collector. Its heap
// takes no huge page even in the moments when it allows them, to start a process.
var smallRuntime = []string{"GOMAXPROCS=1", "GODEBUG=profstackdepth=0,gcstoptheworld=2,disablethp=1"}

// pool is the idle supervisors. With one at hand a job waits neither for a process to start nor for the
// kernel to move it to the jobs' unit. Starting one costs more than all else that a node does for a job,
// but a used one is a little larger. So a supervisor goes only from a short job to another of the same series.
type pool struct {
	join func(pid int) error
	used shelf[*link.Conn]

	mu      sync.Mutex
	unused  *link.Conn
	warming bool
	closed  bool
}

// hand gives the order to a supervisor, calling complete first, and returns once the attempt is claimed.
// Its progress comes on the connection, if there is one. After an error it is certain that the attempt
// has not started and will not.
func (p *pool) hand(o *runfolder.Order, complete func()) (*link.Conn, error) {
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
		if dropSpare(); err == nil {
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

func (p *pool) take(s series) (c *link.Conn, fresh bool, err error) {
	if c, ok := p.used.take(s); ok {
		return c, false, nil
	}
	p.mu.Lock()
	c, p.unused = p.unused, nil
	p.mu.Unlock()
	time.AfterFunc(rewarm, p.warm)
	if c != nil {
		return c, false, nil
	}
	c, err = p.spawn()
	return c, true, err
}

// reclaim takes back a supervisor that has reported the end of its attempt.
func (p *pool) reclaim(c *link.Conn, after series) {
	if r, err := link.Receive[runfolder.Receipt](c, link.MaxReport); err == nil && r.Free {
		p.used.put(after, c, func() { c.Close() })
	} else {
		c.Close()
	}
}

// warm starts a supervisor unless an unused one waits.
func (p *pool) warm() {
	p.mu.Lock()
	needed := p.unused == nil && !p.warming && !p.closed
	p.warming = p.warming || needed
	p.mu.Unlock()
	if !needed {
		return
	}
	c, err := p.spawn() // the next job reports any trouble
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warming = false; err == nil && p.closed {
		c.Close()
	} else {
		p.unused = c
	}
}

// close leaves the used supervisors to their timers.
func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed = true; p.unused != nil {
		p.unused.Close()
	}
}

// spawn starts this very program, even if an upgrade has replaced its file.
func (p *pool) spawn() (*link.Conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "supervisor"), os.NewFile(uintptr(pair[1]), "mom")
	defer ours.Close()
	defer theirs.Close()
	child, err := os.StartProcess("/proc/self/exe", []string{"torsion-node", SupervisorCommand}, &os.ProcAttr{
		Dir: "/", Env: smallRuntime, Files: []*os.File{theirs, os.Stderr, os.Stderr}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	if err = p.join(child.Pid); err != nil {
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
