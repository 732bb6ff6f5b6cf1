package head_test

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

// withJobsOfAlice is a server that has n waiting jobs.
func withJobsOfAlice(b *testing.B, n int) *headtest.Rig {
	r := headtest.New(b, headtest.Spec())
	r.Stop()
	db, err := store.Open(filepath.Join(r.Dir, "state", statedir.StoreFile))
	headtest.Must(b, err)
	machine, err := state.Load(db, state.Site{Host: "head"}, time.Now())
	headtest.Must(b, err)
	alice := account.User{Name: "alice", UID: 1000, Groups: []account.Group{{Name: "alice"}}}
	for i := range n {
		_, err := machine.Submit(access.Caller{User: alice, Host: "login"}, alice, headtest.Submission(), nil)
		headtest.Must(b, err)
		if i%1000 == 0 || i == n-1 {
			batch, _ := machine.Finish()
			headtest.Must(b, db.Commit(batch.Groups))
		}
	}
	headtest.Must(b, db.Close())
	headtest.Must(b, r.Start(headtest.Spec()))
	headtest.Must(b, headtest.Ask(r.Root, "GET", "/v1/identity", ""))
	return r
}

// Bob submits one job after another, while someone else's request works on all of Alice's.
func BenchmarkGrowthBystander(b *testing.B) {
	for _, request := range []struct {
		name string
		make func(*headtest.Rig) error
	}{
		{"DeleteAll", func(r *headtest.Rig) error {
			return headtest.Ask(r.As("alice", "login"), "POST", "/v1/jobs/all/delete", "{}")
		}},
		{"Backup", func(r *headtest.Rig) error {
			backup, err := r.Root.Backup(r.Context())
			if err != nil {
				return err
			}
			defer backup.Close()
			_, err = io.Copy(io.Discard, backup)
			return err
		}},
	} {
		for _, n := range []int{5000, 50_000} {
			b.Run(fmt.Sprint(request.name, "/", n), func(b *testing.B) {
				var took, slowest time.Duration
				for range b.N {
					r := withJobsOfAlice(b, n)
					bob, done, began := r.As("bob", "login"), make(chan error, 1), time.Now()
					go func() { done <- request.make(r) }()
					for len(done) == 0 {
						asked := time.Now()
						_, err := bob.Submit(b.Context(), headtest.Submission())
						headtest.Must(b, err)
						slowest = max(slowest, time.Since(asked))
					}
					headtest.Must(b, <-done)
					took += time.Since(began)
					r.Stop()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(took.Seconds()*1000/float64(b.N), "request-ms")
				b.ReportMetric(slowest.Seconds()*1000, "slowest-qsub-ms")
			})
		}
	}
}
