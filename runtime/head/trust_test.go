package head

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// busyRig has alice's job 0 started on n1, and her job 1 and bob's job 2 waiting.
func busyRig(t *testing.T) (r *rig, n1 *link.Conn) {
	r = newRig(t, rigSpec())
	n1 = r.session("n1")
	for _, owner := range []string{"alice", "alice", "bob"} {
		_, err := r.as(owner, "login").Submit(t.Context(), submission())
		must(t, err)
	}
	r.order(n1, func(o link.Order) bool { return o.Start != nil })
	return r, n1
}

func TestEachRequestNeedsItsRight(t *testing.T) {
	r, _ := busyRig(t)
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
		{owner, "GET", "/v1/jobs?id=0", ""},
		{owner, "GET", "/v1/job-rows?id=0", ""},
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
			err := ask(r.as(caller.user, caller.host), c.method, c.path, c.body)
			if !refusedWith(err, api.Unauthorized) && !refusedWith(err, api.BadUser) {
				t.Errorf("%v: %s %s %s gave %v", caller, c.method, c.path, c.body, err)
			}
		}
	}
	if states := r.job("0").State + r.job("1").State + r.job("2").State; states != "RQQ" {
		t.Errorf("the refused requests left the jobs %s", states)
	}

	// The same rights do count where they should.
	must(t, ask(r.as("alice", "n1"), "GET", "/v1/jobs?id=0", ""))
	must(t, ask(r.as("otto", "admin"), "POST", "/v1/jobs/1/hold", `{"holds":"s"}`))
	must(t, ask(r.as("mia", "admin"), "GET", "/v1/config", ""))
}

func TestAJobIsItsSubmittersAlone(t *testing.T) {
	r, _ := busyRig(t)
	bob := r.as("bob", "login")
	for body, code := range map[string]api.Code{
		`"owner":"alice"`:                          api.InvalidRequest,
		`"group":"alice"`:                          api.BadGroup,
		`"depends":[{"type":"beforeok","on":"1"}]`: api.BadDependency,
	} {
		if err := ask(bob, "POST", "/v1/jobs", `{"name":"x","workDir":"/",`+body+`}`); !refusedWith(err, code) {
			t.Errorf("%s gave %v", body, err)
		}
	}
	if _, err := r.as("root", "login").Submit(t.Context(), submission()); !refusedWith(err, api.BadUser) {
		t.Errorf("root's job gave %v", err)
	}
	must(t, bob.Delete(t.Context(), api.AllJobs, api.Deletion{}))
	list, err := bob.Jobs(t.Context(), api.JobQuery{})
	if err != nil || len(list.Jobs) != 1 || r.job("1").State != job.StateQueued {
		t.Errorf("bob sees %d jobs, and alice's is %s (%v)", len(list.Jobs), r.job("1").State, err)
	}
}

func TestOthersNeverSeeTheEnvironment(t *testing.T) {
	config := rigSpec()
	config.Server.QueryOtherJobs = true
	r := newRig(t, config)
	_, err := r.as("alice", "login").Submit(t.Context(), submission())
	must(t, err)
	for user, sees := range map[string]bool{"alice": true, "bob": false} {
		list, err := r.as(user, "login").Jobs(t.Context(), api.JobQuery{ID: "0", Payload: true})
		if must(t, err); sees != (list.Jobs[0].Payload != nil) {
			t.Errorf("%s gets %v", user, list.Jobs[0].Payload)
		}
	}
}

func TestANodeSpeaksOnlyForItsOwnAttempts(t *testing.T) {
	r, _ := busyRig(t)
	n2, key := r.session("n2"), link.Key{Job: job.NewID(0), Attempt: 1}
	must(t, link.Send(n2, link.Report{Progress: []link.Progress{{Key: key, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}}}}))
	if o := r.order(n2, func(o link.Order) bool { return o.Forget != nil }); o.Keep != nil || r.job("0").State != job.StateRunning {
		t.Errorf("n2 ended n1's job, or learnt of it: %+v", o)
	}
	for host, files := range map[string]link.Files{
		"n2": {Key: key, Host: "login"},
		"n1": {Key: key, Host: "admin"}, // which the job does not name
	} {
		_, err := r.greet(r.key(host), link.Greeting{Version: link.Version, Stream: &link.Stream{Files: &files}})
		if !refusedWith(err, api.Unauthorized) {
			t.Errorf("%s asking for files on %s gave %v", host, files.Host, err)
		}
	}
}

func TestOnlyEnrolledHostsConnect(t *testing.T) {
	r := newRig(t, rigSpec())
	session := link.Greeting{Version: link.Version, Session: true}
	replaced := r.enrol("n1")
	bare, foreign := r.enrol("n1").Clone(), r.key("n1").Clone()
	bare.Certificates, foreign.Certificates = nil, newRig(t, rigSpec()).key("n1").Certificates
	for name, config := range map[string]*tls.Config{"no certificate": bare, "another cluster's": foreign, "a replaced key": replaced} {
		if _, err := r.greet(config, session); err == nil {
			t.Errorf("%s got a session", name)
		}
	}
	relay, err := r.dial(replaced, link.Greeting{Version: link.Version, Relay: &account.User{Name: "alice"}})
	must(t, err)
	fmt.Fprint(relay, "GET /v1/nodes HTTP/1.0\r\n\r\n")
	if answer, _ := io.ReadAll(relay); !strings.Contains(string(answer), "403") {
		t.Errorf("a replaced key relayed a call: %s", answer)
	}
	session.Version = link.Version + 1
	if _, err := r.greet(r.key("n1"), session); err == nil || !strings.Contains(err.Error(), "version 2, and the server version 1") {
		t.Errorf("a newer protocol gave %v", err)
	}
}

func TestOversizedAndBrokenMessages(t *testing.T) {
	r, n1 := busyRig(t)
	for request, want := range map[string]string{
		"POST /v1/jobs HTTP/1.0\r\nContent-Length: 99999999999\r\n\r\n":                        "larger than 32 MiB",
		"POST /v1/jobs HTTP/1.0\r\nContent-Length: 500\r\n\r\n{\"name\":":                      "unexpected EOF",
		"POST /v1/jobs HTTP/1.0\r\nContent-Length: 20000\r\n\r\n" + strings.Repeat("[", 20000): "exceeded max depth",
		"GET /v1/nodes HTTP/1.0\r\nX: " + strings.Repeat("x", 100<<10) + "\r\n\r\n":            "431",
		"\x00\xff\r\n\r\n": "400",
	} {
		conn, err := r.root.Dial(t.Context())
		must(t, err)
		fmt.Fprint(conn, request)
		must(t, conn.(*net.UnixConn).CloseWrite())
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), want) {
			t.Errorf("%.60q gave %q", request, answer)
		}
		conn.Close()
	}

	must(t, n1.SetDeadline(time.Now().Add(time.Minute)))
	var err error
	for chunk, sent := make([]byte, 1<<20), 0; err == nil && sent < 4*link.MaxReport; sent += len(chunk) {
		_, err = n1.Write(chunk)
	}
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a line without end gave %v", err)
	}
	if r.job("0").State != job.StateRunning {
		t.Error("the job suffered")
	}
}

func TestOneUsersLoopLeavesRoomForOthers(t *testing.T) {
	r := newRig(t, rigSpec())
	// Each of these holds one of alice's turns, by never finishing its request.
	for range 2 * userCalls {
		conn, err := r.as("alice", "login").Dial(t.Context())
		must(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "POST /v1/jobs HTTP/1.0\r\nContent-Length: 500\r\n\r\n{")
	}
	_, err := r.as("bob", "login").Submit(t.Context(), submission())
	must(t, err)
}
