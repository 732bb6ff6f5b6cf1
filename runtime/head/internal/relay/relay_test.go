package relay_test

import (
	"io"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// streamRig has alice's job, from login, running on n1.
func streamRig(t *testing.T) (*headtest.Rig, link.Key) {
	r := headtest.New(t, headtest.Spec())
	n1 := r.Session("n1")
	_, err := r.As("alice", "login").Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)
	return r, headtest.AttemptKey(r.Order(n1, func(o link.Order) bool { return o.Start != nil }).Start.Job)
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
		if _, err := r.Greet(r.Key(c.from), streamGreeting(link.Stream{Files: &c.files})); !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("%s: %v", name, err)
		}
	}

	login := r.Session("login")
	r.Order(login, func(o link.Order) bool { return o.Config != nil })
	near, err := r.Dial(r.Key("n1"), streamGreeting(link.Stream{Files: &link.Files{Key: key, Host: "login"}}))
	headtest.Must(t, err)
	defer near.Close()
	open := r.Order(login, func(o link.Order) bool { return o.Open != nil }).Open
	if open.FilesOf.User != "alice" {
		t.Errorf("login is asked for the files of %s", open.FilesOf.User)
	}
	// The token is of no use to a host that was not asked.
	for _, host := range []string{"n2", "login"} {
		far, err := r.Dial(r.Key(host), streamGreeting(link.Stream{Token: open.Token}))
		headtest.Must(t, err)
		_ = link.Send(far, link.Welcome{}) // n2 is hung up on
		if _, _ = io.WriteString(far, host); host == "n2" {
			_, _ = io.Copy(io.Discard, far)
		}
		far.Close()
	}
	_, err = link.Receive[link.Welcome](near, link.MaxOrder)
	headtest.Must(t, err)
	if got, _ := io.ReadAll(near); string(got) != "login" {
		t.Errorf("n1 is joined to %q", got)
	}
}
