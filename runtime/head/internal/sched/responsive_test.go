package sched

import (
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/predict"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func responsiveRig(t *testing.T, procs int, more string) *rig {
	return newRig(t, fmt.Sprintf(`'nodes': {'n1': {'np': %d}}, 'scheduler': {'policy': 'responsive'}%s`, procs, more))
}

func TestALongJobDoesNotWaitBehindAFloodOfShortOnes(t *testing.T) {
	for _, c := range []struct {
		procs int
		flood []string
		long  string
	}{
		{1, []string{""}, "procs=1"},
		{2, []string{""}, "procs=1"},
		{64, []string{""}, "procs=1"},
		{64, []string{""}, "procs=40"},
		{8, []string{""}, "procs=8"},
		{8, []string{"procs=8"}, "procs=1"},
		{4, []string{"", "user=carol", "user=dave", "user=erin", "user=frank"}, "procs=2"},
		{1, []string{"waited=900000"}, "procs=1"},
		{64, []string{"waited=900000"}, "procs=1"},
		{8, []string{"waited=900000"}, "procs=8"},
		{8, []string{"waited=900000", "user=carol waited=800000"}, "procs=4"},
	} {
		r := responsiveRig(t, c.procs, "")
		for _, flood := range c.flood {
			r.submit("copies=100000 walltime=60 " + flood)
		}
		r.runFor(610)
		r.submit("user=bob walltime=10:00:00 " + c.long)
		r.runFor(600)
		if start, started := r.starts[int64(len(r.jobs)-1)]; !started || start > 660 {
			t.Errorf("%+v: bob's job started at %d (%v), want 660", c, start, started)
		}
	}
}

func TestAFloodThatHasJustBegunYieldsToo(t *testing.T) {
	for _, procs := range []int{1, 2, 4, 64} {
		r := responsiveRig(t, procs, "")
		r.submit("copies=100000 walltime=60", "user=bob walltime=10:00:00")
		r.runFor(600)
		if start, started := r.starts[2]; !started || start > 60 {
			t.Errorf("on %d processors bob's job started at %d (%v)", procs, start, started)
		}
	}
}

func TestFloodsOfShortAndLongJobsShareTheClusterUnderResponsive(t *testing.T) {
	r := responsiveRig(t, 12, "")
	r.submit("copies=100000 walltime=60", "user=bob copies=100000 walltime=900", "user=carol copies=100000 ncpus=2 walltime=300")
	r.runFor(2 * hour)
	for _, user := range []string{"alice", "bob", "carol"} {
		if held := r.Cluster.held[user].procs; held != 4 {
			t.Errorf("%s has %d processors, want 4", user, held)
		}
	}
}

func TestAnOverdueBacklogGetsMostOfTheClusterButNotAll(t *testing.T) {
	r := responsiveRig(t, 70, "")
	r.submit("copies=100000 walltime=600 waited=900000", "user=bob copies=100000 walltime=70")
	r.runFor(hour)
	if alice, bob := r.Cluster.held["alice"].procs, r.Cluster.held["bob"].procs; alice < 57 || bob < 9 {
		t.Errorf("alice has %d processors and bob %d, want about 60 and 10", alice, bob)
	}
}

func TestAccountsTakeTurnsBeforeSizeAndUsersWithinThem(t *testing.T) {
	r := responsiveRig(t, 12, `, 'accounts': {'x': {'shares': 1}, 'y': {'shares': 1}}`)
	r.submit("account=x copies=100000 walltime=60")
	r.runFor(610)
	r.submit("account=y user=bob walltime=10:00:00 procs=4", "account=x user=carol walltime=10:00:00")
	r.runFor(600)
	if r.starts[2] != 660 || r.starts[3] != 660 {
		t.Errorf("bob's job started at %d and carol's at %d, want both at 660", r.starts[2], r.starts[3])
	}
}

// Job 2 has 1000 s reserved. Job 3 would fit beside job 1, but for its walltime.
func TestAJobThatIsLikelyToEndInTimeMayOverrunAReservedStart(t *testing.T) {
	for _, c := range []struct {
		name, config, reserved, overrunning string
		past                                Time
		starts                              bool
	}{
		{"its user's jobs end soon", "", "", "", 60, true},
		{"its user has no past", "", "", "", 0, false},
		{"its user's jobs are long", "", "", "", 2500, false},
		{"it could delay the other by more than that one's walltime", "", "walltime=1500", "", 60, false},
		{"it could delay the other by over a day", "", "walltime=150000", "walltime=90000", 60, false},
		{"the other is out of patience", "", "waited=900000", "", 60, false},
		{"the other has a system priority", "", "system=1", "", 60, false},
		{"the other has a higher QOS", `, 'queues': {'hi': {'qos': 'hi'}}, 'qos': {'hi': {'priority': 1}}`, "queue=hi", "", 60, false},
		{"reservations are kept", `, 'scheduler': {'keepReservations': true}`, "", "", 60, false},
	} {
		r := responsiveRig(t, 4, c.config)
		overrunning := "user=carol walltime=3000 " + c.overrunning
		if c.past > 0 {
			r.remember(overrunning, c.past)
		}
		r.submit("procs=2 walltime=1000")
		r.pass()
		r.submit("user=bob procs=4 walltime=5000 waited=4000 "+c.reserved, overrunning)
		if started := len(r.pass().Starts) > 0; started != c.starts {
			t.Errorf("%s: job 3 started: %v", c.name, started)
		}
	}
}

func TestNoJobOverrunsASiteReservation(t *testing.T) {
	r := responsiveRig(t, 4, "")
	r.remember("user=carol walltime=3000", 60)
	r.reserve("maintenance", 2000, 2500, spec.Admission{}, "n1")
	r.submit("procs=2 walltime=1000")
	r.pass()
	r.submit("user=bob procs=4 walltime=5000 waited=4000", "user=carol walltime=3000")
	if starts := r.pass().Starts; len(starts) > 0 {
		t.Errorf("job %s started", starts[0].Job.ID)
	}
}

// Job 3 has the reservation, which leaves room for job 4. Job 2 would then wait for days beyond its patience.
func TestBackfillLeavesRoomForAWideJobWhenItsPatienceEnds(t *testing.T) {
	for walltime, want := range map[string]int{"50:00:00": 1, "100:00:00": 0} {
		r := responsiveRig(t, 8, "")
		r.submit("procs=5 walltime=1000")
		r.pass()
		r.submit("user=bob procs=8 walltime=100:00:00", "user=carol procs=4 walltime=60", "user=dave procs=3 walltime="+walltime)
		if got := len(r.pass().Starts); got != want {
			t.Errorf("with a walltime of %s, %d jobs started, want %d", walltime, got, want)
		}
	}
}

func TestNoJobOverrunsTheRebootOfANodeThatDrains(t *testing.T) {
	for kind, want := range map[ClosureKind]int{Open: 1, Draining: 0} {
		r := responsiveRig(t, 4, "")
		r.remember("user=carol walltime=3000", 60)
		r.submit("procs=2 walltime=1000")
		r.pass()
		r.close(Closure{Kind: kind}, "n1")
		r.submit("user=bob procs=4 walltime=5000 waited=4000", "user=carol walltime=3000")
		if got := len(r.pass().Starts); got != want {
			t.Errorf("with closure %d, %d jobs started, want %d", kind, got, want)
		}
	}
}

func TestNoJobOverrunsAStandingReservation(t *testing.T) {
	for start, want := range map[string]int{"19:00": 1, "18:30": 0} {
		r := responsiveRig(t, 4, `, 'reservations': {'dev': {'start': '`+start+`', 'end': '20:00', 'users': ['bob']}}`)
		r.remember("user=carol walltime=3000", 60)
		r.submit("procs=2 walltime=1000")
		r.pass()
		r.submit("user=bob procs=4 walltime=5000 waited=4000", "user=carol walltime=3000")
		if got := len(r.pass().Starts); got != want {
			t.Errorf("with a reservation from %s, %d jobs started, want %d", start, got, want)
		}
	}
}

// Job 2 has the reservation, and leaves one processor to the two others.
func TestAJobThatHasWaitedLongBackfillsBeforeASmallerOne(t *testing.T) {
	for waited, want := range map[string]string{"3600": "dave", "180000": "carol"} {
		r := responsiveRig(t, 4, "")
		r.submit("procs=3 walltime=5000")
		r.pass()
		r.submit("user=bob procs=4 walltime=5000 waited=900000", "user=carol walltime=2000 waited="+waited, "user=dave walltime=1000")
		if starts := r.pass().Starts; len(starts) != 1 || starts[0].Job.Credentials[User] != want {
			t.Errorf("after carol has waited %s s the starts are %v, want %s's job", waited, starts, want)
		}
	}
}

// Alice's flood has the 8 processors that carol leaves, so only its length makes her heavy.
func TestAFloodInACornerOfALargeClusterYields(t *testing.T) {
	r := responsiveRig(t, 1000, "")
	r.submit("user=carol procs=992 walltime=100:00:00")
	r.pass()
	r.submit("copies=100000 walltime=60", "user=bob walltime=10:00:00")
	r.runFor(hour)
	if start, want := r.starts[3], Time(heavyEnds/8*60); start != want {
		t.Errorf("bob's job started at %d, want %d", start, want)
	}
}

// None of Alice's jobs waits, and she never holds three quarters of the cluster.
func TestASteadyStreamYieldsToALargerJob(t *testing.T) {
	const procs, every = 16, 120
	r := responsiveRig(t, procs, "")
	stream := func(jobs int) {
		for range jobs {
			r.submit("walltime=1000")
			r.runFor(every)
		}
	}
	stream(20)
	r.submit("user=bob procs=12 walltime=10:00:00")
	bob := int64(len(r.jobs) - 1)
	stream(100)
	if start, started := r.starts[bob]; !started || start > (20+procs)*every+1000 {
		t.Errorf("bob's job started at %d (%v)", start, started)
	}
}

// floodHistory makes a user's jobs look instant.
func (r *rig) floodHistory(text string) {
	for range predict.Depth {
		r.remember(text, 1)
	}
}

// Every hour somebody makes their jobs look instant, and submits one that runs for five hours.
func TestJobsThatOverrunDoNotPutOffAWideJobWithoutEnd(t *testing.T) {
	for users, latest := range map[int]Time{1: 5000 + maxOverrun, 3: patience} {
		r := responsiveRig(t, 8, "")
		r.submit("walltime=5000")
		r.pass()
		r.submit("user=bob procs=8 walltime=10:00:00")
		r.runFor(hour)
		for i := range 70 {
			long := fmt.Sprintf("user=u%d walltime=5:00:00", i%users)
			r.floodHistory(long)
			r.submit(long)
			r.runFor(hour)
		}
		if start, started := r.starts[2]; !started || start > latest {
			t.Errorf("behind %d users bob's job started at %d (%v), want it by %d", users, start, started, latest)
		}
	}
}

// Carol's jobs look instant throughout, and run as long as Bob's.
func TestInstantJobsBuyNoLargerShare(t *testing.T) {
	r := responsiveRig(t, 16, "")
	r.submit("user=bob copies=1000 walltime=3600", "user=carol copies=1000 walltime=3600")
	lead := 0
	for range 8 {
		r.floodHistory("user=carol walltime=3600")
		r.runFor(hour - 1)
		lead += r.Cluster.held["carol"].procs - r.Cluster.held["bob"].procs
	}
	if lead > 8 {
		t.Errorf("carol got %d processor-hours more than bob, of 128", lead)
	}
}
