package mom

import (
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// follow passes on the supervisor's progress, and returns the end. handed is the
// connection on which the supervisor took the order, or nil. If that fails, the folder leads to it.
func (m *mom) follow(r *run, handed *link.Conn) link.Progress {
	seenAlive := handed != nil
	if handed != nil {
		if end, ok := m.watch(r, handed, nil); ok {
			go m.pool.Reclaim(handed, r.order.Job)
			return end
		}
		handed.Close()
	}
	successors := 0
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for {
		m.mu.Lock()
		first := runfolder.Request{Watch: true, Amend: r.amendment}
		m.mu.Unlock()
		if c, err := r.folder.Dial(first); err == nil {
			seenAlive = seenAlive || successors == 0
			end, ok := m.watch(r, c, c)
			c.Close()
			if ok {
				return end
			}
		}
		live := r.folder.Live() // asked first: a supervisor records the end before it lets go
		if end, ok := r.folder.End(); ok {
			return end
		}
		if !live {
			if r.order == nil || successors == maxSuccessors {
				return m.lost(r)
			}
			successors++
			if end, ok := m.finishLost(r, seenAlive); ok {
				return end
			}
		}
		time.Sleep(pauses.NextBackOff())
	}
}

// watch reads progress from c, while requests go to control.
func (m *mom) watch(r *run, c, control *link.Conn) (end link.Progress, ok bool) {
	var passing sync.WaitGroup
	done := make(chan struct{})
	passing.Go(func() {
		if r.passRequests(control, done) != nil {
			c.Close() // so that follow connects again, with the last amendment
		}
	})
	defer passing.Wait()
	defer close(done)
	for {
		p, err := link.Receive[link.Progress](c, link.MaxReport)
		if err != nil || p.Stage >= job.Exited {
			return p, err == nil
		}
		m.takeReading(r, &p)
		m.update(r, p)
	}
}

// passRequests connects, if control is nil, only once there is a request. Most jobs have none.
func (r *run) passRequests(control *link.Conn, done <-chan struct{}) (err error) {
	for unwanted := r.unwanted.Done(); err == nil; {
		request := runfolder.Request{Kill: true}
		select {
		case <-done:
			return nil
		case <-unwanted:
			unwanted = nil
		case request = <-r.requests:
		}
		if control != nil {
			err = link.Send(control, request)
		} else if control, err = r.folder.Dial(request); err == nil {
			defer control.Close()
		}
	}
	return err
}
