package state

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/members"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// submitIn submits jobs of alice from a host on which she has those supplementary groups.
func (w *world) submitIn(t *testing.T, jobs int, host string, groups ...string) {
	t.Helper()
	alice := user("alice", access.User)
	alice.Host = host
	for _, name := range groups {
		alice.Groups = append(alice.Groups, account.Group{Name: name})
	}
	for range jobs {
		if _, err := w.server.Submit(alice, alice.User, &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/"}, nil); err != nil {
			t.Fatal(err)
		}
	}
	w.finish()
}

func (w *world) wantActive(t *testing.T, want int) {
	t.Helper()
	w.finish()
	active := 0
	for j := range w.server.Jobs() {
		if j.Phase == job.Active {
			active++
		}
	}
	if active != want {
		t.Fatalf("%d jobs are active, want %d", active, want)
	}
}

func limitLab(w *world, jobs int) {
	config := modelCluster("n[1-3]")
	config.Groups = map[string]spec.Party{"lab": {Terms: spec.Terms{Limits: spec.Limits{Jobs: jobs}}}}
	revise(w.server, config)
	w.finish()
}

func TestALimitThatComesLaterCoversWaitingJobsAfterARestart(t *testing.T) {
	w := newWorld()
	w.submitIn(t, 4, "login", "lab")
	limitLab(w, 2)
	w.restart()
	w.connect()
	w.wantActive(t, 2)
}

func TestJobsFollowAChangeOfGroups(t *testing.T) {
	w := newWorld()
	limitLab(w, 2)
	w.connect()
	w.submitIn(t, 1, "login")
	w.server.SeeGroups("alice", members.Server, []string{"alice", "lab"})
	w.submitIn(t, 3, "login") // whose cache is behind
	w.submitIn(t, 1, "n1")    // which lacks the group
	w.wantActive(t, 2)
	w.server.SeeGroups("alice", members.Server, []string{"alice"})
	w.wantActive(t, 5)
}

func TestAGroupLeftWhileIdleIsForgotten(t *testing.T) {
	w := newWorld()
	limitLab(w, 1)
	w.connect()
	w.server.SeeGroups("alice", "old-login", []string{"alice", "lab"})
	w.submitIn(t, 3, "login")
	w.wantActive(t, 3)
}

func TestAJobInARoutingQueueOutlivesItsAccount(t *testing.T) {
	w, alice := newWorld(), user("alice", access.User)
	stopped := modelCluster("n[1-3]")
	stopped.Queues["route"] = spec.Queue{Enabled: true, Route: []string{"small"}}
	stopped.Accounts = map[string]spec.Account{"old": {}}
	revise(w.server, stopped)
	for account, accepted := range map[string]bool{"old": true, "typo": false} {
		sub := &api.Submission{Options: job.Options{Name: "job", Account: account, Queue: "route"}, WorkDir: "/"}
		if _, err := w.server.Submit(alice, alice.User, sub, nil); (err == nil) != accepted {
			t.Fatalf("with account %s: %v", account, err)
		}
	}
	started := modelCluster("n[1-3]")
	started.Accounts = map[string]spec.Account{"new": {}}
	revise(w.server, started)
	w.connect()
	w.wantActive(t, 1)
}

func TestJobsOutliveTheirAccount(t *testing.T) {
	w, alice := newWorld(), user("alice", access.User)
	sub := &api.Submission{Options: job.Options{Name: "job", Account: "free"}, WorkDir: "/"}
	if _, err := w.server.Submit(alice, alice.User, sub, nil); err != nil {
		t.Fatal(err)
	}
	config := modelCluster("n[1-3]")
	config.Accounts = map[string]spec.Account{"lab": {Users: []string{"alice"}, Shares: 2}}
	revise(w.server, config)
	w.finish()
	w.restart()
	w.connect()
	w.wantActive(t, 1)
}
