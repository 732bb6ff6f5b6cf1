package sched

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// condominium has two nodes of four processors, and these further fields of the QOS low.
func condominium(t *testing.T, low string) *rig {
	return newRig(t, `'nodes': {'n[1-2]': {'np': 4, 'mem': '8gb'}},
		'queues': {'batch': {}, 'hi': {'qos': 'hi'}, 'low': {'qos': 'low'}, 'mid': {'qos': 'mid'}, 'paid': {'qos': 'paid'}},
		'qos': {'hi': {'preemptor': true}, 'mid': {'preemptor': true, 'preemptee': true}, 'paid': {'priority': 1000},
		'low': {'preemptee': true`+low+`}}`)
}

func TestEachQOSYieldsItsOwnWay(t *testing.T) {
	for _, c := range []struct {
		low, job string
		want     Time // the victim's last start
	}{
		{``, "", 201},
		{``, "norerun", 0},
		{`, 'preemption': 'cancel'`, "", 0},
		{`, 'preemption': 'suspend'`, "norerun", 0},
	} {
		r := condominium(t, c.low)
		r.submit("queue=low procs=8 walltime=9000 " + c.job)
		r.runFor(100)
		r.submit("queue=hi procs=8 walltime=100")
		if strings.Contains(c.low, "suspend") {
			r.wantStarts(c.want, 100)
		} else {
			r.wantStarts(c.want, 101)
		}
	}
}

func TestOwnerKeepsItsClaimThroughTheGraceTime(t *testing.T) {
	r := condominium(t, `, 'grace': '300'`)
	r.submit("queue=low ncpus=4 walltime=9000")
	r.runFor(100)
	r.submit("queue=hi procs=8 walltime=50")
	if got := r.estimate(2); got != 400 {
		t.Errorf("the estimate is %d, want 400", got)
	}
	r.runFor(100)
	r.submit("queue=paid walltime=10")
	r.wantWhy(2, "jobs on n1, n2 are stopping to make room for it; their grace time ends on Wed Oct 14 18:06:40 2026")
	r.wantStarts(450, 400, 450)
}

func TestGraceEndsWithTheWalltime(t *testing.T) {
	r := condominium(t, `, 'grace': '300', 'preemption': 'cancel'`)
	r.submit("queue=low procs=8 walltime=150")
	r.runFor(100)
	r.submit("queue=hi procs=8 walltime=50")
	r.wantStarts(0, 150)
}

func TestNobodyIsStoppedForAJobThatTheGraceTimeRunsIntoAReservation(t *testing.T) {
	r := condominium(t, `, 'grace': '300'`)
	r.submit("queue=low procs=8 walltime=900")
	r.runFor(100)
	r.reserve("maint", 1000, 2000, spec.Admission{}, "n[1-2]")
	r.submit("queue=hi procs=8 walltime=800")
	r.wantWhy(2, "it would overlap reservation maint on n1, n2 from Wed Oct 14 18:16:40 2026 until Wed Oct 14 18:33:20 2026")
	r.wantStarts(0, 2000)
}

func TestReasonNamesTheJobThatCannotBePreempted(t *testing.T) {
	for _, c := range []struct{ low, running, owner, want string }{
		{``, "queue=batch", "queue=hi", "job 2[2] on n2 cannot be preempted: it has no QOS, and so is not a preemptee"},
		{``, "queue=paid", "queue=hi", "job 2[2] on n2 cannot be preempted: its QOS paid is not a preemptee"},
		{``, "queue=mid", "queue=hi", "job 2[2] on n2 cannot be preempted: its QOS mid yields only to a QOS of higher priority"},
		{`, 'preemption': 'suspend'`, "queue=low mem=6gb", "queue=hi mem=8gb", "job 2[2] on n2 cannot be preempted: suspension frees only its processors"},
	} {
		r := condominium(t, c.low)
		for _, text := range []string{"queue=low", c.running} {
			r.submit("ncpus=4 walltime=900 " + text)
			r.runFor(10)
		}
		r.submit("nodes=2:ppn=4 walltime=10 " + c.owner)
		if got := Forecast(r.now, r.Snapshot, r.policy).Why(r.jobs[3]).String(); !strings.HasSuffix(got, c.want) {
			t.Errorf("the reason is\n  %s\nwant it to end\n  %s", got, c.want)
		}
	}
}
