package pool

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// line is a supply whose supervisors become ready when the test says so.
type line struct {
	supply
	ctx     context.Context
	ready   chan error
	results chan supplied
	crowd   atomic.Bool
}

var sweep = series{owner: "ann", name: "sweep"}

func newLine(t *testing.T) *line {
	l := &line{ctx: t.Context(), ready: make(chan error), results: make(chan supplied, 10_000)}
	l.crowded = l.crowd.Load
	t.Cleanup(func() {
		l.close()
		close(l.ready)
		time.Sleep(time.Minute)
	})
	return l
}

func newConn() *link.Conn {
	c, _ := net.Pipe()
	return link.NewConn(c)
}

func (l *line) spawn() (*link.Conn, error) {
	err := <-l.ready
	if err != nil {
		return nil, err
	}
	return newConn(), nil
}

func (l *line) ask(ctx context.Context, of series, count int) {
	for range count {
		go func() { l.results <- l.take(ctx, of, l.spawn) }()
	}
	synctest.Wait()
}

func (l *line) wantStarting(t *testing.T, want int) {
	t.Helper()
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.starting != want {
		t.Fatalf("%d supervisors are starting, want %d", l.starting, want)
	}
}

// reuseFor has a used supervisor go to the line again and again, while every new one gets ready at once. It counts those.
func (l *line) reuseFor(t *testing.T, paces int) (started int) {
	used := newConn()
	for range 4 * paces {
		l.reuse(used, sweep)
		if got := <-l.results; got.conn != used {
			t.Fatalf("a waiting job got %+v", got)
		}
		time.Sleep(pace / 4)
		for synctest.Wait(); l.starting > 0; synctest.Wait() {
			l.ready <- nil
			<-l.results
			started++
		}
	}
	return started
}

func TestABurstOfShortJobsSharesAFewSupervisors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, cpus := newLine(t), runtime.NumCPU()
		l.ask(l.ctx, sweep, 10*cpus+100)
		started := l.reuseFor(t, 10)
		if want := cpus + 10*max(1, cpus/2); started != want {
			t.Errorf("%d supervisors were started, want %d", started, want)
		}
	})
}

func TestABurstGetsNoMoreSupervisorsWhileTheNodeIsCrowded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, cpus := newLine(t), runtime.NumCPU()
		l.crowd.Store(true)
		l.ask(l.ctx, sweep, 10*cpus+100)
		if started := l.reuseFor(t, 10); started != cpus {
			t.Errorf("%d supervisors were started, want %d", started, cpus)
		}
		l.crowd.Store(false)
		if started, want := l.reuseFor(t, 2), 2*max(1, cpus/2); started != want {
			t.Errorf("%d were started once the crowd had gone, want %d", started, want)
		}
	})
}

func TestAnotherSeriesDoesNotWaitBehindABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLine(t)
		l.ask(l.ctx, sweep, 10*runtime.NumCPU()+100)
		l.reuseFor(t, 1)
		served := make(chan supplied, 1)
		go func() { served <- l.take(l.ctx, series{owner: "bob"}, l.spawn) }()
		l.wantStarting(t, 1)
		l.ready <- nil
		synctest.Wait()
		if len(served) == 0 {
			t.Error("the new supervisor has gone to the burst")
		}
	})
}

func TestSlowStartsDoNotHoldUpLongJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, cpus := newLine(t), runtime.NumCPU()
		l.crowd.Store(true)
		l.ask(l.ctx, sweep, 3*cpus)
		l.wantStarting(t, cpus)
		time.Sleep(pace)
		l.wantStarting(t, cpus+max(1, cpus/2))
		time.Sleep(10 * pace)
		l.wantStarting(t, 3*cpus)
	})
}

func TestAUsedSupervisorServesNoOtherOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLine(t)
		l.ask(l.ctx, series{owner: "bob", name: sweep.name}, 1)
		l.reuse(newConn(), sweep)
		l.ready <- nil
		if got := <-l.results; !got.fresh {
			t.Errorf("bob got %+v", got)
		}
	})
}

func TestAJobHearsWhyNoSupervisorStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, failure := newLine(t), errors.New("no memory")
		l.ask(l.ctx, sweep, 1)
		l.ready <- failure
		if got := <-l.results; !errors.Is(got.err, failure) {
			t.Errorf("the job got %+v", got)
		}
	})
}

func TestAStoppedJobLeavesItsSupervisorToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLine(t)
		ctx, stop := context.WithCancel(l.ctx)
		l.ask(ctx, sweep, 1)
		stop()
		if got := <-l.results; !errors.Is(got.err, context.Canceled) {
			t.Fatalf("the stopped job got %+v", got)
		}
		l.ready <- nil
		l.wantStarting(t, 0)
		if got := l.take(l.ctx, sweep, l.spawn); got.conn == nil {
			t.Errorf("the next job got %+v", got)
		}
	})
}
