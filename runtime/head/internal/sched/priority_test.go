package sched

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

const fourNodes = `'nodes': {'n[1-4]': {'np': 4, 'mem': '16gb'}}`

// The results are Maui 3.3.2's, unless a case says otherwise.
func TestPriorityVectors(t *testing.T) {
	const (
		credentials = `'users': {'alice': {'priority': 100}}, 'groups': {'users': {'priority': 20}},
			'queues': {'batch': {'priority': 4, 'qos': 'q'}}, 'qos': {'q': {'priority': 30}}, `
		mixed   = `'weights': {'credentials': 2, 'group': 2, 'queue': 5, 'qos': 10, 'queueTime': 2, 'xfactor': 100, 'nodes': 3, 'procs': 10}`
		caps    = `, 'caps': {'queueTime': 60, 'xfactor': 5, 'resources': 50, 'credentials': 400}`
		hiLow   = `'queues': {'hi': {'qos': 'hi'}, 'low': {'qos': 'low'}}, 'qos': {'hi': {'priority': 100000}, 'low': {'priority': 1}}, 'scheduler': {'weights': {'qos': 3}}`
		set     = `'users': {'alice': {'priority': 7}}, 'queues': {'batch': {'priority': 50, 'qos': 'q'}}, 'qos': {'q': {'priority': 100000}}`
		wide    = "nodes=2:ppn=4 walltime=3600 waited=5400"
		oneNode = "user=bob nodes=1 walltime=60 waited=600"
	)
	for _, c := range []struct {
		name, config, job string
		want              int64
	}{
		{"P1 with Maui's weights", set + `, 'scheduler': {'weights': {'user': 0, 'queue': 0, 'qos': 0}}`, "waited=5430", 90},
		{"P1 differs: a priority that is set counts", set, "waited=5430", 100147},
		{"P2", hiLow, "queue=hi waited=600", 300010},
		{"P3", hiLow, "queue=low waited=7200", 123},
		{"P4", credentials + `'scheduler': {` + mixed + `}`, wide, 1436},
		{"P5 differs: nodes=1 is one node, not none", credentials + `'scheduler': {` + mixed + `}`, oneNode, 1300 + 3},
		{"P6", credentials + `'scheduler': {` + mixed + caps + `}`, wide, 1220},
		{"P7 differs as P5", credentials + `'scheduler': {` + mixed + caps + `}`, oneNode, 1250 + 3},
		{"P9, and P8 differs: it is not raised to 1", `'users': {'alice': {'priority': -1000}}`, "waited=600", -990},
		{"P10", `'users': {'alice': {'priority': 100000}}, 'scheduler': {'weights': {'user': 100000}}`, "waited=600", 1_000_000_000},
		{"P11", `'scheduler': {'weights': {'queueTime': 0, 'equivalents': 100}}`, "mem=8192mb", 200},
		{"P12", `'queues': {'batch': {'qos': 'q'}}, 'qos': {'q': {'queueTimeWeight': 9}}`, "waited=600", 100},
		{"P13", `'queues': {'batch': {'priority': 70}}`, "waited=600", 80},
		{"a user's 0 overrides everyone's priority", `'users': {'*': {'priority': 50}, 'alice': {'priority': 0}}`, "waited=60", 1},
		{"everyone's priority", `'users': {'*': {'priority': 50}, 'alice': {}}`, "waited=60", 51},
		{"qsub -p", `'users': {}`, "p=-20 waited=60", 1},
		{"qsub -p with a weight", `'scheduler': {'weights': {'job': 1}}`, "p=-20 waited=60", -19},
		{"qsub -p with a cap", `'scheduler': {'caps': {'job': 0}}`, "p=-20 waited=60", -19},
		{"setspri", `'users': {}`, "system=7", 1_000_000_007},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, fourNodes+","+c.config)
			if got := r.Ranking(r.now).Priority(r.job(c.job)); got != c.want {
				t.Errorf("the priority is %d, want %d", got, c.want)
			}
		})
	}
}

func fairshareRig(t *testing.T, users, weights, scheduler string) *rig {
	r := newRig(t, fourNodes+`, 'users': {`+users+`}, 'scheduler': {'weights': {'queueTime': 0, 'fairshare': 10, `+weights+`},
		'fairshare': {'depth': 3, 'decay': 0.5}`+scheduler+`}`)
	for age := Time(3); age >= 0; age-- {
		for user, used := range map[string][]Time{"alice": {60000, 0, 200000, 900000}, "bob": {20000, 100000, 100000, 0}, "carol": {20000, 100000, 100000, 0}} {
			request := r.job("procs=100 user=" + user).Request
			r.Usage.Past.Charge(Outcome{Request: request, Ended: r.now - age*24*3600, Worked: used[age] / 100}, r.Cluster)
		}
	}
	r.Usage.Refresh(r.now, r.Cluster)
	return r
}

// F7, a misspelt policy that turns fairshare off, is refused by the schema.
func TestFairshareVectors(t *testing.T) {
	const targets = `'alice': {'fairshare': {'target': 25}}, 'bob': {'fairshare': {'target': 40}}, 'carol': {'fairshare': {'target': 20}}`
	const ten = `'fairshareUser': 10`
	for _, c := range []struct {
		name, users, weights, scheduler string
		want                            []int64
	}{
		{"F1", targets, ten, "", []int64{-1166, 833, -1166, 0}},
		{"F2", strings.ReplaceAll(targets, "target", "floor"), ten, "", []int64{0, 833, 0, 0}},
		{"F3", strings.ReplaceAll(targets, "target", "ceiling"), ten, "", []int64{-1166, 0, -1166, 0}},
		{"F4", targets, ten, `, 'fairshare': {'relative': true}`, []int64{-46, 20, -58, 0}},
		{"F5", targets + `, '*': {'fairshare': {'target': 10}}`, ten, `, 'caps': {'fairshare': 50}`, []int64{-1166, 500, -1166, 500}},
		{"F6", targets, `'fairshareUser': 0`, "", []int64{0, 0, 0, 0}},
	} {
		r := fairshareRig(t, c.users, c.weights, c.scheduler)
		var got []int64
		for _, user := range []string{"alice", "bob", "carol", "dave"} {
			got = append(got, r.Ranking(r.now).Priority(r.job("user="+user)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: priorities are %v, want %v", c.name, got, c.want)
		}
	}
	t.Run("F8", func(t *testing.T) {
		r := fairshareRig(t, strings.Replace(targets, "target", "cap", 2), ten, "")
		r.submit("user=alice walltime=3600", "user=bob walltime=3600", "user=carol walltime=3600", "user=dave walltime=3600")
		r.pass()
		r.wantOrder(2, 4, 3)
		r.wantWhy(1, "with this job user alice would have 37.4% of recent usage, over its cap of 25%")
		if r.runFor(4 * 24 * 3600); len(r.order) != 4 {
			t.Error("the capped job did not start when the usage had aged")
		}
	})
}

func TestRunningJobsCountTowardsFairshare(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 2}}, 'users': {'*': {'fairshare': {'target': 50}}}`)
	r.submit("user=alice walltime=9000", "user=carol walltime=600", "user=alice walltime=60", "user=bob walltime=60")
	r.wantStarts(0, 0, 660, 600)
}

func TestMaxWaitBoundsHowLongALowJobIsPassedOver(t *testing.T) {
	for maxWait, want := range map[int]Time{0: 10000, 2500: 3000} {
		r := newRig(t, fmt.Sprintf(`'nodes': {'n1': {'np': 1}}, 'queues': {'hi': {'priority': 100000}}, 'scheduler': {'maxWait': %d}`, maxWait))
		r.submit("walltime=10")
		for range 10 {
			r.submit("queue=hi walltime=1000")
			r.runFor(999)
		}
		if r.runFor(100); r.starts[1] != want {
			t.Errorf("with maxWait %d the low job started at %d, want %d", maxWait, r.starts[1], want)
		}
	}
}

func TestChoiceOfQOS(t *testing.T) {
	r := newRig(t, fourNodes+`, 'qos': {'hi': {}, 'mid': {}, 'low': {}},
		'users': {'bob': {'qos': 'mid'}, 'carol': {'allowQOS': ['hi']}},
		'queues': {'high': {'qos': 'hi'}, 'low': {'qos': 'low', 'onlyQOS': ['low']}}`)
	for text, want := range map[string]string{
		"":                            "",
		"queue=high":                  "hi",
		"queue=high user=bob":         "mid",
		"queue=high user=bob qos=hi":  "hi",
		"user=carol x=QOS:hi":         "hi",
		"user=carol x=qos=hi":         "hi",
		"queue=low user=bob":          "low",
		"queue=low user=carol qos=hi": "QOS hi is not granted",
		"qos=hi":                      "QOS hi is not granted",
		"user=bob qos=typo":           "there is no QOS typo; this job may use: mid",
		"x=NODESET:ONEOF":             "-W x= takes",
	} {
		j := r.job(text)
		if j.Flaw == nil && j.Credentials[QOS] != want || j.Flaw != nil && (len(want) < 4 || !strings.HasPrefix(j.Flaw.Error(), want)) {
			t.Errorf("%q gets QOS %q and error %v, want %q", text, j.Credentials[QOS], j.Flaw, want)
		}
	}
}

func TestResponsiveFavoursSmallJobsWithinAQOS(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4}}, 'scheduler': {'policy': 'responsive'},
		'queues': {'hi': {'qos': 'hi'}}, 'qos': {'hi': {'priority': 1}}`)
	r.submit("procs=4 walltime=5000 waited=600", "procs=4 walltime=60", "procs=4 walltime=9000 queue=hi", "procs=4 walltime=9000 waited=900000")
	r.runFor(1_000_000)
	r.wantOrder(3, 4, 2, 1)
}

func TestResponsiveLearnsFromAUsersPastJobs(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 1}}, 'scheduler': {'policy': 'responsive'}`)
	r.Usage.Past.Charge(Outcome{Request: r.job("user=bob walltime=7200").Request, Ended: r.now, Worked: 30}, r.Cluster)
	r.submit("user=alice walltime=7200 waited=10", "user=bob walltime=7200")
	if r.pass(); Forecast(r.now, r.Snapshot, r.policy).Why(r.jobs[1]).Rule != job.RuleBusy {
		t.Error("alice's job does not wait for bob's")
	}
	r.wantOrder(2)
}
