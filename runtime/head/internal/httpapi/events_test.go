package httpapi_test

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// follower reads a stream of events until the test ends.
type follower struct {
	*testing.T
	events chan api.Event
	ended  chan error
}

func follow(t *testing.T, c *api.Client, q api.EventQuery) follower {
	t.Helper()
	f := follower{t, make(chan api.Event, 1000), make(chan error, 1)}
	c.Patience = time.Minute
	go func() {
		f.ended <- c.Events(t.Context(), q, func(e api.Event) error {
			f.events <- e
			return nil
		})
	}()
	if q.After == "" {
		f.gets("ready")
	}
	return f
}

// gets checks the next events, each as "KIND ID STATE INDICES STATUS" without what it lacks. It returns the last.
func (f follower) gets(wanted ...string) (e api.Event) {
	f.Helper()
	for _, want := range wanted {
		select {
		case e = <-f.events:
		case err := <-f.ended:
			f.Fatalf("want %q, but the stream ended: %v", want, err)
		case <-time.After(time.Minute):
			f.Fatalf("want %q, but nothing came", want)
		}
		got := string(e.Kind)
		if e.ID != nil {
			got = strings.TrimSpace(fmt.Sprintf("%s %s %s %s", e.Kind, e.ID, e.State, e.Indices))
		}
		if e.ExitStatus != nil {
			got += fmt.Sprint(" ", *e.ExitStatus)
		}
		if got != want {
			f.Fatalf("got %q, want %q", got, want)
		}
	}
	return e
}

func submitAs(r *headtest.Rig, owner string, change func(*api.Submission)) {
	sub := headtest.Submission()
	change(sub)
	_, err := r.As(owner, "login").Submit(r.Context(), sub)
	headtest.Must(r, err)
}

func plainJob(*api.Submission) {}

func endAttempt(r *headtest.Rig, node *link.Conn, id job.ID, attempt int, result job.Result) {
	p := link.Progress{Key: link.Key{Job: id, Attempt: attempt}, Stage: job.Exited, Result: &result}
	headtest.Must(r, link.Send(node, link.Report{Progress: []link.Progress{p}}))
}

func TestEventsTellAJobsLife(t *testing.T) {
	config := headtest.Spec()
	config.Queues["long"] = spec.Queue{Enabled: true, Started: true}
	r := headtest.New(t, config)
	n1 := r.Session("n1")
	ctx, alice := t.Context(), r.As("alice", "login")
	all := follow(t, r.Root, api.EventQuery{})
	batch := follow(t, alice, api.EventQuery{Queues: []string{"batch"}})

	submitAs(r, "alice", func(s *api.Submission) { s.Hold = true })
	first := all.gets("submitted 0 H")
	if first.Owner != "alice" || first.Queue != "batch" || first.Name != "job" || first.Server != "lab" || first.Holds != job.UserHold {
		t.Errorf("the event is %+v", first)
	}
	headtest.Must(t, alice.Alter(ctx, "0", api.Alteration{Options: job.Options{Queue: "long"}}))
	headtest.Must(t, alice.Release(ctx, "0", api.HoldChange{Holds: job.UserHold}))
	all.gets("moved 0 H", "released 0 Q", "started 0 R")
	if state := r.Job("0").State; state != job.StateRunning {
		t.Errorf("the event came before the listing has it: %s", state)
	}
	headtest.Must(t, r.Root.Rerun(ctx, "0"))
	endAttempt(r, n1, job.NewID(0), 1, job.Result{Cause: job.Stopped})
	all.gets("requeued 0 Q 271", "started 0 R")
	endAttempt(r, n1, job.NewID(0), 2, job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: 3}})
	all.gets("ended 0 C 3")

	submitAs(r, "alice", plainJob)
	submitAs(r, "alice", plainJob)
	headtest.Must(t, alice.Hold(ctx, "2", api.HoldChange{Holds: job.UserHold}))
	headtest.Must(t, alice.Delete(ctx, "2", api.Deletion{}))
	headtest.Must(t, alice.Delete(ctx, "1", api.Deletion{}))
	endAttempt(r, n1, job.NewID(1), 1, job.Result{Cause: job.Stopped})
	all.gets("submitted 1 Q", "started 1 R", "submitted 2 Q", "held 2 H", "deleted 2 C", "deleted 1 C 271")
	batch.gets("submitted 0 H", "moved 0 H", "submitted 1 Q")

	follow(t, alice, api.EventQuery{After: first.Cursor, IDs: []string{"0.lab"}}).gets("moved 0 H", "released 0 Q")
	r.Stop()
	headtest.Must(t, r.Start(config))
	all.gets("missed")
	submitAs(r, "alice", plainJob)
	all.gets("submitted 3 Q")
}

func TestEventsOfAnArray(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	n1 := r.Session("n1")
	ctx, alice := t.Context(), r.As("alice", "login")
	array := follow(t, alice, api.EventQuery{IDs: []string{"0"}})
	second := follow(t, alice, api.EventQuery{IDs: []string{"0[2]"}})
	last := follow(t, alice, api.EventQuery{IDs: []string{"0[999999]"}})

	submitAs(r, "alice", func(s *api.Submission) { s.Indices = idset.Range(1, 999_999) })
	array.gets("submitted 0[] Q 1-999999", "started 0[1] R", "started 0[] R")
	headtest.Must(t, alice.Hold(ctx, "0[]", api.HoldChange{Holds: job.UserHold, Indices: idset.Range(2, 3)}))
	headtest.Must(t, alice.Release(ctx, "0[2]", api.HoldChange{Holds: job.UserHold}))
	headtest.Must(t, alice.Delete(ctx, "0[]", api.Deletion{Indices: idset.Range(3, 999_999)}))
	array.gets("elementsHeld 0[] R 2-3", "elementsReleased 0[] R 2", "elementsDeleted 0[] R 3-999999")
	endAttempt(r, n1, job.NewID(0).Element(1), 1, job.Result{Cause: job.ScriptEnded})
	array.gets("ended 0[1] C 0", "changed 0[] Q", "started 0[2] R", "changed 0[] R")
	endAttempt(r, n1, job.NewID(0).Element(2), 1, job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: 1}})
	array.gets("ended 0[2] C 1", "ended 0[] C 1")
	second.gets("submitted 0[] Q 1-999999", "elementsHeld 0[] R 2-3", "elementsReleased 0[] R 2", "started 0[2] R", "ended 0[2] C 1")
	last.gets("submitted 0[] Q 1-999999", "elementsDeleted 0[] R 3-999999")
}

func TestEventsFollowTheCallersPresentRights(t *testing.T) {
	config := headtest.Spec()
	config.Accounts = map[string]spec.Account{"chem": {Coordinators: []string{"pi"}}, "arts": {}}
	r := headtest.New(t, config)
	readers := map[string]follower{}
	for _, user := range []string{"bob", "pi", "otto"} {
		readers[user] = follow(t, r.As(user, "admin"), api.EventQuery{})
	}
	ofBob := follow(t, r.Root, api.EventQuery{Owners: []string{"bob"}})
	onLogin := follow(t, r.As("bob", "login"), api.EventQuery{})
	submit := func(owner, account string) {
		sub := headtest.Submission()
		sub.Account = account
		_, err := r.As(owner, "admin").Submit(t.Context(), sub)
		headtest.Must(t, err)
	}
	submit("alice", "chem")
	submit("bob", "arts")
	readers["bob"].gets("submitted 1 Q")
	readers["pi"].gets("submitted 0 Q")
	readers["otto"].gets("submitted 0 Q", "submitted 1 Q")
	ofBob.gets("submitted 1 Q")
	onLogin.gets("submitted 1 Q")

	narrower := headtest.Spec()
	narrower.Accounts = map[string]spec.Account{"chem": {}, "arts": {}}
	narrower.Server.Operators = nil
	narrower.Server.SubmitHosts = []string{"admin"}
	r.Reconfigure(narrower)
	submit("alice", "chem")
	submit("pi", "arts")
	submit("otto", "arts")
	submit("bob", "arts")
	readers["pi"].gets("submitted 3 Q")
	readers["otto"].gets("submitted 4 Q")
	select {
	case e := <-onLogin.events:
		t.Errorf("a host that has left the cluster gets %+v", e)
	case err := <-onLogin.ended:
		if !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("its stream ends with %v", err)
		}
	}
}

func TestEventsWithAToken(t *testing.T) {
	withCoordinators := func(names ...string) *spec.Spec {
		config := headtest.Spec()
		config.Web = spec.Web{Listen: "127.0.0.1:0"}
		config.Accounts = map[string]spec.Account{"chem": {Coordinators: names}}
		return config
	}
	r := headtest.New(t, withCoordinators("cora"))
	inChem := func(s *api.Submission) { s.Account = "chem" }
	cora := r.As("cora", "login")
	token, err := cora.CreateToken(t.Context(), api.NewToken{ReadOnly: true})
	headtest.Must(t, err)
	portal, err := api.NewWebClient(token.URL, token.Secret, nil)
	headtest.Must(t, err)
	reader := follow(t, portal, api.EventQuery{})
	submitAs(r, "alice", inChem)
	reader.gets("submitted 0 Q")

	r.Reconfigure(withCoordinators())
	submitAs(r, "alice", inChem)
	submitAs(r, "cora", inChem)
	reader.gets("submitted 2 Q")

	headtest.Must(t, cora.RevokeToken(t.Context(), token.ID))
	if err := <-reader.ended; !headtest.RefusedWith(err, api.Unauthorized) {
		t.Errorf("the stream of a revoked token ends with %v", err)
	}
}

func TestEventsOnTheWire(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	first := follow(t, r.Root, api.EventQuery{})
	submitAs(r, "alice", plainJob)
	submitAs(r, "alice", plainJob)
	cursor := first.gets("submitted 0 Q").Cursor

	conn, err := r.Root.Dial(t.Context())
	headtest.Must(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "GET /v1/events?after=older HTTP/1.0\r\nLast-Event-ID: %s\r\n\r\n", cursor)
	headtest.Must(t, err)
	var text string
	for lines := bufio.NewScanner(conn); !strings.Contains(text, "data: ") && lines.Scan(); {
		text += lines.Text() + "\n"
	}
	next := "\n\nid: " + first.gets("submitted 1 Q").Cursor + "\ndata: {\"kind\":\"submitted\","
	if !strings.Contains(text, "Content-Type: text/event-stream\n") || !strings.Contains(text, next) {
		t.Errorf("the answer is:\n%s", text)
	}
}

func TestEventsGoOnWithoutAReaderThatStalls(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	submitAs(r, "alice", func(s *api.Submission) { s.Indices = idset.Range(0, 20_000) })
	stalled, err := api.Open[api.None](t.Context(), r.Root, "GET", "/v1/events", nil)
	headtest.Must(t, err)
	defer stalled.Close()
	var even []int
	for i := range 10_000 {
		even = append(even, 2*i)
	}
	// Events with so many ranges soon fill both the connection and the feed.
	scattered := api.HoldChange{Holds: job.UserHold, Indices: idset.Of(even...)}
	for range 75 {
		headtest.Must(t, r.Root.Hold(t.Context(), "0[]", scattered))
		headtest.Must(t, r.Root.Release(t.Context(), "0[]", scattered))
	}
	headtest.Must(t, stalled.SetDeadline(time.Now().Add(time.Minute)))
	lines := bufio.NewReader(stalled)
	readUpTo := func(text string) {
		for line := ""; !strings.Contains(line, text); {
			line, err = lines.ReadString('\n')
			headtest.Must(t, err)
		}
	}
	readUpTo(`"kind":"missed"`)
	submitAs(r, "alice", plainJob)
	readUpTo(`"kind":"submitted"`)
}

func TestEventsRefuseBadQueriesAndTooManyStreams(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	alice := r.As("alice", "login")
	for query, code := range map[string]api.Code{
		"id=x": api.InvalidRequest, "id=": api.InvalidRequest, "owner=": api.InvalidRequest, "user=bob": api.InvalidRequest, "id=%zz": api.InvalidRequest,
		"id=1.other": api.UnknownJob, "queue=none": api.UnknownQueue,
		strings.Repeat("id=1&", api.MaxEventFilters+1): api.InvalidRequest,
	} {
		if err := headtest.Ask(alice, "GET", "/v1/events?"+query, ""); !headtest.RefusedWith(err, code) {
			t.Errorf("%.20s: %v", query, err)
		}
	}
	var open []*api.Stream
	for range 32 {
		stream, err := api.Open[api.None](t.Context(), alice, "GET", "/v1/events", nil)
		headtest.Must(t, err)
		defer stream.Close()
		open = append(open, stream)
	}
	if err := headtest.Ask(alice, "GET", "/v1/events", ""); !headtest.RefusedWith(err, api.Busy) {
		t.Errorf("one more stream: %v", err)
	}
	headtest.Must(t, headtest.Ask(r.As("bob", "login"), "GET", "/v1/events", ""))
	open[0].Close()
	follow(t, alice, api.EventQuery{})
}
