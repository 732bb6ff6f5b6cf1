package state

import (
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A letter is committed with the change that it tells of, and stays until each recipient has it or has been given up.

// MailBatch is the mail of a Batch.
type MailBatch struct {
	// Letters are to be sent. After Load they are all that the store holds.
	Letters []mail.Entry
	// NoRoom has the owner of each job whose letter was left out.
	NoRoom []string
}

// notify writes a letter if the job asks for one.
func (s *State) notify(j *job.Job, kind job.NoticeKind, reason ...job.Event) {
	n := job.Notice{Job: j, Kind: kind, Reason: reason}
	if s.Site.NoMail || !s.Settings.Spec.Mail.Enabled || !s.outbox.Wanted(n) {
		return
	}
	if !s.outbox.HasRoom(j.Owner) {
		s.out.Mail.NoRoom = append(s.out.Mail.NoRoom, j.Owner)
		return
	}
	s.entries++
	e := s.outbox.Write(fmt.Sprintf("%s%08x/%015x", records.MailPrefix, s.Site.Epoch, s.entries), n, s.Name(), s.now)
	s.out.Mail.Letters = append(s.out.Mail.Letters, e)
	s.writeWith(j, store.Put(e.Key, e.Letter))
}

// remind writes a letter if an edited job has used a part of its walltime that it asks for one at. It reports whether so.
func (s *State) remind(j *job.Job) bool {
	percent := mail.LastReminder(j)
	if percent <= j.Attempt.Reminded || !running(j) {
		return false
	}
	j.Attempt.Reminded = percent
	s.notify(j, job.NoticeTimeUsed)
	return true
}

// writeWith adds an operation to the group that has just saved the job. If the job is yet to
// be saved, the operation goes before it, so that no crash leaves the job's change without it.
func (s *State) writeWith(j *job.Job, op store.Op) {
	key := records.JobKey(j.ID)
	last := len(s.out.Groups) - 1
	if last >= 0 && len(s.out.Groups[last]) < store.MaxOps &&
		slices.ContainsFunc(s.out.Groups[last], func(saved store.Op) bool { return saved.Key == key }) {
		s.out.Groups[last] = append(slices.Clip(s.out.Groups[last]), op)
		return
	}
	s.write(op)
}

// Mailed takes letters with the recipients that they still have.
func (s *State) Mailed(letters []mail.Entry) {
	for _, e := range letters {
		s.outbox.Count(e)
		if len(e.To) == 0 {
			s.write(store.Delete(e.Key))
		} else {
			s.write(store.Put(e.Key, e.Letter))
		}
	}
}

func (s *State) loadMail(r store.Reader) error {
	return store.Each(r, records.MailPrefix, func(key string, l mail.Letter) error {
		e := mail.Entry{Key: key, Letter: l}
		s.outbox.Count(e)
		s.out.Mail.Letters = append(s.out.Mail.Letters, e)
		return nil
	})
}
