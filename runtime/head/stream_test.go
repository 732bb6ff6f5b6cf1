package head

import (
	"io"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// streamRig has alice's job, from login, running on n1.
func streamRig(t *testing.T) (*rig, link.Key) {
	r := newRig(t, rigSpec())
	n1 := r.session("n1")
	_, err := r.as("alice", "login").Submit(t.Context(), submission())
	must(t, err)
	return r, attemptKey(r.order(n1, func(o link.Order) bool { return o.Start != nil }).Start.Job)
}

func streamGreeting(s link.Stream) link.Greeting {
	return link.Greeting{Version: link.Version, Stream: &s}
}

func TestOnlyAJobsCurrentNodeReachesItsFiles(t *testing.T) {
	r, key := streamRig(t)
	for name, c := range map[string]struct {
		from  string
		files link.Files
	}{
		"another node":             {"n2", link.Files{Key: key, Host: "login"}},
		"another attempt":          {"n1", link.Files{Key: link.Key{Job: key.Job, Attempt: 2}, Host: "login"}},
		"another job":              {"n1", link.Files{Key: link.Key{Job: job.NewID(9), Attempt: 1}, Host: "login"}},
		"a host that is not in it": {"n1", link.Files{Key: key, Host: "head"}},
	} {
		if _, err := r.greet(r.key(c.from), streamGreeting(link.Stream{Files: &c.files})); !refusedWith(err, api.Unauthorized) {
			t.Errorf("%s: %v", name, err)
		}
	}

	login := r.session("login")
	r.order(login, func(o link.Order) bool { return o.Config != nil })
	near, err := r.dial(r.key("n1"), streamGreeting(link.Stream{Files: &link.Files{Key: key, Host: "login"}}))
	must(t, err)
	defer near.Close()
	open := r.order(login, func(o link.Order) bool { return o.Open != nil }).Open
	if open.FilesOf.User != "alice" {
		t.Errorf("login is asked for the files of %s", open.FilesOf.User)
	}
	// The token is of no use to a host that was not asked.
	for _, host := range []string{"n2", "login"} {
		far, err := r.dial(r.key(host), streamGreeting(link.Stream{Token: open.Token}))
		must(t, err)
		_ = link.Send(far, link.Welcome{}) // n2 is hung up on
		if _, _ = io.WriteString(far, host); host == "n2" {
			_, _ = io.Copy(io.Discard, far)
		}
		far.Close()
	}
	_, err = link.Receive[link.Welcome](near, link.MaxOrder)
	must(t, err)
	if got, _ := io.ReadAll(near); string(got) != "login" {
		t.Errorf("n1 is joined to %q", got)
	}
}

func TestOnlyTheOwnerReachesIntoAJob(t *testing.T) {
	r, _ := streamRig(t)
	for _, c := range []struct {
		user, host, route, body string
		want                    api.Code
	}{
		{"bob", "login", "output", `{}`, api.Unauthorized},
		{"alice", "login", "output", `{"offset":-1}`, api.InvalidRequest},
		{"mia", "admin", "task", `{"node":"n1"}`, api.Unauthorized},
		{"alice", "login", "task", `{"node":"n1"}`, api.Unauthorized},
		{"alice", "n1", "task", `{"node":"n2"}`, api.Unauthorized},
		{"mia", "admin", "terminal", `{}`, api.Unauthorized},
		{"alice", "login", "terminal", `{}`, api.InvalidRequest},
	} {
		if err := ask(r.as(c.user, c.host), "POST", api.JobPath("0", c.route), c.body); !refusedWith(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
