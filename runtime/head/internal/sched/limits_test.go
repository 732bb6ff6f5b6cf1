package sched

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const eightProcs = `'nodes': {'n[1-2]': {'np': 4}}`

// Maui accepts job 6 and leaves it waiting for ever; here it is refused.
func TestLimitVectorL1(t *testing.T) {
	r := newRig(t, eightProcs+`, 'users': {'*': {'softLimits': {'jobs': 2}, 'limits': {'jobs': 3}}, 'carol': {'limits': {'procs': 2}}},
		'scheduler': {'policy': 'easy'}`)
	r.submit("walltime=60", "walltime=60", "walltime=60", "walltime=60", "user=bob", "user=carol procs=3")
	r.pass()
	r.wantOrder(1, 2, 5, 3)
	r.wantWhy(4, "user alice has 3 jobs running, and a limit of 3 jobs; this job would add 1 job")
	if err := r.Impossible(r.now, r.jobs[6].Request); err == nil || err.Error() != "user carol has a limit of 2 processors, and the job alone asks for 3 processors" {
		t.Errorf("job 6 is refused with: %v", err)
	}
	if got := r.estimate(4); got != 60 {
		t.Errorf("job 4 is expected at %d, want 60", got)
	}
}

func TestSoftLimitYieldsToOthers(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 2}}, 'users': {'*': {'softLimits': {'jobs': 1}}}`)
	r.submit("walltime=100", "walltime=100", "user=bob walltime=10")
	r.pass()
	r.wantWhy(2, "user alice has 1 job running, and a soft limit of 1 job; this job would add 1 job, so it starts only on processors that no other job can use")
	r.wantStarts(0, 10, 0)
}

func TestEligibleLimit(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 1}}, 'users': {'*': {'eligible': {'jobs': 1}}}, 'scheduler': {'policy': 'easy'}`)
	r.submit("walltime=100", "walltime=100", "walltime=100", "walltime=50")
	r.runFor(10)
	r.wantWhy(3, "user alice has 1 job eligible to start, and a limit of 1 job; this job would add 1 job")
	r.submit("user=bob walltime=100")
	if got := r.estimate(4); got != 400 {
		t.Errorf("job 4 is expected at %d, want 400", got)
	}
	// Jobs 3 and 4 did not age while they were blocked, so bob's later job goes first.
	r.wantStarts(0, 100, 300, 400, 200)
}

func TestEachKindOfLimitHolds(t *testing.T) {
	for config, jobs := range map[string][3]string{
		`'queues': {'batch': {'maxRunning': 2}}`:                                                                   {"", "user=bob", "user=carol"},
		`'queues': {'batch': {'maxUserRun': 1}}`:                                                                   {"", "user=bob", ""},
		`'queues': {'batch': {'maxGroupRun': 1}}`:                                                                  {"", "group=other", "user=bob"},
		`'queues': {'batch': {'userLimits': {'procs': 2}}}`:                                                        {"procs=2", "user=bob", ""},
		`'queues': {'batch': {'qos': 'q'}}, 'qos': {'q': {'limits': {'procs': 2}}}`:                                {"", "user=bob", "user=carol"},
		`'groups': {'*': {'limits': {'mem': '3gb'}}}`:                                                              {"mem=2gb", "mem=1gb", "mem=1mb"},
		`'accounts': {'x': {'limits': {'walltime': 20}}}`:                                                          {"account=x", "account=x", "account=x"},
		`'users': {'*': {'limits': {'procHours': 0.01}}}`:                                                          {"procs=2", "", ""},
		`'users': {'*': {'limits': {'nodes': 3}}}`:                                                                 {"procs=5", "", ""},
		`'users': {'*': {'limits': {'jobs': 1}}}, 'queues': {'vip': {'qos': 'q'}}, 'qos': {'q': {'exempt': true}}`: {"", "queue=vip", ""},
	} {
		t.Run(config, func(t *testing.T) {
			r := newRig(t, eightProcs+","+config)
			for _, text := range jobs {
				r.submit("walltime=10 " + text)
			}
			r.wantStarts(0, 0, 10)
		})
	}
}

func TestBackfillLeavesAReservedJobItsAllowance(t *testing.T) {
	r := newRig(t, eightProcs+`, 'users': {'alice': {'limits': {'jobs': 1}}}`)
	r.submit("user=bob procs=6 walltime=100", "procs=4 walltime=100", "walltime=1000")
	r.pass()
	r.wantWhy(3, "user alice has 0 jobs running and 1 job reserved, and a limit of 1 job; this job would add 1 job")
	r.wantStarts(0, 100, 200)
}

func TestBudgetIsReservedAtTheStartAndRenews(t *testing.T) {
	r := newRig(t, eightProcs+`, 'accounts': {'x': {'budget': {'hours': 10, 'period': 'month'}}}`)
	r.submit("account=x procs=4 walltime=2:00:00", "account=x procs=3 walltime=1:00:00", "account=x procs=2 walltime=1:00:00")
	r.pass()
	r.wantWhy(2, "account x has 0 processor-hours left of its budget of 10 processor-hours, and this job needs 3 processor-hours; the budget renews on Sun Nov 1 00:00:00 2026")
	november := At(time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)) - epoch
	if got := r.estimate(2); got != november {
		t.Errorf("job 2 is expected at %d, want %d", got, november)
	}
	r.wantStarts(0, november, 0)
}

func TestBudgetIsSettledAtTheEnd(t *testing.T) {
	r := newRig(t, eightProcs+`, 'accounts': {'x': {'budget': {'hours': 10, 'period': 'once'}}}`)
	r.Usage.Past.Charge(Outcome{Request: r.job("account=x procs=4 walltime=2:00:00").Request, Ended: r.now, Worked: 1800}, r.Cluster)
	r.submit("account=x procs=8 walltime=1:00:00", "account=x walltime=1")
	r.wantStarts(0, -1)
}

func TestBudgetPeriods(t *testing.T) {
	p := newRig(t, eightProcs).policy
	for period, want := range map[string]string{
		"day": "10-14 10-15", "week": "10-12 10-19", "month": "10-01 11-01", "quarter": "10-01 01-01", "year": "01-01 01-01",
	} {
		span := p.Period(spec.Budget{Period: period}, epoch)
		if got := p.Date(span.From).Format("01-02 ") + p.Date(span.To).Format("01-02"); got != want || !span.has(epoch) {
			t.Errorf("the %s runs %s, want %s", period, got, want)
		}
	}
}

func TestBackfillPlansForLicences(t *testing.T) {
	r := newRig(t, eightProcs+`, 'gres': {'matlab': 2}`)
	r.submit("software=matlab walltime=100", "gres=matlab:2 walltime=100", "software=matlab walltime=500", "x=GRES:matlab+1 walltime=100")
	r.pass()
	r.wantWhy(2, "it needs 2 of matlab, and 0 of 2 are free")
	r.wantStarts(0, 100, 200, 0)
}
