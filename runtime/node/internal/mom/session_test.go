package mom

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// rig is a real mom, and servers that say what a test tells them to.
type rig struct {
	*testing.T
	state   string
	tls     *tls.Config
	servers []net.Listener
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T, servers int) *rig {
	t.Parallel()
	r, ca := &rig{T: t, state: must(os.MkdirTemp("", "mom"))}, must(pki.NewAuthority(time.Now()))
	t.Cleanup(func() { os.RemoveAll(r.state) })
	r.tls = must(ca.ServerConfig(time.Now()))
	r.check(InstallCredentials(r.state, must(ca.Certify("n1", pki.Decode(must(PublicKey(r.state))), time.Now()))))
	for range servers {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		t.Cleanup(func() { l.Close() })
		r.servers = append(r.servers, l)
	}
	return r
}

func (r *rig) startMom() (stop func()) {
	o := Options{Name: "n1", State: r.state, Socket: filepath.Join(r.state, "s")}
	for _, l := range r.servers {
		o.Servers = append(o.Servers, l.Addr().String())
	}
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := Run(ctx, o); err != nil {
			r.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	r.Cleanup(stop)
	return stop
}

// accept returns the next connection that gets as far as a greeting.
func (r *rig) accept(server int) *link.Conn {
	for {
		c := link.NewConn(tls.Server(must(r.servers[server].Accept()), r.tls))
		r.Cleanup(func() { c.Close() })
		r.check(c.SetDeadline(time.Now().Add(time.Minute)))
		if _, err := link.Receive[link.Greeting](c, link.MaxReport); err == nil {
			return c
		}
	}
}

// session welcomes the mom. There is no hello if it hangs up.
func (r *rig) session(server int, w link.Welcome) (c *link.Conn, recalled []link.Recalled, hello *link.Hello) {
	c, w.Version = r.accept(server), link.Version
	r.check(link.Send(c, w))
	for {
		report, err := link.Receive[link.Report](c, link.MaxReport)
		if err != nil {
			return c, recalled, nil
		} else if report.Hello != nil {
			r.check(link.Send(c, link.Order{Config: &link.Config{BeatEvery: 50 * time.Millisecond, Silence: time.Hour}}))
			return c, recalled, report.Hello
		}
		recalled = append(recalled, *report.Recalled)
	}
}

// ended leaves a run folder as a supervisor would.
func (r *rig) ended(store string, number int64) (link.Key, runfolder.Folder) {
	j := &job.Job{ID: job.NewID(number), Modified: time.Now(), Attempt: &job.Attempt{Number: 1, Parts: make([]job.Part, 1)}}
	o := &runfolder.Order{Start: link.Start{Job: j, Payload: job.Payload{Variables: [][]byte{[]byte("A=1")}}}}
	o.Folder = runfolder.In(filepath.Join(r.state, runsDir), runfolder.StoreTag(store), o.Key())
	r.check(os.MkdirAll(filepath.Dir(string(o.Folder)), 0o755))
	must(o.Folder.Claim(must(json.Marshal(o)), "", new(runfolder.Reserve), func() bool { return true })).Release()
	r.check(os.WriteFile(o.Folder.File(runfolder.Script), []byte("exit 7"), 0o700))
	r.check(o.Folder.Record(link.Progress{Key: o.Key(), Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: 7}}}))
	return o.Key(), o.Folder
}

// order returns once the mom has taken the orders in, which its next beat shows.
func (r *rig) order(c *link.Conn, orders ...link.Order) {
	r.check(link.Send(c, append(orders, link.Order{Config: &link.Config{Revision: 99, BeatEvery: time.Second, Silence: time.Hour}})...))
	for {
		if beat := must(link.Receive[link.Report](c, link.MaxReport)).Beat; beat != nil && beat.Revision == 99 {
			return
		}
	}
}

func TestOnlyTheAttemptsOwnServerIsHeard(t *testing.T) {
	r := newRig(t, 1)
	key, _ := r.ended("ours", 0)
	stop := r.startMom()
	c, _, _ := r.session(0, link.Welcome{Store: "ours", Epoch: 5})
	c.Close()

	c, _, hello := r.session(0, link.Welcome{Store: "empty", Epoch: 1})
	if hello == nil || len(hello.Attempts) != 0 {
		t.Fatalf("an empty store is told %+v", hello)
	}
	r.order(c, link.Order{Forget: &key})
	stop()

	r.startMom()
	if _, _, hello := r.session(0, link.Welcome{Store: "ours", Epoch: 4}); hello != nil {
		t.Error("a deposed server got a session")
	}
	if _, _, hello := r.session(0, link.Welcome{Store: "ours", Epoch: 6}); hello == nil || len(hello.Attempts) != 1 || hello.Attempts[0].Result.Exit.Code != 7 {
		t.Errorf("the attempt's own store is told %+v", hello)
	}
}

func TestRestoredServerHearsWhatRanSinceItsBackup(t *testing.T) {
	r, backup := newRig(t, 1), time.Now()
	var forget []link.Order
	var folders []runfolder.Folder
	for number, modified := range []time.Time{backup.Add(-time.Second), backup} {
		key, folder := r.ended("ours", int64(number))
		forget, folders = append(forget, link.Order{Forget: &key, Keep: &job.Job{ID: key.Job, Modified: modified}}), append(folders, folder)
	}
	stale, folder := r.ended("ours", 2)
	forget, folders = append(forget, link.Order{Forget: &stale}), append(folders, folder)
	r.ended("ours", 3)
	r.ended("theirs", 4)
	stop := r.startMom()
	c, recalled, _ := r.session(0, link.Welcome{Store: "ours"})
	if r.order(c, forget...); recalled != nil {
		t.Errorf("recalled unasked: %v", recalled)
	}
	for _, folder := range folders {
		for _, err := os.Stat(string(folder)); err == nil; _, err = os.Stat(string(folder)) {
			time.Sleep(time.Millisecond)
		}
	}
	stop()

	r.startMom()
	_, recalled, _ = r.session(0, link.Welcome{Store: "ours", RecallSince: backup})
	var numbers []int64
	for _, r := range recalled {
		numbers = append(numbers, r.Job.ID.Number())
	}
	if slices.Sort(numbers); !slices.Equal(numbers, []int64{1, 2, 3}) {
		t.Fatalf("recalled %v", numbers)
	}
	if p := recalled[2].Payload; string(p.Script) != "exit 7" || string(p.Variables[0]) != "A=1" {
		t.Errorf("the running job's payload is %+v", p)
	}
}

func TestSilentServerIsLeftForOneThatAnswers(t *testing.T) {
	r := newRig(t, 2)
	r.startMom()
	r.session(0, link.Welcome{Store: "ours", Epoch: 1})
	command := must(net.Dial("unix", filepath.Join(r.state, "s")))
	defer command.Close()
	r.accept(0) // the relayed call, which is never answered; nor is any beat

	if _, _, hello := r.session(1, link.Welcome{Store: "ours", Epoch: 2}); hello == nil {
		t.Fatal("no session with the new leader")
	}
	r.check(command.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := command.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the call to the silent server ended with %v", err)
	}
}
