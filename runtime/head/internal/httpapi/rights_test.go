package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestEachRequestNeedsItsRight(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	// In rising order of rights. Each request is refused to all before the one named.
	callers := []struct{ user, host string }{
		{"bob", "n1"}, // has no job there
		{"root", "n1"},
		{"bob", "login"},
		{"root", "login"},
		{"mia", "login"}, // not a host that the site trusts with her rights
		{"alice", "login"},
		{"otto", "admin"},
		{"mia", "admin"},
	}
	const submitHosts, owner, operator, manager, nobody = 2, 5, 6, 7, 8
	for _, c := range []struct {
		first        int
		method, path string
		body         string
	}{
		{submitHosts, "GET", "/v1/nodes", ""},
		{submitHosts, "POST", "/v1/jobs", `{"name":"x","workDir":"/"}`},
		{submitHosts, "POST", "/v1/job-trials", `{"name":"x","workDir":"/"}`},
		{manager, "POST", "/v1/job-trials", `{"name":"x","workDir":"/","as":"carol"}`},
		{owner, "GET", "/v1/jobs?id=0", ""},
		{owner, "GET", "/v1/job-rows?id=0", ""},
		{owner, "GET", "/v1/job-briefs?id=0", ""},
		{owner, "POST", "/v1/jobs/0/requeue", "{}"},
		{owner, "GET", "/v1/jobs/0/end", ""},
		{owner, "GET", "/v1/jobs/1/outlook", ""},
		{owner, "POST", "/v1/jobs/0/output", "{}"},
		{owner, "POST", "/v1/jobs/0/delete", "{}"},
		{owner, "POST", "/v1/jobs/1/hold", `{"holds":"u"}`},
		{owner, "POST", "/v1/jobs/1/release", `{"holds":"u"}`},
		{owner, "POST", "/v1/jobs/1/alter", `{"name":"y"}`},
		{owner, "POST", "/v1/jobs/0/signal", `{"name":"TERM"}`},
		{owner, "POST", "/v1/jobs/0/terminal", "{}"},
		{nobody, "POST", "/v1/jobs/0/task", `{"node":"n1"}`}, // the owner may, but only from the job's nodes
		{operator, "POST", "/v1/jobs/1/swap", `{"with":"2"}`},
		{operator, "POST", "/v1/jobs/1/hold", `{"holds":"s"}`},
		{operator, "POST", "/v1/jobs/1/release", `{"holds":"s"}`},
		{operator, "POST", "/v1/jobs/1/alter", `{"holds":"o"}`},
		{operator, "POST", "/v1/jobs/0/delete", `{"purge":true}`},
		{operator, "POST", "/v1/jobs/0/signal", `{"name":"suspend"}`},
		{operator, "POST", "/v1/jobs/0/rerun", "{}"},
		{operator, "POST", "/v1/jobs/1/run", "{}"},
		{operator, "POST", "/v1/jobs/1/priority", "{}"},
		{operator, "POST", "/v1/nodes/n1/marks", `{"offline":true}`},
		{operator, "POST", "/v1/reservations", "{}"},
		{operator, "POST", "/v1/reservations/x/release", "{}"},
		{operator, "POST", "/v1/scheduler/pause", "{}"},
		{operator, "POST", "/v1/config/edits", "{}"},
		{manager, "POST", "/v1/jobs", `{"name":"x","workDir":"/","as":"carol"}`},
		{manager, "GET", "/v1/config", ""},
		{manager, "GET", "/v1/config/revisions", ""},
		{manager, "GET", "/v1/config/revisions/1", ""},
		{manager, "POST", "/v1/shutdown", "{}"},
		{nobody, "POST", "/v1/config", "{}"},
		{nobody, "POST", "/v1/hosts/n2/enrol", "{}"},
		{nobody, "POST", "/v1/config/numbering", "{}"},
		{nobody, "GET", "/v1/backup", ""},
		{nobody, "GET", "/v1/profile/heap", ""},
	} {
		for _, caller := range callers[:c.first] {
			err := headtest.Ask(r.As(caller.user, caller.host), c.method, c.path, c.body)
			if !headtest.RefusedWith(err, api.Unauthorized) && !headtest.RefusedWith(err, api.BadUser) {
				t.Errorf("%v: %s %s %s gave %v", caller, c.method, c.path, c.body, err)
			}
		}
	}
	if states := r.Job("0").State + r.Job("1").State + r.Job("2").State; states != "RQQ" {
		t.Errorf("the refused requests left the jobs %s", states)
	}

	// The same rights do count where they should.
	headtest.Must(t, headtest.Ask(r.As("alice", "n1"), "GET", "/v1/jobs?id=0", ""))
	headtest.Must(t, headtest.Ask(r.As("otto", "admin"), "POST", "/v1/jobs/1/hold", `{"holds":"s"}`))
	headtest.Must(t, headtest.Ask(r.As("mia", "admin"), "GET", "/v1/config", ""))
}

func TestAJobIsItsSubmittersAlone(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	bob := r.As("bob", "login")
	for body, code := range map[string]api.Code{
		`"owner":"alice"`:                          api.InvalidRequest,
		`"group":"alice"`:                          api.BadGroup,
		`"depends":[{"type":"beforeok","on":"1"}]`: api.BadDependency,
	} {
		if err := headtest.Ask(bob, "POST", "/v1/jobs", `{"name":"x","workDir":"/",`+body+`}`); !headtest.RefusedWith(err, code) {
			t.Errorf("%s gave %v", body, err)
		}
	}
	if _, err := r.As("root", "login").Submit(t.Context(), headtest.Submission()); !headtest.RefusedWith(err, api.BadUser) {
		t.Errorf("root's job gave %v", err)
	}
	headtest.Must(t, bob.Delete(t.Context(), api.AllJobs, api.Deletion{}))
	list, err := bob.Jobs(t.Context(), api.JobQuery{})
	if err != nil || len(list.Jobs) != 1 || r.Job("1").State != job.StateQueued {
		t.Errorf("bob sees %d jobs, and alice's is %s (%v)", len(list.Jobs), r.Job("1").State, err)
	}
}

func TestOthersNeverSeeTheEnvironment(t *testing.T) {
	config := headtest.Spec()
	config.Server.QueryOtherJobs = true
	r := headtest.New(t, config)
	_, err := r.As("alice", "login").Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)
	for user, sees := range map[string]bool{"alice": true, "bob": false} {
		list, err := r.As(user, "login").Jobs(t.Context(), api.JobQuery{ID: "0", Payload: true})
		if headtest.Must(t, err); sees != (list.Jobs[0].Payload != nil) {
			t.Errorf("%s gets %v", user, list.Jobs[0].Payload)
		}
	}
}

func TestOversizedAndBrokenMessages(t *testing.T) {
	r, n1 := headtest.NewBusy(t)
	for request, want := range map[string]string{
		"POST /v1/jobs HTTP/1.0\r\nContent-Length: 99999999999\r\n\r\n":                        "larger than 32 MiB",
		"POST /v1/jobs HTTP/1.0\r\nContent-Length: 500\r\n\r\n{\"name\":":                      "unexpected EOF",
		"POST /v1/jobs HTTP/1.0\r\nContent-Length: 20000\r\n\r\n" + strings.Repeat("[", 20000): "exceeded max depth",
		"GET /v1/nodes HTTP/1.0\r\nX: " + strings.Repeat("x", 100<<10) + "\r\n\r\n":            "431",
		"\x00\xff\r\n\r\n": "400",
	} {
		conn, err := r.Root.Dial(t.Context())
		headtest.Must(t, err)
		fmt.Fprint(conn, request)
		headtest.Must(t, conn.(*net.UnixConn).CloseWrite())
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), want) {
			t.Errorf("%.60q gave %q", request, answer)
		}
		conn.Close()
	}

	headtest.Must(t, n1.SetDeadline(time.Now().Add(time.Minute)))
	var err error
	for chunk, sent := make([]byte, 1<<20), 0; err == nil && sent < 4*link.MaxReport; sent += len(chunk) {
		_, err = n1.Write(chunk)
	}
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a line without end gave %v", err)
	}
	if r.Job("0").State != job.StateRunning {
		t.Error("the job suffered")
	}
}

func TestOneUsersLoopLeavesRoomForOthers(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	// Each of these holds one of alice's turns, by never finishing its request.
	for range 2 * throttle.UserCalls {
		conn, err := r.As("alice", "login").Dial(t.Context())
		headtest.Must(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "POST /v1/jobs HTTP/1.0\r\nContent-Length: 500\r\n\r\n{")
	}
	_, err := r.As("bob", "login").Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)
}
