package mail

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func ended(id job.ID, points string, status int) *job.Job {
	return &job.Job{ID: id, Owner: "alice", SubmitHost: "login1", Phase: job.Complete, Exit: &job.Exit{Code: status},
		Options: job.Options{Name: "sim", MailPoints: points}}
}

var occasions = map[byte]job.NoticeKind{'a': job.NoticeAborted, 'b': job.NoticeBegun, 'e': job.NoticeEnded}

func TestMailPoints(t *testing.T) {
	for _, c := range []struct {
		points string
		status int
		want   string
	}{{"", 1, "a"}, {"n", 1, ""}, {"p", 1, ""}, {"bae", 0, "abe"}, {"b", 0, "b"}, {"f", 0, ""}, {"f", 1, "e"}} {
		got := ""
		for _, point := range []byte("abe") {
			if new(Outbox).Wanted(job.Notice{Job: ended(job.NewID(1), c.points, c.status), Kind: occasions[point]}) {
				got += string(point)
			}
		}
		if got != c.want {
			t.Errorf("-m %q with status %d sent %q, want %q", c.points, c.status, got, c.want)
		}
	}
}

func TestAnArraySendsAHandful(t *testing.T) {
	var o Outbox
	notify := func(id job.ID, point byte) {
		if n := (job.Notice{Job: ended(id, "abef", 1), Kind: occasions[point]}); o.Wanted(n) {
			o.Write(fmt.Sprint(o.inAll), n, "lab", time.Now())
		}
	}
	id := job.NewID(1)
	notify(id.Array(), 'b')
	for i := range 5000 {
		for _, point := range []byte("bae") {
			notify(id.Element(i), point)
		}
	}
	notify(id.Array(), 'e')
	notify(id.Element(5000), 'e')
	if o.inAll != elementsPerArray+2 {
		t.Errorf("%d messages", o.inAll)
	}
}

func TestMailAboutEachElement(t *testing.T) {
	var o Outbox
	id := job.NewID(1)
	for i := range 10 {
		n := job.Notice{Job: ended(id.Element(i), "ej", 0), Kind: job.NoticeEnded}
		if !o.Wanted(n) || strings.Contains(o.Write(fmt.Sprint(i), n, "lab", time.Now()).Body, "No more mail") {
			t.Errorf("the mail stops at element %d", i)
		}
	}
	if o.Wanted(job.Notice{Job: ended(id.Array(), "ej", 0), Kind: job.NoticeEnded}) {
		t.Error("the whole array has mail too")
	}
}

func TestFloodsAreBoundedAndLeaveRoomForOthers(t *testing.T) {
	var o Outbox
	j := ended(job.NewID(1), "e", 0)
	for i := range 50 {
		j.MailUsers = append(j.MailUsers, fmt.Sprint("user", i))
	}
	var last Entry
	for user := range 8 {
		j.Owner = fmt.Sprint("user", user)
		for o.HasRoom(j.Owner) {
			last = o.Write(fmt.Sprint(o.inAll), job.Notice{Job: j, Kind: job.NoticeEnded}, "lab", time.Now())
		}
		want := maxPerOwner
		if user >= maxInAll/maxPerOwner {
			want = reservePerOwner
		}
		if o.byOwner[j.Owner] != want || !strings.Contains(last.Body, "Too much mail") {
			t.Errorf("%s has %d messages, want %d. The last:\n%s", j.Owner, o.byOwner[j.Owner], want, last.Body)
		}
	}
	last.To = nil
	o.Count(last)
	if !o.HasRoom(last.Owner) {
		t.Error("a letter that was sent makes no room")
	}
}
