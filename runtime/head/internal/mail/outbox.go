package mail

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A letter counts as one message for each recipient.
const (
	// maxPerOwner is how many messages about one user's jobs may wait.
	maxPerOwner = 10_000
	// Beyond maxInAll, only a user with fewer than reservePerOwner may add more.
	maxInAll        = 50_000
	reservePerOwner = 100

	// elementsPerArray is how many failures of one array get a message of their own.
	elementsPerArray = 3
	// arraysRemembered bounds the counts. An array's end cannot drop its own, since its last element's notice may follow.
	arraysRemembered = 10_000
)

// Outbox decides which notices become letters, and counts those that wait. Its zero value is ready.
type Outbox struct {
	byKey   map[string]int
	byOwner map[string]int
	inAll   int
	// told counts the messages about elements of each array.
	told map[job.ID]int
}

// Wanted applies the job's mail points. An array is told of as a whole and by its first few
// failures or reminders, unless they ask for mail about each element.
func (o *Outbox) Wanted(n job.Notice) bool {
	j := n.Job
	points := pbs.MailPoints(j.MailPoints)
	aborted := n.Kind == job.NoticeAborted && points.Asks(n.Kind)
	failed := n.Kind == job.NoticeEnded && points.AsksOnFailure() && !j.Succeeded()
	switch {
	case isRationed(j):
		return (aborted || failed || n.Kind == job.NoticeTimeUsed) && o.told[j.ID.Array()] < elementsPerArray
	case j.ID.IsArray() && points.AsksOfElements():
		return aborted // those that never started have no notices of their own
	}
	return failed || points.Asks(n.Kind)
}

// isRationed reports an element that may not have all its mail.
func isRationed(j *job.Job) bool {
	_, isElement := j.ID.Index()
	return isElement && !pbs.MailPoints(j.MailPoints).AsksOfElements()
}

// LastReminder is the highest percentage of its walltime that a started job has used and asks for mail at, or 0.
func LastReminder(j *job.Job) int {
	onePercent := j.Resources.Walltime.Std() / 100
	if onePercent == 0 {
		return 0
	}
	return pbs.MailPoints(j.MailPoints).LastReminder(int(j.Attempt.Parts[0].Usage.Wall / onePercent))
}

// HasRoom reports whether another letter about the user's jobs may wait.
func (o *Outbox) HasRoom(owner string) bool { return o.fits(owner, 0) }

func (o *Outbox) fits(owner string, more int) bool {
	waiting := o.byOwner[owner] + more
	return waiting < reservePerOwner || waiting < maxPerOwner && o.inAll+more < maxInAll
}

// Write makes the letter for a notice that is wanted and has room, and counts it under key.
func (o *Outbox) Write(key string, n job.Notice, server string, now time.Time) Entry {
	j := n.Job
	l := Letter{Written: now, Job: j.ID.On(server), Owner: j.Owner, SubmitHost: j.SubmitHost, Body: body(n, server)}
	l.Finished = j.Phase == job.Complete
	for _, address := range j.MailUsers {
		if !slices.Contains(l.To, address) {
			l.To = append(l.To, address)
		}
	}
	if len(l.To) == 0 {
		l.To = []string{job.Mailbox(j.Owner)}
	}
	if isRationed(j) && o.countElement(j.ID.Array()) == elementsPerArray {
		l.Body += "No more mail will be sent about single elements of this array.\r\n"
	}
	if !o.fits(j.Owner, len(l.To)) {
		l.Body += "Too much mail about your jobs was waiting to be sent, so messages after this one may have been left out.\r\n"
	}
	e := Entry{Key: key, Letter: l}
	o.Count(e)
	return e
}

func (o *Outbox) countElement(array job.ID) int {
	if o.told == nil || len(o.told) == arraysRemembered {
		o.told = map[job.ID]int{}
	}
	o.told[array]++
	return o.told[array]
}

// Count notes a letter's present recipients. One that has none is forgotten.
func (o *Outbox) Count(e Entry) {
	if o.byKey == nil {
		o.byKey, o.byOwner = map[string]int{}, map[string]int{}
	}
	more := len(e.To) - o.byKey[e.Key]
	o.inAll += more
	o.byOwner[e.Owner] += more
	o.byKey[e.Key] = len(e.To)
	if len(e.To) == 0 {
		delete(o.byKey, e.Key)
	}
}
