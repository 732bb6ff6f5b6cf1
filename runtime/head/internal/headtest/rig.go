// Package headtest runs a real server for the tests of its parts, and plays its hosts and users.
package headtest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/porttest"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Rig is a real server. The test holds its hosts' keys, and so can say whatever a host could.
type Rig struct {
	testing.TB
	Dir, Address string
	Root         *api.Client
	keys         sync.Map // of *tls.Config, by host
	Stop         func()
	Unreadable   error // if set, what reading the folder fails with
	// Users are those whom the server's host knows, as a token or login needs. A change takes effect with Start.
	Users map[string]account.User
	// Adjust, if set, changes the options with which Start runs the server.
	Adjust func(*head.Options)

	config atomic.Pointer[spec.Spec] // what any files compile to
}

// User is the one whom As plays.
func User(name string) account.User {
	user := account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: name}}}
	if name == "root" {
		user.UID = 0
	}
	return user
}

// Spec is a cluster of two nodes and two submit hosts, with a manager and an operator.
func Spec() *spec.Spec {
	return &spec.Spec{
		Server: spec.Server{
			Name: "lab", Hosts: []string{"head"}, DefaultQueue: "batch", Scheduling: true, QmgrEdits: true,
			SubmitHosts: []string{"login", "admin"}, ManagerHosts: []string{"admin"},
			Managers: []string{"mia"}, Operators: []string{"otto"},
			MaxArraySize: 1_000_000, KeepCompleted: 300, KeepHistory: 3600, NodeDownAfter: 600, NodeLostAfter: 600,
		},
		Nodes:  map[string]spec.Node{"n[1-2]": {NP: 1}},
		Queues: map[string]spec.Queue{"batch": {Enabled: true, Started: true}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// New starts a server, which ends with the test.
func New(t testing.TB, config *spec.Spec) *Rig {
	r := Unstarted(t)
	Must(t, r.Start(config))
	return r
}

// Unstarted is a rig to adjust before Start.
func Unstarted(t testing.TB) *Rig {
	dir, err := os.MkdirTemp("", "rig") // short enough for a socket
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	r := &Rig{TB: t, Dir: dir, Address: porttest.Reserve(t), Root: api.NewClient(filepath.Join(dir, "sock"))}
	r.Users = map[string]account.User{}
	for _, name := range []string{"alice", "bob", "cora", "mia", "otto"} {
		r.Users[name] = User(name)
	}
	return r
}

// Start returns once the server answers, or has failed to.
func (r *Rig) Start(config *spec.Spec) error {
	l := porttest.Listen(r, r.Address)
	r.config.Store(config)
	compile := spec.Compiler(func(spec.Files) (*spec.Spec, []spec.Finding) { return r.config.Load(), nil })
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		defer l.Close()
		options := head.Options{
			StateDir: filepath.Join(r.Dir, "state"), Socket: filepath.Join(r.Dir, "sock"), Listener: l, Host: "head",
			Log: zerolog.Nop(), Ready: sync.OnceFunc(func() { close(ready) }), Alive: func() {}, Users: r.Users,
			ConfigOptions: head.ConfigOptions{
				Folder: filepath.Join(r.Dir, "config"), Compile: compile, CompileData: compile,
				Read:  func(string) (spec.Files, error) { return spec.Files{"cluster.cue": nil}, r.Unreadable },
				Watch: func(context.Context, string, func()) error { return nil },
			},
		}
		if r.Adjust != nil {
			r.Adjust(&options)
		}
		ended <- head.Run(ctx, options)
	}()
	select {
	case err := <-ended:
		cancel()
		l.Close()
		return err
	case <-ready:
	}
	r.Stop = sync.OnceFunc(func() {
		cancel()
		Must(r, <-ended)
	})
	r.Cleanup(r.Stop)
	return nil
}

// Reconfigure puts another configuration in force, as an apply would.
func (r *Rig) Reconfigure(config *spec.Spec) {
	r.config.Store(config)
	commit := api.Commit{Files: spec.Files{"cluster.cue": fmt.Appendf(nil, "// %p", config)}, AllowRemoval: true, DryRun: true}
	planned, err := r.Root.Commit(r.Context(), commit)
	Must(r, err)
	commit.Base, commit.DryRun = planned.Base, false
	_, err = r.Root.Commit(r.Context(), commit)
	Must(r, err)
}

// Enrol gives a host a new key.
func (r *Rig) Enrol(host string) *tls.Config {
	dir, err := os.MkdirTemp(r.Dir, host)
	Must(r, err)
	key, err := pki.PublicKey(dir)
	Must(r, err)
	credentials, err := r.Root.Enrol(context.Background(), host, api.Enrolment{PublicKey: key})
	Must(r, err)
	Must(r, pki.Install(dir, credentials))
	config, err := pki.ClientConfig(dir)
	Must(r, err)
	r.keys.Store(host, config)
	return config
}

// Key is how a host connects. It is enrolled if need be.
func (r *Rig) Key(host string) *tls.Config {
	if config, ok := r.keys.Load(host); ok {
		return config.(*tls.Config)
	}
	return r.Enrol(host)
}

// Dial connects and greets.
func (r *Rig) Dial(config *tls.Config, g link.Greeting) (*link.Conn, error) {
	raw, err := tls.Dial("tcp", r.Address, config)
	if err != nil {
		return nil, err
	}
	conn := link.NewConn(raw)
	return conn, link.Send(conn, g)
}

// As is a user's client on a host, relayed as its mom would.
func (r *Rig) As(name, host string) *api.Client {
	user := User(name)
	config := r.Key(host)
	return &api.Client{Dial: func(context.Context) (net.Conn, error) {
		return r.Dial(config, link.Greeting{Version: link.Version, Relay: &user})
	}}
}

// Greet opens a connection that the server answers, and returns its refusal if it has one.
func (r *Rig) Greet(config *tls.Config, g link.Greeting) (*link.Conn, error) {
	conn, err := r.Dial(config, g)
	if err != nil {
		return nil, err
	}
	r.Cleanup(func() { conn.Close() })
	w, err := link.Receive[link.Welcome](conn, link.MaxOrder)
	if err == nil && w.Refusal != nil {
		err = w.Refusal
	}
	return conn, err
}

// Session connects as a healthy node.
func (r *Rig) Session(host string) *link.Conn {
	conn, err := r.Greet(r.Key(host), link.Greeting{Version: link.Version, Session: true})
	Must(r, err)
	Must(r, link.Send(conn, link.Report{Hello: &link.Hello{Spool: host}}, link.Report{Beat: &link.Beat{}}))
	return conn
}

// Order reads up to the first order that is wanted.
func (r *Rig) Order(conn *link.Conn, wanted func(link.Order) bool) link.Order {
	for {
		o, err := link.Receive[link.Order](conn, link.MaxOrder)
		Must(r, err)
		if wanted(o) {
			return o
		}
	}
}

// Submission is a small job with a secret in its environment.
func Submission() *api.Submission {
	return &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/", Payload: job.Payload{Variables: [][]byte{[]byte("TOKEN=secret")}}}
}

// Job is a job as root sees it.
func (r *Rig) Job(id string) api.Job {
	list, err := r.Root.Jobs(context.Background(), api.JobQuery{ID: id})
	Must(r, err)
	return list.Jobs[0]
}

// Ask makes a request whose body is JSON text.
func Ask(c *api.Client, method, path, body string) error {
	var in *json.RawMessage
	if body != "" {
		in = new(json.RawMessage(body))
	}
	stream, err := api.Open(context.Background(), c, method, path, in)
	if err == nil {
		stream.Close()
	}
	return err
}

// RefusedWith reports whether the server answered with that code.
func RefusedWith(err error, code api.Code) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}

// NewBusy has alice's job 0 started on n1, and her job 1 and bob's job 2 waiting.
func NewBusy(t *testing.T) (r *Rig, n1 *link.Conn) {
	r = New(t, Spec())
	n1 = r.Session("n1")
	for _, owner := range []string{"alice", "alice", "bob"} {
		_, err := r.As(owner, "login").Submit(t.Context(), Submission())
		Must(t, err)
	}
	r.Order(n1, func(o link.Order) bool { return o.Start != nil })
	return r, n1
}

// Backup takes one.
func (r *Rig) Backup() []byte {
	stream, err := r.Root.Backup(r.Context())
	Must(r, err)
	defer stream.Close()
	backup, err := io.ReadAll(stream)
	Must(r, err)
	return backup
}

// StoredRecords copies a stopped server's store.
func StoredRecords(t *testing.T, path string) store.Group {
	db, err := store.Open(path)
	Must(t, err)
	defer db.Close()
	all := store.Group{{Key: "\x00", End: store.EndOfEverything}}
	Must(t, db.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		all = append(all, store.Op{Key: key, Value: bytes.Clone(value)})
		return nil
	}))
	return all
}

// AttemptKey names the job's current attempt.
func AttemptKey(j *job.Job) link.Key { return link.Key{Job: j.ID, Attempt: j.Attempt.Number} }
