package lookback_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	users = 300
	month = 30 * 24 * time.Hour
)

var etcdURL = flag.String("etcd", "", "the URL of an empty etcd, in which BenchmarkMillionFinishedJobs searches as well")

// BenchmarkMillionFinishedJobs asks a real server whose 300 users' jobs are evenly mixed, and all ended
// within the month: no block can be passed over.
func BenchmarkMillionFinishedJobs(b *testing.B) {
	const million = 1_000_000
	config := headtest.Spec()
	r := headtest.New(b, config)
	heapWhenEmpty := liveHeap()
	r.Stop()
	from := time.Now().Add(-month)
	path := filepath.Join(r.Dir, "state", statedir.StoreFile)
	bytes, filing := fillHistory(b, path, million, from)
	usersMonth := api.PastQuery{Owners: []string{"user7"}, From: from, Limit: api.MaxPastJobs}
	if *etcdURL != "" {
		searchEtcd(b, path, usersMonth)
	}
	headtest.Must(b, r.Start(config))

	run := func(name string, ask func() int) {
		b.Run(name, func(b *testing.B) {
			began, jobs := processorTime(), 0
			for b.Loop() {
				jobs = ask()
			}
			b.ReportMetric(float64((processorTime()-began).Milliseconds())/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(jobs), "jobs")
			b.ReportMetric((liveHeap()-heapWhenEmpty)/(1<<20), "heap-growth-MiB")
			b.ReportMetric(float64(bytes)/million, "stored-B/job")
			b.ReportMetric(float64(filing.Microseconds())/million, "filing-µs/job")
		})
	}
	list := func(q api.PastQuery) func() int {
		return func() int {
			stream, err := api.Open(b.Context(), r.Root, "POST", "/v1/past-jobs", &q)
			headtest.Must(b, err)
			defer stream.Close()
			text, err := io.ReadAll(stream) // to decode it is not the server's time
			headtest.Must(b, err)
			return strings.Count(string(text), `"owner":`)
		}
	}
	run("one user's month", list(usersMonth))
	run("the last hundred", list(api.PastQuery{Limit: 100}))
	run("a name that no job has", list(api.PastQuery{Name: "none*"}))
	run("review of the oldest", func() int {
		review, err := r.Root.Review(b.Context(), "0")
		headtest.Must(b, err)
		return review.LikeJobs
	})
}

// searchEtcd copies the history to etcd, and searches it there without a server.
func searchEtcd(b *testing.B, path string, q api.PastQuery) {
	db, err := store.Open(path)
	headtest.Must(b, err)
	defer db.Close()
	etcd, err := store.DialEtcd(store.EtcdOptions{Endpoints: []string{*etcdURL}, Prefix: "/bench/"})
	headtest.Must(b, err)
	defer etcd.Close()
	leader, err := etcd.Lead(b.Context())
	headtest.Must(b, err)
	defer leader.Close()
	var groups []store.Group
	headtest.Must(b, db.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		groups = append(groups, store.Group{{Key: key, Value: slices.Clone(value)}})
		return nil
	}))
	headtest.Must(b, leader.Commit(groups))
	b.Run("one user's month in etcd", func(b *testing.B) {
		began := processorTime()
		for b.Loop() {
			_, err := history.Search{PastQuery: q}.Newest(leader, q.Limit)
			headtest.Must(b, err)
		}
		b.ReportMetric(float64((processorTime()-began).Milliseconds())/float64(b.N), "cpu-ms/op")
	})
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // the arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// fillHistory ends jobs and files them as the server does. It returns the history's size, and the processor time of the filing.
func fillHistory(b *testing.B, path string, jobs int, from time.Time) (bytes int, filing time.Duration) {
	db, err := store.Open(path)
	headtest.Must(b, err)
	defer db.Close()
	keeper := history.Keeper{Store: db, Write: func(groups ...store.Group) error { return db.Commit(groups) }}
	random := rand.New(rand.NewPCG(1, 2))
	var batch store.Group
	for n := range jobs {
		j := finishedJob(random, n, from.Add(time.Duration(n+1)*(month/time.Duration(jobs))))
		batch = append(batch, store.PutRaw(records.DoneKey(j.ID), packed.Encode(j)), history.Enter(j, 1, int64(n)))
		if (n+1)%5000 != 0 {
			continue
		}
		headtest.Must(b, keeper.Write(batch))
		batch = nil
		began := processorTime()
		for more := true; more; {
			more, err = keeper.File(time.Now().Add(time.Hour))
			headtest.Must(b, err)
		}
		filing += processorTime() - began
		headtest.Must(b, keeper.Write(store.Group{store.DeletePrefix(records.DonePrefix)}))
	}
	headtest.Must(b, db.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		bytes += len(key) + len(value)
		return nil
	}))
	return bytes, filing
}

func finishedJob(random *rand.Rand, n int, ended time.Time) *job.Job {
	owner := fmt.Sprint("user", random.IntN(users))
	name := fmt.Sprint("sample", random.IntN(10_000))
	home := "/home/" + owner + "/project"
	wall := time.Duration(random.Int64N(int64(time.Hour)))
	started := ended.Add(-wall)
	created := started.Add(-time.Duration(random.Int64N(int64(time.Hour))))
	node := fmt.Sprint("n", random.IntN(1000))
	used := job.Usage{CPU: time.Duration(random.Int64N(int64(4*wall) + 1)), Wall: wall, Mem: random.Int64N(1<<20) << 12, VMem: random.Int64N(1<<21) << 12}
	asked := resource.List{Nodes: "1:ppn=4", Mem: resource.Bytes(8 << 30), Walltime: 4 * 3600}
	output := func(stream string) job.Path {
		return job.Path{Host: "login", Path: fmt.Sprint(home, "/", name, stream, n)}
	}
	return &job.Job{
		ID: job.NewID(int64(n)), Owner: owner, SubmitHost: "login", WorkDir: home, SubmitQueue: "batch", Asked: asked,
		Options: job.Options{Name: name, Queue: "batch", Group: "staff", Resources: asked, Stdout: output(".o"), Stderr: output(".e")},
		Phase:   job.Complete, Exit: &job.Exit{}, Created: created, Queued: created, Eligible: created, Modified: ended, Ended: ended,
		Attempt: &job.Attempt{
			Number: 1, Started: started, Session: random.IntN(1 << 22), Launched: true, Result: &job.Result{Cause: job.ScriptEnded, Time: ended},
			Parts: []job.Part{{Share: job.Share{Node: node, Slots: idset.Range(0, 3), Mem: 8 << 30}, Spool: node + "-spool", Stage: job.Finished, Usage: used}},
		},
		Events: []job.Event{
			{Kind: job.EventSubmitted, Time: created, By: owner + "@login", Queue: "batch"},
			{Kind: job.EventStarted, Time: started, Node: node},
			{Kind: job.EventEnded, Time: ended, Usage: used},
		},
	}
}

// BenchmarkRowOfAJob is what the history adds to the commit that ends a job.
func BenchmarkRowOfAJob(b *testing.B) {
	j := finishedJob(rand.New(rand.NewPCG(1, 2)), 1_000_000, time.Now())
	var op store.Op
	began := processorTime()
	for b.Loop() {
		op = history.Enter(j, 1, 1)
	}
	b.ReportMetric(float64(processorTime()-began)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(float64(len(op.Key)+len(op.Value)), "stored-B")
}
