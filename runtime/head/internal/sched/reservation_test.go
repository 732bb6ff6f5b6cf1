package sched

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const hour, day = Time(3600), Time(24 * 3600)

func TestMaintenanceVectorR1(t *testing.T) {
	r := newRig(t, `'nodes': {'n[01-22]': {'np': 8}}`)
	r.reserve("SYSTEM.0", 3*day+18*hour, 5*day+18*hour, spec.Admission{}, "n[01-22]")
	r.runFor(60)
	r.submit("nodes=8:ppn=8 walltime=3:00:00:00", "nodes=8:ppn=8 walltime=4:00:00:00", "walltime=3:17:59:00", "walltime=3:17:59:01")
	r.settle()
	r.wantWhy(2, "it would overlap reservation SYSTEM.0 on n01, n02, n03, n04 and 18 more from Sun Oct 18 12:00:00 2026 until Tue Oct 20 12:00:00 2026")
	if b, _ := Forecast(r.now, r.Snapshot, r.policy).Booking(r.jobs[2].ID); r.policy.Date(b.Start).Format(time.Stamp) != "Oct 20 12:00:00" {
		t.Errorf("job 2 is reserved for %v", r.policy.Date(b.Start))
	}
	if intruders := r.Cluster.Intruders(r.policy.Reserve("x", Span{r.now + 3*day, Never}, []string{"n01", "n09"}, 0, spec.Admission{}), r.now); len(intruders) != 1 || intruders[0].ID.Number() != 3 {
		t.Errorf("the jobs that overlap a reservation in three days are %v, want job 3", intruders)
	}
	r.wantStarts(60, 5*day+18*hour, 60, 5*day+18*hour)
}

func TestStandingVectorR2(t *testing.T) {
	r := newRig(t, `'nodes': {'n01': {'np': 4}}, 'queues': {'debug': {}}, 'reservations': {'dev': {
		'days': ['mon', 'tue', 'wed', 'thu', 'fri'], 'start': '8:00', 'end': '20:00', 'hosts': ['n01'], 'queues': ['debug'], 'maxWalltime': '30:00'}}`)
	r.runFor(120)
	r.submit("walltime=10:00", "queue=debug walltime=1:00:00", "walltime=1:00:00", "walltime=13:00:00")
	if err := r.Impossible(r.now, r.job("walltime=61:00:00").Request); err == nil {
		t.Error("a job longer than a weekend is accepted")
	}
	r.wantStarts(120, 120, 2*hour, 2*day+2*hour)
}

func TestStandingReservationsKeepToTheClock(t *testing.T) {
	for _, c := range []struct{ fields, day, want string }{
		{`'start': '08:00', 'end': '18:00'`, "2026-10-24", "Sat 08:00 CEST 10h, Sun 08:00 CET 10h"},
		{`'start': '22:00', 'end': '06:00'`, "2026-10-24", "Fri 22:00 CEST 8h, Sat 22:00 CEST 9h"},
		{`'start': '22:00', 'end': '06:00'`, "2027-03-27", "Fri 22:00 CET 8h, Sat 22:00 CET 7h"},
		{`'days': ['sat', 'sun']`, "2026-10-23", "Sat 00:00 CEST 49h, Sat 00:00 CET 48h"},
		{`'days': ['fri'], 'start': '18:00', 'endDay': 'mon', 'end': '08:00'`, "2027-03-28", "Fri 18:00 CET 61h, Fri 18:00 CEST 62h"},
		{`'days': ['mon'], 'start': '12:00', 'end': '24:00'`, "2026-10-23", "Mon 12:00 CET 12h, Mon 12:00 CET 12h"},
	} {
		p := newRig(t, eightProcs+`, 'scheduler': {'timezone': 'Europe/Oslo'}, 'reservations': {'r': {`+c.fields+`}}`).policy
		now, _ := time.ParseInLocation(time.DateOnly, c.day, p.Zone)
		var got []string
		for _, span := range p.Standing(At(now))[0].Spans[:2] {
			got = append(got, fmt.Sprintf("%s %dh", p.Date(span.From).Format("Mon 15:04 MST"), (span.To-span.From)/hour))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s on %s: %v, want %s", c.fields, c.day, got, c.want)
		}
	}
}

func TestReservationOfSomeProcessors(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4}}, 'queues': {'ops': {}}, 'reservations': {'probe': {'procs': 2, 'queues': ['ops']}}`)
	r.submit("queue=ops walltime=500", "walltime=100", "walltime=100", "walltime=100", "queue=ops walltime=50")
	r.wantStarts(0, 0, 0, 100, 0)
}

func TestAdvresConfinesAJob(t *testing.T) {
	r := newRig(t, eightProcs+`, 'scheduler': {'policy': 'fcfs'}`)
	r.reserve("class.0", 1000, 2000, spec.Admission{Users: []string{"alice"}}, "n2")
	for text, want := range map[string]string{
		"advres=class user=bob":      "reservation class.0 does not admit this job",
		"advres=class walltime=1001": "reservation class.0 is too short for a walltime of 00:16:41",
		"advres=class procs=5":       "the nodes of reservation class.0 cannot hold this job",
	} {
		if got := fmt.Sprint(r.Impossible(r.now, r.job(text).Request)); got != want {
			t.Errorf("%s: %s, want %s", text, got, want)
		}
	}
	r.submit("x=FLAGS:ADVRES:class.0 ncpus=4 walltime=500", "advres=class ncpus=4 walltime=400", "user=bob walltime=10")
	r.settle()
	r.wantWhy(1, "it asked to run in reservation class.0, which cannot hold it now and next opens on Wed Oct 14 18:16:40 2026")
	r.wantStarts(1000, 1500, 0)
}
