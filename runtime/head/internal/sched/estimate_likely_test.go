package sched

import "testing"

// remember gives a user a past job.
func (r *rig) remember(text string, worked Time) {
	r.Usage.Past.Charge(Outcome{Request: r.job(text).Request, Ended: r.now - hour, Worked: worked}, r.Cluster)
}

func (r *rig) likely(n, ahead int) Time {
	snapshot := r.Snapshot
	snapshot.Cluster = r.Cluster.Clone()
	return snapshot.Likely(r.now, Element{Array: r.jobs[n], Ahead: ahead}).Start - r.epoch
}

func TestTheLikelyStartFollowsEachUsersPastJobs(t *testing.T) {
	for _, policy := range []string{"fair", "fcfs", "easy", "sjbf", "responsive"} {
		r := newRig(t, oneSlot+`, 'scheduler': {'policy': '`+policy+`'}`)
		r.remember("walltime=1000", 100)
		r.remember("user=bob walltime=2000", 500)
		r.submit("walltime=1000")
		r.pass()
		r.submit("user=bob walltime=2000 copies=3")
		if worst, first, third := r.estimate(2), r.likely(2, 0), r.likely(2, 2); worst != 1000 || first != 100 || third != 1100 {
			t.Errorf("%s: the worst case is %d, and the likely starts are %d and %d; want 1000, 100 and 1100", policy, worst, first, third)
		}
		// Alice's job outlives its precedent. The queue's jobs have used 17.5% of their walltime.
		if got := r.Usage.Past.LikelyRun(r.jobs[1].Request, 200); got != 340 {
			t.Errorf("%s: after 200 s its likely runtime is %d, want 340", policy, got)
		}
	}
}

func TestWithoutPastJobsTheLikelyStartIsTheWorstCase(t *testing.T) {
	r := newRig(t, oneSlot)
	r.submit("walltime=1000", "walltime=1000")
	r.pass()
	if got := r.likely(2, 0); got != 1000 {
		t.Errorf("the likely start is %d, want 1000", got)
	}
}

func TestAJobBehindOneWithoutAWalltimeHasALikelyStart(t *testing.T) {
	r := newRig(t, oneSlot)
	r.remember("", 300)
	r.submit("", "")
	r.pass()
	if worst, likely := r.estimate(2), r.likely(2, 0); worst+r.epoch < Unknown || likely != 300 {
		t.Errorf("the worst case is %d and the likely start %d, want no date and 300", worst, likely)
	}
}

func TestAPreemptedRunEndsOnceInALikelyStart(t *testing.T) {
	for _, way := range []string{"requeue", "suspend"} {
		r := newRig(t, oneSlot+`, 'queues': {'batch': {'qos': 'low'}, 'hi': {'qos': 'hi'}},
			'qos': {'hi': {'preemptor': true}, 'low': {'preemptee': true, 'preemption': '`+way+`'}}`)
		r.remember("walltime=1000", 100)
		r.remember("user=bob walltime=1000", 500)
		r.submit("walltime=1000")
		r.pass()
		r.submit("user=bob queue=hi walltime=1000", "walltime=1000")
		if got := r.likely(3, 0); got < 500 || got > 601 {
			t.Errorf("%s: the likely start is %d, want it after the preemptor's 500 s", way, got)
		}
	}
}

func TestWaitingElementsAreExpectedToLastLikeTheirRunningSiblings(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 2}}`)
	for range 16 {
		r.remember("walltime=900", 1)
	}
	r.submit("walltime=900 copies=40")
	r.pass()
	if got := r.likely(1, 20); got != 11 {
		t.Errorf("at first the likely start of the 11th pair that waits is %d, want 11", got)
	}
	r.runFor(100)
	if got := r.likely(1, 20); got != 11*300 {
		t.Errorf("after 100 s it is %d, want %d", got, 11*300)
	}
}
