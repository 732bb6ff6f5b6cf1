package mom

import (
	"fmt"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// follow passes on the supervisor's progress, and returns the end. handed is the
// connection on which the supervisor took the order, or nil. If that fails, the folder leads to it.
func (m *mom) follow(r *run, handed *link.Conn) link.Progress {
	if handed != nil {
		if end, ok := m.watch(r, handed, nil); ok {
			go m.pool.reclaim(handed, seriesOf(r.order.Job))
			return end
		}
		handed.Close()
	}
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		m.mu.Lock()
		first := runfolder.Request{Watch: true, Amend: r.amendment}
		m.mu.Unlock()
		if c, err := r.folder.Dial(first); err == nil {
			end, ok := m.watch(r, c, c)
			if c.Close(); ok {
				return end
			}
		}
		live := r.folder.Live() // asked first: a supervisor records the end before it lets go
		if end, ok := r.folder.End(); ok {
			return end
		} else if !live {
			return m.lost(r)
		}
		time.Sleep(pause)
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

// lost ends an attempt whose supervisor died before it could record an end.
func (m *mom) lost(r *run) link.Progress {
	m.Log.Warn().Stringer("job", r.key.Job).Int("attempt", r.key.Attempt).Msg("the supervisor is gone and left no exit status")
	r.folder.Sweep()
	m.mu.Lock()
	p := r.progress
	m.mu.Unlock()
	p.Stage, p.HasFiles = job.Exited, r.order != nil && r.order.HasFiles()
	p.Result = &job.Result{Cause: job.Lost, Status: job.StatusLost, Time: time.Now(),
		Message: fmt.Sprintf("node failure: %s restarted, or the job's supervisor there was killed", m.Name)}
	if r.order == nil {
		p.Stage, p.Undelivered = job.Finished, "the node went down before its disk had the job's files"
	}
	_ = r.folder.Record(p) // without it the next mom comes to the same conclusion
	return p
}
