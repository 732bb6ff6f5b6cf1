package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/httpapi"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// forgetful is a store that keeps no change.
type forgetful struct{ store.Store }

func (forgetful) Commit([]store.Group) error { return nil }

// serve starts the real loop and routes on what the cluster has stored.
func (c *cluster) serve(db store.Store) (*httpapi.Server, *loop.Loop) {
	l, err := loop.Load(db, state.Site{Host: "head", Epoch: 1}, zerolog.Nop())
	must(c, err)
	dir, err := os.MkdirTemp("", "web") // short enough for a socket
	must(c, err)
	ctx, stop := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	c.Cleanup(func() {
		stop()
		tasks.Wait()
		os.RemoveAll(dir)
	})
	effects := loop.Effects{Decided: func(state.Batch) func(bool) { return func(bool) {} }, Discarded: func() {}}
	tasks.Go(func() { _ = l.Run(ctx, effects) })
	must(c, l.Do(func(*state.State) error { return nil }))
	owner := account.User{Name: "secret-owner", UID: 1000, Groups: []account.Group{{Name: "staff"}}}
	jobs := &httpapi.Jobs{Loop: l, Store: db, Users: &account.Directory{Known: map[string]account.User{owner.Name: owner}}}
	calls, err := httpapi.Listen(ctx, httpapi.Options{Socket: dir + "/sock", Host: "head", View: l.View},
		jobs, &httpapi.Past{Store: db, Jobs: jobs}, &httpapi.Cluster{Loop: l}, &httpapi.Policy{Loop: l})
	must(c, err)
	tasks.Go(func() { calls.Serve(ctx) })
	return calls, l
}

// acting is fullOfSecrets, where actions last.
func acting(t *testing.T) *cluster {
	c := fullOfSecrets(t, true)
	calls, l := c.serve(c.db)
	c.site.view = l.View
	c.site.ClientOf = calls.ClientOf
	return c
}

func (c *cluster) inSession(who people) *cluster {
	v := c.visitorOf(who)
	if v.LoggedIn {
		v.Caller = v.Caller.Through(api.Token{Kind: api.BrowserSession, ID: v.Caller.Name}, []string{"staff"}, []string{"secret-account"})
	}
	return c.visitedBy(v)
}

var formKey = regexp.MustCompile(`name="key" value="(\w+)"`)

// fill opens a question and answers it.
func (c *cluster) fill(path, answers string) string {
	c.Helper()
	return answers + "&key=" + formKey.FindStringSubmatch(c.get(path).Body.String())[1]
}

// send posts a form to a site that a proxy serves under a path, and follows the redirect.
func (c *cluster) send(status int, path, form string) page {
	c.Helper()
	r := httptest.NewRequest("POST", path, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	p := page{c, httptest.NewRecorder()}
	c.site.ServeHTTP(p.ResponseRecorder, visitor.With(r, c.visitor))
	if p.Code != status {
		c.Fatalf("POST %s: status %d, want %d: %s", path, p.Code, status, p.text())
	}
	if status != http.StatusSeeOther {
		return p
	}
	public, err := url.Parse("/proxy" + path)
	must(c, err)
	next, err := public.Parse(p.Header().Get("Location"))
	must(c, err)
	within, ok := strings.CutPrefix(next.EscapedPath(), "/proxy")
	if !ok {
		c.Fatalf("POST %s leads out of the proxy's path, to %s", path, next)
	}
	return c.get(within)
}

// doubleClick sends one form twice.
func (c *cluster) doubleClick(path, answers string) page {
	c.Helper()
	form := c.fill(path, answers)
	c.send(http.StatusSeeOther, path, form)
	return c.send(http.StatusSeeOther, path, form)
}

// hasAudited checks all that sessions have entered in the audit trail.
func (c *cluster) hasAudited(want ...string) {
	c.Helper()
	trail, err := audit.List(c.Context(), c.db, api.AuditQuery{}, time.Time{})
	must(c, err)
	var got []string
	for _, e := range trail.Entries {
		if e.Via != "" {
			got = append(got, e.User+" "+string(e.Action))
		}
	}
	if !slices.Equal(got, want) {
		c.Errorf("the audit trail has %q, want %q", got, want)
	}
}

func TestActionsOnJobsAreMadeOnceAndAudited(t *testing.T) {
	c := acting(t)
	owner := c.inSession(theOwner)
	owner.doubleClick("/jobs/3/hold", "").says("You have put a hold on this job", "has a hold", "Release")
	c.inSession(anOperator).get("/jobs/3").omits("You have")
	c.inSession(aCoordinator).doubleClick("/jobs/3/release", "").says("You have released the user hold").omits("has a hold")
	owner.doubleClick("/jobs/2/requeue", "").says("back to its queue", "rerun at request of secret-owner")
	owner.get("/jobs/4/delete").says("Every unfinished element")
	owner.doubleClick("/jobs/4/delete", "").says("You have deleted this job", "3 deleted").omits("/delete")
	owner.doubleClick("/jobs/1/repeat", "walltime=2:00:00").says("submitted job 1 again", "6.lab secret-failed", "walltime=02:00:00")
	owner.doubleClick("/jobs/5/resubmit", "").says("failed elements of 5[] again", "7[].lab secret-sweep")
	c.inSession(aManager).doubleClick("/jobs/5%5B1%5D/repeat", "").says("8[].lab secret-sweep", "User secret-owner", "Indices 1")
	c.hasAudited("secret-owner hold", "cora release", "secret-owner rerun", "secret-owner delete", "secret-owner submit", "secret-owner submit", "mia submit")
	if payload, err := records.Payload(c.db, job.NewID(6)); err != nil || string(payload.Script) != "true" {
		t.Errorf("the new job's script is %q: %v", payload.Script, err)
	}
}

func TestRunAgainIsOfferedWhereItWorks(t *testing.T) {
	c := fullOfSecrets(t, true)
	c.Advance(time.Now().Add(time.Hour))
	c.turn()
	left := c.view
	calls, l := c.serve(c.db)
	c.site.view = l.View
	c.site.ClientOf = calls.ClientOf
	if left.Job(job.NewID(1)) != nil {
		t.Fatal("the failed job is still in qstat")
	}
	owner := c.inSession(theOwner)
	owner.get("/jobs/0").omits("Run again")
	owner.get("/jobs/1").says("Run again")
	owner.doubleClick("/jobs/1/repeat", "").says("submitted job 1 again", "6.lab secret-failed")
	owner.get("/jobs/5").says("Run again", "Run failed elements again")
	must(t, c.store(store.Group{store.DeletePrefix(records.PayloadKey(job.NewID(5)))}))
	owner.get("/jobs/5").omits("/repeat", "/resubmit")
	owner.get("/jobs/5%5B1%5D").omits("/repeat")
}

func TestRunAgainIsNotOfferedForARunThatCannotBeRequeued(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 4}}}`)
	c.submit("alice", `{}`)
	c.submit("alice", `{"noRerun": true}`)
	c.submit("alice", `{"noRerun": true, "indices": "1"}`)
	stopping := c.submit("alice", `{}`)
	c.turn()
	must(t, c.Delete(root, stopping, api.Deletion{}))
	c.turn()
	c.as("alice").get("/jobs/0").says("Run again")
	for _, id := range []string{"1", "2", "3"} {
		c.as("alice").get("/jobs/" + id).says("Delete").omits("Run again")
	}
}

func TestAnOperatorMarksAndReserves(t *testing.T) {
	c := acting(t)
	otto := c.inSession(anOperator)
	otto.doubleClick("/nodes/n1/offline", "note=<b>fan").says("taken this node offline", "by otto@head", "note: <b>fan").omits("<b>fan")
	otto.doubleClick("/nodes/n1/note", "note=disk").says("changed this node's note", "note: disk", "Clear")
	otto.doubleClick("/nodes/n1/clear", "note=").says("Take offline")
	if h := c.site.view().Host("n1"); h.Offline || h.Note != "" {
		t.Errorf("n1 is offline: %t, with the note %q", h.Offline, h.Note)
	}
	otto.doubleClick("/reserve", "nodes=n[1-2]&name=class&users=ann,+bo&end=2099-01-05T20:00").
		says("reserved 2 nodes as class.0", "overlap it, and run on: 2", "overlap it: secret-course.0", "for user ann, bo, until", "2099 20:00").omits("class.1")
	otto.doubleClick("/reservations/class.0/release", "").says("You have released class.0").omits("user ann")
	c.hasAudited("otto mark", "otto mark", "otto mark", "otto reserve", "otto unreserve")
}

func TestARefusedActionSaysWhyAndChangesNothing(t *testing.T) {
	c := acting(t)
	owner, otto := c.inSession(theOwner), c.inSession(anOperator)
	owner.get("/jobs/0/repeat").says("the script of 0 is no longer kept").omits("<button>Run")
	owner.send(http.StatusBadRequest, "/jobs/0/repeat", "key=k").says("no longer kept")
	owner.send(http.StatusBadRequest, "/jobs/2/repeat", "key=k").says("RUNNING")
	owner.send(http.StatusBadRequest, "/jobs/1/repeat", "key=k&walltime=soon").says("walltime cannot be read")
	owner.send(http.StatusBadRequest, "/jobs/1/delete", "key=k").says("COMPLETE")
	owner.send(http.StatusBadRequest, "/jobs/all/delete", "key=k")
	owner.send(http.StatusBadRequest, "/jobs/3/delete", "").says("incomplete")
	owner.send(http.StatusForbidden, "/jobs/4/release?holds=s", "key=k").says("only an operator")
	owner.send(http.StatusNotFound, "/jobs/99/hold", "key=k")
	for form, cause := range map[string]string{
		"nodes=":                         "name the nodes",
		"nodes=n1&users=ann+bo":          "put commas between the users",
		"nodes=n[1-3]":                   "n3 is not a compute node",
		"nodes=n1&end=2001-01-01T00:00":  "invalid timeframe",
		"nodes=ALL&end=0001-01-01T00:00": "is not a time",
	} {
		p := otto.send(http.StatusBadRequest, "/reserve", "key=k&name=typed&"+form).says(cause)
		p.linksTo(`value="typed`).omits("live.js")
	}
	for _, who := range []people{fromAfar, onLoopback, otherUser} {
		for _, path := range []string{"/jobs/2/delete", "/jobs/1/repeat", "/nodes/n1/offline", "/reserve"} {
			c.inSession(who).send(http.StatusForbidden, path, "key=k&nodes=n1")
		}
	}
	c.hasAudited()
	if v := c.site.view(); v.Job(job.NewID(2)).Attempt.Stop != nil || v.Host("n1").Offline || v.Job(job.NewID(6)) != nil {
		t.Error("a refused action has taken effect")
	}
}
