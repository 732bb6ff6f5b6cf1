package web

import (
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// cluster is the real state machine and store, with nodes that accept jobs and never end them.
type cluster struct {
	testing.TB
	*state.State
	db   *store.Bolt
	view *state.View
	site *Site
	// visitor is who asks for pages: at first somebody on loopback who is not logged in.
	visitor visitor.Visitor
}

var root = access.Caller{User: account.User{Name: "root"}, Host: "head", Role: access.Root}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCluster takes the JSON of a configuration, which is laid over the defaults.
func newCluster(t testing.TB, start time.Time, config string) *cluster {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	machine, err := state.Load(db, state.Site{Host: "head", Epoch: 1}, start)
	must(t, err)
	s := &spec.Spec{
		Server: spec.Server{
			Name: "lab", DefaultQueue: "batch", Scheduling: true, QueryOtherJobs: true, MaxArraySize: 1 << 20,
			KeepCompleted: 300, KeepHistory: 3600, NodeDownAfter: 20, NodeLostAfter: 1 << 20, MaxStartFailures: 3,
		},
		Queues: map[string]spec.Queue{"batch": {Enabled: true, Started: true}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
	must(t, json.Unmarshal([]byte(config), s))
	c := &cluster{TB: t, State: machine, db: db, visitor: visitor.Visitor{Origin: visitor.Origin{OnLoopback: true, Secure: true}}}
	c.Revise(api.Source{}, state.Overlay{InForce: s})
	for _, n := range s.ExpandNodes() {
		c.Connect(n.Name, link.Hello{Facts: api.Facts{Mem: 256 << 30}})
		c.Beat(n.Name, link.Beat{})
	}
	c.turn()
	c.site = NewSite(func() *state.View { return c.view }, db, zerolog.New(zerolog.NewTestWriter(t)))
	return c
}

func (c *cluster) turn() {
	var batch state.Batch
	batch, c.view = c.Finish()
	must(c, c.db.Commit(batch.Groups))
	if c.site != nil {
		c.site.totals.last, c.site.lists.last = nil, nil
	}
}

func (c *cluster) store(sample store.Group) error { return c.db.Commit([]store.Group{sample}) }

// submit takes the JSON of an api.Submission.
func (c *cluster) submit(user, submission string) job.ID {
	c.Helper()
	sub := &api.Submission{WorkDir: "/home/" + user, Options: job.Options{Name: "job"}, Payload: job.Payload{Script: []byte("true")}}
	must(c, json.Unmarshal([]byte(submission), sub))
	owner := account.User{Name: user, UID: 1000, Groups: []account.Group{{Name: "staff"}}}
	id, err := c.Submit(access.Caller{User: owner, Host: "head"}, owner, sub, nil)
	must(c, err)
	return id
}

// as is the cluster for a user who is logged in, with the rights that the configuration gives them on the server's host.
// It is for asking for pages: change the cluster through c itself.
func (c *cluster) as(user string) *cluster {
	caller, _ := c.view.Settings.Access.Identify(account.User{Name: user, UID: 1000, Groups: []account.Group{{Name: "staff"}}}, "head")
	return c.visitedBy(visitor.Visitor{LoggedIn: true, Caller: caller})
}

// fromAfar is the cluster for somebody on another host who is not logged in.
func (c *cluster) fromAfar() *cluster { return c.visitedBy(visitor.Visitor{}) }

func (c *cluster) visitedBy(who visitor.Visitor) *cluster {
	visited := *c
	visited.visitor = who
	return &visited
}

// page is an answer of the site.
type page struct {
	testing.TB
	*httptest.ResponseRecorder
}

func (c *cluster) get(path string) page {
	c.Helper()
	return c.answers(http.StatusOK, "GET", path)
}

func (c *cluster) answers(status int, method, path string) page {
	c.Helper()
	p := page{c, httptest.NewRecorder()}
	c.site.ServeHTTP(p.ResponseRecorder, visitor.With(httptest.NewRequest(method, path, nil), c.visitor))
	if p.Code != status {
		c.Fatalf("%s %s: status %d, want %d: %s", method, path, p.Code, status, p.text())
	}
	return p
}

var tags = regexp.MustCompile(`<[^>]*>`)

// text is what a reader sees, on one line.
func (p page) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(p.Body.String(), " ")), " "))
}

func (p page) says(texts ...string) page {
	p.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.Errorf("want %q in: %.3000s", text, p.text())
		}
	}
	return p
}

// omits looks at the markup too.
func (p page) omits(texts ...string) {
	p.Helper()
	for _, text := range texts {
		if strings.Contains(p.Body.String(), text) {
			p.Errorf("want no %q in: %.3000s", text, p.text())
		}
	}
}
