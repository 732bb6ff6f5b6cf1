// Package pool starts a mom's supervisors, and keeps idle ones and spare run folders for the next jobs.
package pool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// SupervisorCommand is the name by which the program runs a supervisor.
const SupervisorCommand = "supervise"

// supervisorEnv keeps a supervisor at a few MB, since a node may have hundreds: Go's heap would otherwise grow to 4 MB
// before its first collection, and take huge pages of 2 MB. Without GOMAXPROCS=1, an array task of
// test/bench/workload takes two fifths more processor time.
var supervisorEnv = []string{"GOMAXPROCS=1", "GOGC=25", "GODEBUG=disablethp=1"}

// Pool is the idle supervisors. With one at hand a job waits neither for a process to start nor for the kernel
// to move it to the jobs' unit. A short job's supervisor and folder go to the next job of its series: with a
// new supervisor for each, an array task of test/bench/workload takes half as much processor time again.
type Pool struct {
	place       func(pid int) error
	supervisors supply
	folders     spares[runfolder.Folder]
}

// New is an empty pool. place moves a new supervisor to the cgroup where it belongs.
func New(place func(pid int) error) *Pool {
	return &Pool{place: place, supervisors: supply{crowded: crowded}}
}

func crowded() bool { return proc.Runnable() > 2*runtime.NumCPU() }

// Hand gives the order to a supervisor, calling complete first, and returns once the attempt is claimed.
// Its progress comes on the connection, if there is one. After an error it is certain that the attempt
// has not started and will not. The context ends only the wait for a supervisor.
func (p *Pool) Hand(ctx context.Context, o *runfolder.Order, complete func()) (*link.Conn, error) {
	for {
		got := p.supervisors.take(ctx, seriesOf(o.Job), p.Spawn)
		if got.err != nil {
			return nil, got.err
		}
		if o.Rank == 0 && !o.Job.Interactive { // others must not find a script there
			o.Spare, _ = p.folders.take(seriesOf(o.Job))
		}
		complete()
		var receipt runfolder.Receipt
		err := o.Send(got.conn)
		if err == nil {
			receipt, err = link.Receive[runfolder.Receipt](got.conn, link.MaxReport)
		}
		if err == nil && receipt.Failure == "" {
			return got.conn, nil
		}
		got.conn.Close()
		_ = os.RemoveAll(string(o.Spare)) // or else the next mom does
		o.Spare = ""
		if err == nil {
			return nil, errors.New(receipt.Failure)
		}
		// The supervisor has died: before its claim, or after it.
		_, missing := os.Stat(string(o.Folder))
		if !errors.Is(missing, fs.ErrNotExist) {
			return nil, nil
		}
		if got.fresh {
			return nil, fmt.Errorf("the supervisor died: %w", err)
		}
	}
}

// Reclaim takes back a supervisor that has reported the end of its attempt.
func (p *Pool) Reclaim(c *link.Conn, after *job.Job) {
	if r, err := link.Receive[runfolder.Receipt](c, link.MaxReport); err == nil && r.Free {
		p.supervisors.reuse(c, seriesOf(after))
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
func (p *Pool) Warm() { p.supervisors.warm(p.Spawn) }

// Close dismisses the idle supervisors, the used ones within a second.
func (p *Pool) Close() { p.supervisors.close() }

// Spawn starts this very program, even if an upgrade has replaced its file, and returns once it is ready for an order.
func (p *Pool) Spawn() (*link.Conn, error) {
	c, err := p.startProcess()
	if err != nil {
		return nil, err
	}
	_, err = c.Line(link.MaxReport)
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("the supervisor died: %w", err)
	}
	return c, nil
}

func (p *Pool) startProcess() (*link.Conn, error) {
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
	if err = p.place(child.Pid); err != nil {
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
