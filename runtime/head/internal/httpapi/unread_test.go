package httpapi

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// stuckReader reads nothing until it is broken off.
type stuckReader struct {
	*httptest.ResponseRecorder
	broken   chan struct{}
	breakOff func()
}

func newStuckReader(t *testing.T) stuckReader {
	broken := make(chan struct{})
	r := stuckReader{httptest.NewRecorder(), broken, sync.OnceFunc(func() { close(broken) })}
	t.Cleanup(r.breakOff)
	return r
}

func (r stuckReader) Write([]byte) (int, error) {
	<-r.broken
	return 0, os.ErrDeadlineExceeded
}

func (r stuckReader) SetWriteDeadline(time.Time) error {
	r.breakOff()
	return nil
}

func (r stuckReader) isBroken() bool {
	select {
	case <-r.broken:
		return true
	default:
		return false
	}
}

func TestTheOldestUnreadAnswersAreBrokenOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var u unread
		data := make([]byte, userUnreadBytes/2-answerOverhead)
		send := func(user string) stuckReader {
			r := newStuckReader(t)
			go func() { _ = u.write(r, user, data, nil) }()
			synctest.Wait()
			return r
		}
		bob, first, second, third := send("bob"), send("alice"), send("alice"), send("alice")
		if first.isBroken() {
			t.Error("an answer is broken off before its reader has had time")
		}
		time.Sleep(unreadGrace)
		fourth := send("alice")
		if bob.isBroken() || !first.isBroken() || !second.isBroken() || third.isBroken() || fourth.isBroken() {
			t.Error("not just alice's two oldest answers are broken off")
		}
	})
}

func TestStuckReadersLetGoOfTheirViews(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "store"))
	must(t, err)
	defer db.Close()
	machine, err := state.Load(db, state.Site{Host: "head"}, time.Now())
	must(t, err)
	config := &spec.Spec{
		Server: spec.Server{Name: "lab", DefaultQueue: "batch", MaxArraySize: 1000},
		Nodes:  map[string]spec.Node{"n1": {NP: 1}},
		Queues: map[string]spec.Queue{"batch": {Enabled: true}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
	machine.Revise(api.Source{}, state.Overlay{InForce: config})
	alice := access.Caller{User: account.User{Name: "alice", UID: 1000, Groups: []account.Group{{Name: "alice"}}}}
	sub := &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/"}
	sub.Indices = idset.Range(1, 1000)
	_, err = machine.Submit(alice, alice.User, sub, nil)
	must(t, err)

	synctest.Test(t, func(t *testing.T) {
		var current atomic.Pointer[state.View]
		mux := newRouter(current.Load, zerolog.Nop(), &Listings{Store: db})
		route(mux, socketOnly("GET /v1/cluster"), cluster)
		rawRoute(mux, socketOnly("GET /stream"), func(w http.ResponseWriter, _ request, _ *api.None) error {
			_, _ = w.Write(nil)
			return nil
		})
		ctx := context.WithValue(t.Context(), callKey{}, &call{caller: func() (access.Caller, error) { return alice, nil }})
		var views []weak.Pointer[state.View]
		get := func(path string) {
			_, view := machine.Finish()
			current.Store(view)
			views = append(views, weak.Make(view))
			go mux.ServeHTTP(newStuckReader(t), httptest.NewRequestWithContext(ctx, "GET", path, nil))
			synctest.Wait()
			current.Store(nil)
		}
		expectKept := func(want int, when string) {
			runtime.GC()
			kept := 0
			for _, view := range views {
				if view.Value() != nil {
					kept++
				}
			}
			if kept != want {
				t.Errorf("%d views are kept %s, want %d", kept, when, want)
			}
		}
		get("/stream")
		get("/v1/cluster")
		expectKept(0, "by a stream and a plain answer")
		for range 2 * userUnreadViews {
			get("/v1/jobs?elements=true")
		}
		expectKept(userUnreadViews, "by new listings")
		time.Sleep(viewLifetime)
		synctest.Wait()
		expectKept(0, "by old listings")
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
