package sched

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAGroupsLimitCoversItsMembersWhateverGroupTheyName(t *testing.T) {
	for _, limit := range []string{
		`'groups': {'lab': {'limits': {'jobs': 2}}}`,
		`'groups': {'*': {'limits': {'jobs': 2}}}`,
		`'queues': {'batch': {'maxGroupRun': 2}}`,
	} {
		r := newRig(t, `'nodes': {'n1': {'np': 8}}, `+limit)
		r.policy.SetGroups("alice", []string{"users", "lab", "games"})
		r.policy.SetGroups("bob", []string{"users", "lab", "video"})
		r.policy.SetGroups("carol", []string{"staff"})
		r.submit("walltime=10", "group=games walltime=10", "user=bob group=video walltime=10", "user=carol group=staff walltime=10")
		r.submit("group=games walltime=10", "group=lab walltime=10")
		r.settle()
		if running := r.Cluster.runs.Len(); running != 3 {
			t.Errorf("%s: %d jobs run, want two of the group's and carol's", limit, running)
		}
	}
}

func TestJobGroupOnlyCountsOneGroup(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 8}}, 'groups': {'lab': {'limits': {'jobs': 1}}}, 'scheduler': {'jobGroupOnly': true}`)
	r.policy.SetGroups("alice", []string{"users", "lab"})
	r.submit("walltime=10", "walltime=10", "group=lab walltime=10", "group=lab walltime=10")
	r.wantStarts(0, 0, 0, 10)
}

func TestMembersOfAFullGroupDoNotHoldUpOthersOfTheirPrimaryGroup(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 8}}, 'scheduler': {'policy': 'easy'},
		'groups': {'lab': {'limits': {'jobs': 1}}, 'users': {'limits': {'jobs': 9}}}`)
	r.policy.SetGroups("alice", []string{"users", "lab"})
	r.policy.SetGroups("bob", []string{"users"})
	r.submit("walltime=10", "walltime=11", "user=bob walltime=12", "user=bob walltime=13")
	r.wantStarts(0, 10, 0, 0)
}

func TestSupplementaryGroupsGiveSharesPrioritiesAndQOS(t *testing.T) {
	r := newRig(t, oneSlot+`, 'qos': {'hi': {}, 'lo': {}}, 'groups': {
		'*': {'qos': 'lo', 'priority': 1},
		'lab': {'qos': 'hi', 'priority': 50, 'fairshare': {'target': 10}},
		'late': {'priority': -20, 'fairshare': {'target': 40}}}`)
	r.policy.SetGroups("alice", []string{"users", "late", "lab"})
	r.submit("walltime=100")
	r.runFor(100)
	j := r.job("walltime=100")
	if qos := j.Credentials[QOS]; qos != "hi" {
		t.Errorf("the QOS is %s", qos)
	}
	if got, want := r.Ranking(r.now).Priority(j), int64(50-20+10-100); got != want {
		t.Errorf("the priority is %d, want %d", got, want)
	}
}

func TestChoiceOfAnAccount(t *testing.T) {
	const tree = `'accounts': {'dept': {}, 'chem': {'parent': 'dept', 'groups': ['lab']}, 'grant': {'parent': 'chem'}, 'bio': {'parent': 'dept', 'users': ['bob']}}`
	const two = `'accounts': {'a': {'users': ['alice']}, 'b': {'groups': ['lab']}, 'c': {'users': []}}`
	for _, c := range []struct{ config, asked, want string }{
		{`'users': {}`, "anything", "anything"},
		{`'accounts': {'a': {}}`, "", ""},
		{`'accounts': {'a': {}}`, "a", "a"},
		{`'accounts': {'a': {}}`, "typo", "there is no account typo; user alice may use: a"},
		{`'accounts': {'a': {}, '*': {}}`, "typo", "typo"},
		{`'accounts': {'*': {'users': ['alice']}}`, "", ""},
		{`'accounts': {'a': {'users': ['alice'], 'groups': ['users', 'lab']}}`, "", "a"},
		{two, "", "user alice has several accounts and no default; choose with -A from: a, b"},
		{two, "b", "b"},
		{two + `, 'users': {'alice': {'account': 'b'}}`, "", "b"},
		{two + `, 'users': {'*': {'account': 'c'}}`, "", "c"},
		{two + `, 'groups': {'lab': {'account': 'c'}}`, "", "c"},
		{two + `, 'groups': {'lab': {'account': 'c'}, 'games': {'account': 'a'}}`, "", "user alice has several accounts and no default; choose with -A from: a, c"},
		{two + `, 'groups': {'lab': {'account': 'c'}, 'games': {'account': 'a'}}`, "c", "c"},
		{two + `, 'scheduler': {'jobGroupOnly': true}`, "", "a"},
		{tree, "", "chem"},
		{tree, "grant", "grant"},
		{tree, "bio", "account bio admits neither user alice nor any of their groups; they may use: chem"},
		{tree, "dept", "account dept admits neither user alice nor any of their groups; they may use: chem"},
	} {
		p := newRig(t, c.config).policy
		p.SetGroups("alice", []string{"users", "lab", "games"})
		got, err := p.ChooseAccount(&job.Job{Owner: "alice", Options: job.Options{Group: "users", Account: c.asked}})
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s, asking for %q: got %q, want %q", c.config, c.asked, got, c.want)
		}
	}
}

func TestLimitsAndBudgetsHoldAtEveryLevel(t *testing.T) {
	const below = `'dept': {'parent': 'top'}, 'a': {'parent': 'dept'}, 'b': {'parent': 'top'}`
	r := newRig(t, `'nodes': {'n1': {'np': 8}}, 'accounts': {'top': {'limits': {'procs': 2}}, `+below+`}`)
	r.submit("account=a walltime=10", "account=b walltime=10", "account=a walltime=10", "walltime=10")
	r.settle()
	if why := Forecast(r.now, r.Snapshot, r.policy).Why(r.jobs[3]); why.Subject != "account top" {
		t.Errorf("job 3 waits because %s", why)
	}
	r.wantStarts(0, 0, 10, 0)

	r = newRig(t, `'nodes': {'n1': {'np': 8}}, 'accounts': {'top': {'budget': {'hours': 3, 'period': 'once'}}, `+below+`}`)
	r.submit("account=a walltime=7200")
	r.runFor(3 * hour)
	r.submit("account=b walltime=7200", "account=b walltime=3600")
	r.wantStarts(0, -1, 3*hour)
	if flaw := r.job("account=a walltime=14400").Flaw; flaw == nil || !strings.Contains(flaw.Error(), "account top has a budget") {
		t.Errorf("a job beyond the top's budget has the flaw %v", flaw)
	}
}

func TestAccountsInheritQOSPriorityAndReservations(t *testing.T) {
	r := newRig(t, oneSlot+`, 'qos': {'hi': {}}, 'accounts': {'dept': {'qos': 'hi', 'priority': 7}, 'a': {'parent': 'dept'}},
		'reservations': {'own': {'accounts': ['dept']}}`)
	if j := r.job("account=a"); j.Credentials[QOS] != "hi" || r.Ranking(r.now).Priority(j) != 7 {
		t.Errorf("the job has QOS %q and priority %d", j.Credentials[QOS], r.Ranking(r.now).Priority(j))
	}
	r.submit("walltime=10", "account=a walltime=10")
	r.wantStarts(-1, 0)
}

// A lab of six floods the queue first, with the smallest jobs.
func TestALabsShareDoesNotGrowWithItsHeadCount(t *testing.T) {
	for _, policy := range []string{"fair", "responsive"} {
		for _, c := range []struct {
			accounts          string
			big, small, other float64
		}{
			{`'dept': {}, 'big': {'parent': 'dept'}, 'small': {'parent': 'dept'}, 'other': {}`, 25, 25, 50},
			{`'dept': {'shares': 3}, 'big': {'parent': 'dept'}, 'small': {'parent': 'dept', 'shares': 2}, 'other': {}`, 25, 50, 25},
			{`'dept': {'fairshare': {'target': 80}}, 'big': {'parent': 'dept', 'fairshare': {'target': 25}}, 'small': {'parent': 'dept'}, 'other': {}`, 20, 60, 20},
			{`'big': {'shares': 1}, 'small': {'shares': 3}, 'other': {'shares': 1}, 'idle': {'shares': 50}`, 20, 60, 20},
		} {
			r := newRig(t, fmt.Sprintf(`'nodes': {'n[1-3]': {'np': 4}}, 'scheduler': {'policy': '%s'}, 'accounts': {%s}`, policy, c.accounts))
			for user := range 6 {
				r.submit(fmt.Sprintf("user=u%d account=big copies=100000 walltime=600 waited=90000", user))
			}
			r.submit("user=bob account=small copies=100000 walltime=1900", "user=carol account=other copies=100000 ncpus=2 walltime=2500")
			r.runFor(24 * hour)
			for account, want := range map[string]float64{"big": c.big, "small": c.small, "other": c.other} {
				if got := r.Usage.Percent(Subject{Account, account}); math.Abs(got-want) > 2 {
					t.Errorf("%s, %s: %s got %.1f%%, want %g%%", policy, c.accounts, account, got, want)
				}
			}
		}
	}
}

func TestUsersTakeTurnsWithinAnAccountAndInventedNamesShareOne(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 8}}, 'accounts': {'*': {}, 'lab': {'shares': 1}}`)
	r.submit("account=lab copies=100 walltime=100 waited=9000", "user=bob account=lab copies=100 walltime=100")
	r.submit("user=eve account=x copies=100 walltime=100", "user=eve account=y copies=100 walltime=100", "user=eve copies=100 walltime=100")
	r.settle()
	if held := r.Cluster.held; held["alice"].procs != 2 || held["bob"].procs != 2 || held["eve"].procs != 4 {
		t.Errorf("the users hold %v", held)
	}
}

func TestAWideJobOfAnAccountStartsAndIsEstimated(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4}}, 'accounts': {'a': {'shares': 1}, 'b': {'shares': 1}}`)
	r.submit("account=a copies=1000 walltime=100", "account=a copies=1000 walltime=170")
	r.runFor(50)
	r.submit("user=bob account=b ncpus=4 walltime=100")
	estimate := r.estimate(3)
	r.runFor(400)
	if start, started := r.starts[3]; !started || start != estimate {
		t.Errorf("started: %v, at %d; the estimate was %d", started, start, estimate)
	}
}

func TestTheTreeAddsToPrioritiesLevelByLevel(t *testing.T) {
	r := newRig(t, oneSlot+`, 'scheduler': {'policy': 'easy'},
		'accounts': {'dept': {}, 'a': {'parent': 'dept'}, 'b': {'parent': 'dept'}, 'other': {}}`)
	r.submit("account=a walltime=300", "account=other walltime=100")
	r.runFor(400)
	for account, want := range map[string]int64{"a": -25 - 25, "b": -25 + 25, "other": 25} {
		if got := r.Ranking(r.now).Priority(r.job("account=" + account)); got != want {
			t.Errorf("a job of %s has priority %d, want %d", account, got, want)
		}
	}
}
