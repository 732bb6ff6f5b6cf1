package head

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// rig is a real server. The test holds its hosts' keys, and so can say whatever a host could.
type rig struct {
	testing.TB
	dir, address string
	root         *api.Client
	keys         sync.Map // of *tls.Config, by host
	stop         func()
	unreadable   error // if set, what reading the folder fails with
}

func rigSpec() *spec.Spec {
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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t testing.TB, config *spec.Spec) *rig {
	dir, err := os.MkdirTemp("", "rig") // short enough for a socket
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	r := &rig{TB: t, dir: dir, address: "127.0.0.1:0", root: api.NewClient(filepath.Join(dir, "sock"))}
	must(t, r.start(config))
	return r
}

func (r *rig) start(config *spec.Spec) error {
	l, err := net.Listen("tcp", r.address)
	must(r, err)
	r.address = l.Addr().String()
	compile := spec.Compiler(func(spec.Files) (*spec.Spec, []spec.Finding) { return config, nil })
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		defer l.Close()
		ended <- Run(ctx, Options{
			StateDir: filepath.Join(r.dir, "state"), Socket: filepath.Join(r.dir, "sock"), Listener: l, Host: "head",
			Log: zerolog.Nop(), Ready: func() { close(ready) }, Alive: func() {},
			ConfigOptions: ConfigOptions{
				Folder: filepath.Join(r.dir, "config"), Compile: compile, CompileData: compile,
				Read:  func(string) (spec.Files, error) { return spec.Files{"cluster.cue": nil}, r.unreadable },
				Watch: func(context.Context, string, func()) error { return nil },
			},
		})
	}()
	select {
	case err := <-ended:
		cancel()
		l.Close()
		return err
	case <-ready:
	}
	r.stop = sync.OnceFunc(func() {
		cancel()
		must(r, <-ended)
	})
	r.Cleanup(r.stop)
	return nil
}

// enrol gives a host a new key.
func (r *rig) enrol(host string) *tls.Config {
	dir, err := os.MkdirTemp(r.dir, host)
	must(r, err)
	key, err := pki.PublicKey(dir)
	must(r, err)
	credentials, err := r.root.Enrol(context.Background(), host, api.Enrolment{PublicKey: key})
	must(r, err)
	must(r, pki.Install(dir, credentials))
	config, err := pki.ClientConfig(dir)
	must(r, err)
	r.keys.Store(host, config)
	return config
}

func (r *rig) key(host string) *tls.Config {
	if config, ok := r.keys.Load(host); ok {
		return config.(*tls.Config)
	}
	return r.enrol(host)
}

func (r *rig) dial(config *tls.Config, g link.Greeting) (*link.Conn, error) {
	raw, err := tls.Dial("tcp", r.address, config)
	if err != nil {
		return nil, err
	}
	conn := link.NewConn(raw)
	return conn, link.Send(conn, g)
}

// as is a user's client on a host, relayed as its mom would.
func (r *rig) as(name, host string) *api.Client {
	user, config := account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: name}}}, r.key(host)
	if name == "root" {
		user.UID = 0
	}
	return &api.Client{Dial: func(context.Context) (net.Conn, error) {
		return r.dial(config, link.Greeting{Version: link.Version, Relay: &user})
	}}
}

// greet opens a connection that the server answers, and returns its refusal if it has one.
func (r *rig) greet(config *tls.Config, g link.Greeting) (*link.Conn, error) {
	conn, err := r.dial(config, g)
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

// session connects as a healthy node.
func (r *rig) session(host string) *link.Conn {
	conn, err := r.greet(r.key(host), link.Greeting{Version: link.Version, Session: true})
	must(r, err)
	must(r, link.Send(conn, link.Report{Hello: &link.Hello{Spool: host}}, link.Report{Beat: &link.Beat{}}))
	return conn
}

// order reads up to the first order that is wanted.
func (r *rig) order(conn *link.Conn, wanted func(link.Order) bool) link.Order {
	for {
		o, err := link.Receive[link.Order](conn, link.MaxOrder)
		if must(r, err); wanted(o) {
			return o
		}
	}
}

func submission() *api.Submission {
	return &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/", Payload: job.Payload{Variables: [][]byte{[]byte("TOKEN=secret")}}}
}

func (r *rig) job(id string) api.Job {
	list, err := r.root.Jobs(context.Background(), api.JobQuery{ID: id})
	must(r, err)
	return list.Jobs[0]
}

// ask makes a request whose body is JSON text.
func ask(c *api.Client, method, path, body string) error {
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

func refusedWith(err error, code api.Code) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}
