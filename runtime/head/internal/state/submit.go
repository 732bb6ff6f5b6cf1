package state

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const maxAdvice = 10

// Submit queues a job for owner, who is the caller unless a manager submits for another.
// A refused job uses up no number.
func (s *State) Submit(c access.Caller, owner account.User, sub *api.Submission, finished Archived) (job.ID, error) {
	if id, done := s.receipt(c); done {
		return id, nil
	}
	j, err := s.Try(c, owner, sub)
	if err != nil {
		return job.ID{}, err
	}
	links, err := s.linkJob(c, j, sub.Depends, finished)
	if err != nil {
		return job.ID{}, err
	}
	s.note(j, job.Event{Kind: job.EventSubmitted, Queue: j.Queue, By: c.String()})
	for _, advice := range sub.Advice[:min(len(sub.Advice), maxAdvice)] {
		s.note(j, job.Event{Kind: job.EventAdvice, Detail: oneLine(advice)})
	}

	s.NextNumber++
	s.out.Groups = append(s.out.Groups, records.PutPayload(j.ID, sub.Payload)...)
	s.storeLinkage(&links, j.ID)
	if own := owner.Name == c.Name; !own || c.Remote() {
		entry := api.AuditEntry{Action: api.AuditSubmit, Targets: []string{j.ID.String()}, Owner: j.Owner}
		defer s.enterOnChange(func() []store.Group { return s.entryGroups(c, entry, own) })()
	}
	s.atomically(func() {
		s.saveLinked(j, links, store.Put(records.NextKey, s.NextNumber), s.account(s.book().Queued(j)))
		s.remember(c, j.ID)
	})
	s.storeAncestry(j, sub.Depends, links)
	return j.ID, nil
}

func (s *State) newJob(c access.Caller, owner account.User, sub *api.Submission) (*job.Job, error) {
	if s.barredFromRoot(c) && owner.UID == 0 {
		return nil, errRootByToken
	}
	if err := s.checkSubmission(owner, sub); err != nil {
		return nil, err
	}
	j := &job.Job{
		ID: job.NewID(s.NextNumber), Owner: owner.Name, SubmitHost: c.Host, Dialect: sub.Dialect,
		Options: sub.Options, Asked: sub.Resources, WorkDir: sub.WorkDir, Interactive: sub.Interactive,
		Phase: job.Waiting, Created: s.now, Queued: s.now,
	}
	j.Group = cmp.Or(j.Group, owner.Groups[0].Name)
	j.Queue = cmp.Or(j.Queue, s.Settings.Spec.Server.DefaultQueue)
	j.SubmitQueue = j.Queue
	if j.Queue == "" {
		return nil, refusal.Errorf(refusal.NoDefaultQueue, "name a queue with -q: %s", admit.QueueNames(s.Settings.Spec))
	}
	if sub.Hold {
		j.Holds = job.UserHold
	}
	if sub.Interactive {
		j.NoRerun = new(true)
	}
	if !sub.Indices.IsZero() {
		limit, err := s.slotLimit(sub.SlotLimit)
		if err != nil {
			return nil, err
		}
		j.ID = j.ID.Array()
		j.Array = &job.Array{Indices: sub.Indices, Pending: sub.Indices, SlotLimit: limit}
	}
	resolvePaths(j)
	return j, nil
}

func (s *State) checkSubmission(owner account.User, sub *api.Submission) error {
	if filter := s.Settings.Spec.Server.SubmitFilter; sub.Unfiltered && filter != "" {
		return refusal.Errorf(refusal.FilterFirst, "%s", filter)
	}
	if err := errors.Join(dialect.Check(sub.Dialect), sub.Options.Check(), sub.Payload.Check(), job.CheckPath("working directory", sub.WorkDir)); err != nil {
		return refusal.Errorf(refusal.BadValue, "%v", err)
	}
	switch limit := s.Settings.Spec.Server.MaxArraySize; {
	case sub.Name == "" || sub.WorkDir == "":
		return refusal.Errorf(refusal.BadValue, "a job needs a name and a working directory")
	case !s.Settings.AnswersTo(sub.Server):
		return refusal.Errorf(refusal.UnknownQueue, "this server is %s, not %.80s", s.Name(), sub.Server)
	case owner.UID == 0 && !s.Site.RootIsOrdinary:
		return refusal.Errorf(refusal.RootSubmits, "root may not own a job")
	case len(owner.Groups) == 0 || sub.Group != "" && !slices.Contains(owner.GroupNames(), sub.Group):
		return refusal.Errorf(refusal.BadGroup, "user %s is not a member of group %s", owner.Name, sub.Group)
	case sub.Indices.Len() > limit:
		return refusal.Errorf(refusal.BadArray, "Requested array size too large, limit is %d", limit)
	case sub.Indices.Ranges() > maxRanges/2:
		return refusal.Errorf(refusal.BadArray, "the indices fall into more than %d ranges", maxRanges/2)
	case sub.Interactive && !sub.Indices.IsZero():
		return refusal.Errorf(refusal.BadArray, "an interactive job cannot be an array")
	}
	return nil
}

// slotLimit is the limit in force when asked, which may be nil, is asked for.
func (s *State) slotLimit(asked *int) (*int, error) {
	most := s.Settings.Spec.Server.MaxSlotLimit
	switch {
	case asked == nil && most > 0:
		return &most, nil
	case asked != nil && *asked < 0:
		return nil, refusal.Errorf(refusal.BadArray, "a slot limit cannot be negative")
	case asked != nil && most > 0 && *asked > most:
		return nil, refusal.Errorf(refusal.BadArray, "Requested slot limit too large, limit is %d", most)
	}
	return asked, nil
}

// resolvePaths gives an edited job's paths their host, and output to a folder its file name.
func resolvePaths(j *job.Job) {
	host := func(p *job.Path) {
		if p.Host == "" || p.Host == "localhost" {
			p.Host = j.SubmitHost
		}
	}
	for stream, p := range [...]*job.Path{job.StandardOutput: &j.Stdout, job.StandardError: &j.Stderr} {
		host(p)
		if p.Path == "" || strings.HasSuffix(p.Path, "/") {
			folder := strings.TrimSuffix(cmp.Or(p.Path, j.WorkDir), "/")
			p.Path = folder + "/" + dialect.Of(j).OutputName(j, job.Stream(stream))
		}
	}
	j.StageIn = slices.Clone(j.StageIn)
	j.StageOut = slices.Clone(j.StageOut)
	for _, files := range [][]job.Staging{j.StageIn, j.StageOut} {
		for i := range files {
			host(&files[i].Remote)
		}
	}
}
