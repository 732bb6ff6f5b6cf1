package maui

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// all stands for every node or job.
	all       = "ALL"
	everyHold = job.SlotLimitHold - 1
)

func sethold() cli.Command {
	return command("sethold", "[-b] [-s] [-u] JOB...", `Keep jobs from starting, by default with a batch hold. JOB is an id, ALL, or a regular expression for whole ids.

  sethold -b 41`, func(s *session) error {
		holds := s.holdFlags()
		if err := s.open(1, anyNumber); err != nil {
			return err
		}
		return s.hold(s.operands, cmp.Or(holds(), job.BatchHold))
	})
}

func releasehold() cli.Command {
	return command("releasehold", "[-a] [-b] [-s] [-u] JOB...", `Lift holds, by default all, whichever command set them. JOB is an id, ALL, or a regular expression for whole ids.

  releasehold 41
  releasehold -b ALL`, func(s *session) error {
		holds, every := s.holdFlags(), s.flag("a", "all", "every hold")
		if err := s.open(1, anyNumber); err != nil {
			return err
		}
		if *every || holds() == 0 {
			return s.release(s.operands, everyHold)
		}
		if holds()&job.BatchHold != 0 {
			return s.release(s.operands, holds()|job.DeferHold)
		}
		return s.release(s.operands, holds())
	})
}

func (s *session) holdFlags() func() job.Holds {
	given := map[job.Holds]*bool{
		job.BatchHold: s.flag("b", "batch", "the batch hold"), job.SystemHold: s.flag("s", "system", "the system hold"), job.UserHold: s.flag("u", "user", "the user hold"),
	}
	return func() (holds job.Holds) {
		for hold, set := range given {
			if *set {
				holds |= hold
			}
		}
		return holds
	}
}

func (s *session) hold(expressions []string, holds job.Holds) error {
	ids, err := s.matchJobs(expressions, func(j api.ScheduledJob) bool { return j.Reason != nil })
	if err == nil {
		err = eachJob(ids, func(id string) error { return s.client.Hold(s.ctx, id, api.HoldChange{Holds: holds}) })
	}
	return s.done(err, "job holds adjusted")
}

// release asks only for the holds that a job has, so that an owner can lift a user hold without being an operator.
func (s *session) release(expressions []string, holds job.Holds) error {
	ids, err := s.matchJobs(expressions, func(api.ScheduledJob) bool { return true })
	if err != nil {
		return err
	}
	released := false
	err = eachJob(ids, func(id string) error {
		held, err := s.holdsOf(id)
		if err != nil || held&holds == 0 {
			return err
		}
		released = true
		return s.client.Release(s.ctx, id, api.HoldChange{Holds: held & holds})
	})
	if err == nil && !released {
		err = errors.New("no such hold is set, so nothing was released")
	}
	return s.done(err, "job holds adjusted")
}

func (s *session) holdsOf(id string) (holds job.Holds, err error) {
	list, err := s.client.Jobs(s.ctx, api.JobQuery{ID: id})
	for _, j := range list.Jobs {
		if holds |= j.Holds; j.Array != nil {
			for _, some := range j.Array.Held {
				holds |= some.Hold
			}
		}
	}
	return holds, err
}

// done prints the message if there is no error.
func (s *session) done(err error, format string, args ...any) error {
	if err == nil {
		s.printf(format+"\n", args...)
	}
	return err
}

// matchJobs takes an id as it stands, and matches anything else against the unfinished jobs that are wanted.
func (s *session) matchJobs(expressions []string, wanted func(api.ScheduledJob) bool) (ids []string, err error) {
	for _, expression := range expressions {
		// "4.*" parses as job 4 on server "*".
		if _, server, err := job.ParseID(expression); err == nil && (server == "" || hostlist.CheckName(server) == nil) {
			ids = append(ids, expression)
			continue
		}
		q, err := s.client.Schedule(s.ctx, false)
		if err != nil {
			return nil, err
		}
		var listed []string
		for _, j := range slices.Concat(q.Blocked, q.Idle, q.Active) { // waiting jobs first, so that none starts meanwhile
			if wanted(j) {
				listed = append(listed, j.ID.String())
			}
		}
		if listed, err = matchWhole(expression, "job", listed); err != nil {
			return nil, err
		}
		ids = append(ids, listed...)
	}
	return ids, nil
}

// matchWhole is the names that ALL or a regular expression matches from end to end, in any letter case.
func matchWhole(expression, what string, names []string) ([]string, error) {
	pattern := expression
	if pattern == all {
		pattern = ".*"
	}
	re, err := regexp.Compile("(?i)^(?:" + pattern + ")$")
	if err != nil {
		return nil, fmt.Errorf("'%.80s' is neither a %s nor a regular expression", expression, what)
	}
	matched := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !re.MatchString(name) })
	if len(matched) == 0 {
		return nil, fmt.Errorf("cannot locate %s '%.80s'", what, expression)
	}
	return matched, nil
}
