package mom

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
)

const (
	// SupervisorCommand is the name by which the program runs a supervisor.
	SupervisorCommand = "supervise"
	// linger is how long a used supervisor waits for another job. A new one is smaller, so it is the one to keep.
	linger = time.Second
	// rewarm is how long after the last idle supervisor was taken another is started, unless a short job has freed one.
	rewarm = 100 * time.Millisecond
)

// pool is the idle supervisors. With one at hand a job waits neither
// for a process to start nor for the kernel to move it to the jobs' unit.
type pool struct {
	join func(pid int) error

	mu      sync.Mutex
	idle    []*link.Conn
	warming bool
	closed  bool
}

// hand gives the order to a supervisor, calling complete first, and returns once the attempt is claimed.
// Its progress comes on the connection, if there is one. After an error it is certain that the attempt
// has not started and will not.
func (p *pool) hand(o *runfolder.Order, complete func()) (*link.Conn, error) {
	for {
		c, fresh, err := p.take()
		if err != nil {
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

func (p *pool) take() (c *link.Conn, fresh bool, err error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		c, p.idle = p.idle[n-1], p.idle[:n-1]
	}
	if len(p.idle) == 0 {
		time.AfterFunc(rewarm, p.warm)
	}
	p.mu.Unlock()
	if c != nil {
		return c, false, nil
	}
	c, err = p.spawn()
	return c, true, err
}

// reclaim takes back a supervisor that has reported the end of its attempt.
func (p *pool) reclaim(c *link.Conn) {
	if r, err := link.Receive[runfolder.Receipt](c, link.MaxReport); err != nil || !r.Free {
		c.Close()
		return
	}
	turn := new(*c) // tells this spell of idleness from a later one
	p.put(turn)
	time.AfterFunc(linger, func() {
		p.mu.Lock()
		if i := slices.Index(p.idle, turn); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			turn.Close()
		}
		p.mu.Unlock()
		p.warm()
	})
}

func (p *pool) put(c *link.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		c.Close()
	} else {
		p.idle = append(p.idle, c)
	}
}

// warm starts a supervisor if none is idle.
func (p *pool) warm() {
	p.mu.Lock()
	needed := len(p.idle) == 0 && !p.warming && !p.closed
	p.warming = p.warming || needed
	p.mu.Unlock()
	if !needed {
		return
	}
	if c, err := p.spawn(); err == nil { // the next job reports the trouble
		p.put(c)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warming = false
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.idle {
		s.Close()
	}
	p.idle, p.closed = nil, true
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
	// One processor keeps it small: a node may have hundreds.
	child, err := os.StartProcess("/proc/self/exe", []string{"torsion-node", SupervisorCommand}, &os.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=1"}, Files: []*os.File{theirs, os.Stderr, os.Stderr}, Sys: &syscall.SysProcAttr{Setsid: true},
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
