package httpapi_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// deaf loses the answer: it hangs up once the server has begun to send it.
type deaf struct{ net.Conn }

func (d deaf) Read(p []byte) (int, error) {
	_, _ = d.Conn.Read(p)
	return 0, net.ErrClosed
}

// Fifty clients submit and fifty poll, and every other answer is lost after the commit.
func TestSubmissionStorm(t *testing.T) {
	const clients, each = 50, 4
	r := headtest.New(t, headtest.Spec())
	n1, sound := r.Session("n1"), r.As("alice", "login")
	var dials atomic.Int64
	lossy := &api.Client{Patience: time.Minute, Dial: func(ctx context.Context) (net.Conn, error) {
		conn, err := sound.Dial(ctx)
		if err == nil && dials.Add(1)%2 == 0 {
			conn = deaf{conn}
		}
		return conn, err
	}}

	var all sync.WaitGroup
	receipts := make(chan api.Receipt, clients*each)
	for range clients {
		all.Go(func() {
			for range each {
				receipt, err := lossy.Submit(t.Context(), headtest.Submission())
				if err != nil {
					t.Error(err)
				}
				receipts <- receipt
			}
		})
		all.Go(func() {
			for range each {
				receipt := <-receipts
				if _, err := lossy.Jobs(t.Context(), api.JobQuery{ID: receipt.ID.String(), Payload: true}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 10 { // jobs keep starting meanwhile
		start := r.Order(n1, func(o link.Order) bool { return o.Start != nil }).Start
		done := link.Progress{Key: headtest.AttemptKey(start.Job), Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}}
		headtest.Must(t, link.Send(n1, link.Report{Progress: []link.Progress{done}}))
	}
	all.Wait()

	cluster, err := r.Root.Cluster(t.Context())
	if headtest.Must(t, err); cluster.Jobs.Total() != clients*each || cluster.NextJobNumber != clients*each {
		t.Fatalf("%d submissions made %d jobs", clients*each, cluster.Jobs.Total())
	}
}
