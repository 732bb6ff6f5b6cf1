package sched

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Whatever group and account jobs name, the bounds above them hold, the index changes no decision, and all within the bounds run.
func TestGroupsAndTreesBoundRandomJobs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, fmt.Sprintf(`'nodes': {'n[1-3]': {'np': 4}}, 'scheduler': {'policy': '%s', 'reservationDepth': %s},
			'groups': {'lab': {'limits': {'procs': 5}}, 'users': {'limits': {'jobs': 6}}},
			'accounts': {'dept': {'limits': {'procs': 7}, 'budget': {'hours': 1, 'period': 'once'}},
			'a': {'parent': 'dept', 'shares': 3}, 'b': {'parent': 'dept'}, 'grant': {'parent': 'b'}, 'other': {}}`,
			pick(t, "fair", "responsive", "easy"), pick(t, "1", "3")))
		r.policy.SetGroups("alice", []string{"users", "lab", "games"})
		r.policy.SetGroups("bob", []string{"users", "games"})
		r.policy.SetGroups("carol", []string{"staff", "lab", "games"})
		for range rapid.IntRange(5, 30).Draw(t, "jobs") {
			r.submit(fmt.Sprint("user=", pick(t, "alice", "bob", "carol"), " group=", pick(t, "games", "games", "users"),
				" account=", pick(t, "", "a", "b", "grant", "dept", "other"), " procs=", pick(t, "1", "2", "5"), " walltime=", pick(t, "10", "100", "260")))
		}
		for more := true; more; {
			indexed, plain := Forecast(r.now, r.Snapshot, r.policy), Forecast(r.now, unindexed(r.Snapshot), r.policy)
			if got, want := startedIn(indexed), startedIn(plain); got != want {
				t.Fatalf("with the index %s start, without it %s", got, want)
			}
			wake := r.settle().Wake
			checkTreeBounds(t, r)
			more = r.tick(wake, r.epoch+5*hour)
		}
		for n, j := range r.jobs[1:] {
			if _, started := r.starts[int64(n+1)]; !started && !r.policy.AccountWithin(j.Credentials[Account], "dept") {
				t.Fatalf("job %s, which has no budget, never started", j.ID)
			}
		}
	})
}

func startedIn(p *Plan) (ids string) {
	for _, s := range p.Starts {
		ids += s.Job.ID.String() + " "
	}
	return ids
}

func checkTreeBounds(t *rapid.T, r *rig) {
	var ofLab, ofDept int
	var spent float64
	inDept := map[string]bool{"dept": true, "a": true, "b": true, "grant": true}
	for run := range r.Cluster.Runs() {
		if run.Credentials[User] != "bob" {
			ofLab += run.Procs
		}
		if inDept[run.Credentials[Account]] {
			ofDept += run.Procs
		}
	}
	for n := range r.starts {
		if j := r.jobs[n]; inDept[j.Credentials[Account]] {
			spent += float64(j.Procs) * float64(j.Walltime)
		}
	}
	if ofLab > 5 || ofDept > 7 || spent > 3600 {
		t.Fatalf("the lab has %d processors, and the department %d after %g seconds", ofLab, ofDept, spent)
	}
}

// BenchmarkPassUnderATree is a pass in which one of 300 users' jobs starts, among 1,000 accounts that take turns or do not.
func BenchmarkPassUnderATree(b *testing.B) {
	for name, weight := range map[string]int{"turns": 1, "noTurns": 0} {
		b.Run(name, func(b *testing.B) {
			var accounts []string
			for n := range 1000 {
				parent := ""
				if n >= 10 {
					parent = fmt.Sprint("a", n/10)
				}
				accounts = append(accounts, fmt.Sprintf(`'a%d': {'parent': '%s'}`, n, parent))
			}
			r := newRig(b, fmt.Sprintf(`'nodes': {'n[1-16]': {'np': 8}}, 'scheduler': {'weights': {'fairshareAccount': %d}}, 'accounts': {%s}`,
				weight, strings.Join(accounts, ",")))
			for user := range 300 {
				r.submit(fmt.Sprintf("user=u%d account=a%d copies=1000 walltime=%d", user, 100+3*user, 600+user))
			}
			r.runFor(hour)
			r.tick(Never, Never)
			for b.Loop() {
				Schedule(r.now, r.Snapshot, r.policy)
			}
		})
	}
}
