// Package supervisor runs one node's part of an attempt. It is the parent of the
// job's processes, holds them to their limits and records how they ended, whether
// or not a mom is there to hear it.
package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// syncAfter is how long an end record may wait for the disk. As a rule the server has
// committed the end by then, the folder is gone, and the job has been spared a sync.
const syncAfter = time.Second

// supervisor is what lasts from one attempt to the next.
type supervisor struct {
	childEnded, shutdown chan os.Signal
	reserve              runfolder.Reserve
}

type order struct {
	*runfolder.Plan
	text []byte
}

// claim takes hold of the attempt's folder on the order of the mom with that pid.
func (o order) claim(mom int, reserve *runfolder.Reserve) (*runfolder.Claim, error) {
	if o.Lost != nil {
		return o.Folder.TakeOver()
	}
	return o.Folder.Claim(o.text, o.Spare, reserve, func() bool { return os.Getppid() == mom })
}

// Serve takes orders from the mom on its standard input, one attempt at a time, until
// the mom hangs up. Taking the next spares a short job the start of a process.
func Serve() error {
	s, err := becomeSupervisor()
	if err != nil {
		return err
	}
	parent := os.Getppid()
	conn, err := net.FileConn(os.Stdin)
	if err != nil {
		return fmt.Errorf("only a mom starts a supervisor: %w", err)
	}
	// conn is a copy. Were the original left open, the mom would not hear a hang-up.
	if err := unix.Dup2(unix.Stderr, unix.Stdin); err != nil {
		return err
	}
	mom := link.NewConn(conn)
	_ = link.Send(mom, runfolder.Receipt{Free: true}) // a mom that has gone sends no order either
	orders := make(chan order)
	go func() {
		defer close(orders)
		for {
			plan, text, err := runfolder.ReceivePlan(mom)
			if err != nil {
				return
			}
			orders <- order{plan, text}
		}
	}()

	var syncs sync.WaitGroup
	defer syncs.Wait()
	defer mom.Close()
	defer s.reserve.Discard()
	for {
		var o order
		select {
		case o = <-orders:
		case <-s.shutdown:
		}
		if o.Plan == nil {
			return nil
		}
		claim, err := o.claim(parent, &s.reserve)
		if errors.Is(err, fs.ErrExist) { // the mom will find the folder as the first claim left it
			return link.Send(mom, runfolder.Receipt{})
		} else if err != nil {
			return link.Send(mom, runfolder.Receipt{Failure: err.Error()})
		}
		_ = link.Send(mom, runfolder.Receipt{}) // the attempt runs with or without the mom
		reusable := newAttempt(o.Plan, mom, s).supervise(claim, mom)
		folder := o.Folder
		syncs.Add(1)
		time.AfterFunc(syncAfter, func() {
			defer syncs.Done()
			folder.Sync()
		})
		if !reusable {
			return nil
		}
	}
}

func becomeSupervisor() (*supervisor, error) {
	s := &supervisor{childEnded: make(chan os.Signal, 1), shutdown: make(chan os.Signal, 1)}
	signal.Notify(s.childEnded, syscall.SIGCHLD)
	signal.Notify(s.shutdown, syscall.SIGTERM)
	// Caught rather than ignored, which jobs would inherit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	syscall.Umask(0o022)
	_ = os.WriteFile("/proc/self/comm", []byte("torsion-node"), 0) // only for ps
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("0"), 0)   // jobs must not share any protection that the mom has
	if err := process.RaiseToDefaults(); err != nil {
		return nil, fmt.Errorf("raise the limits that jobs inherit: %w", err)
	}
	return s, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}
