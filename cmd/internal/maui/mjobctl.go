package maui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func mjobctl() cli.Command {
	return command("mjobctl", "ACTION [-w NAME=VALUE] JOB...", `Control jobs in Moab's words. A hold's TYPE is user, system, batch, defer or all.

  mjobctl -h batch 41
  mjobctl -m wclimit+=30:00 41
  mjobctl -c -w user=alice`, func(s *session) error {
		var actions []func(ids []string) error
		plain := func(letter, name, help string, act func([]string) error) {
			s.Flags.BoolFuncP(name, letter, help, func(string) error { actions = append(actions, act); return nil })
		}
		valued := func(letter, name, help string, act func([]string, string) error) {
			s.Flags.FuncP(name, letter, help, func(value string) error {
				actions = append(actions, func(ids []string) error { return act(ids, value) })
				return nil
			})
		}
		var holds job.Holds
		plain("c", "cancel", "end the job", s.cancel)
		plain("h", "hold", "set a hold: of the TYPE before the job, else user", func(ids []string) error { return s.hold(ids, cmp.Or(holds, job.UserHold)) })
		plain("u", "unhold", "lift holds: of the TYPE before the job, else all", func(ids []string) error { return s.release(ids, cmp.Or(holds, everyHold)) })
		plain("R", "requeue", "send a running job back to its queue", s.requeue)
		plain("s", "suspend", "suspend it", func(ids []string) error { return s.signal(ids, "suspend") })
		plain("r", "resume", "resume it", func(ids []string) error { return s.signal(ids, "resume") })
		plain("x", "execute", "start it now, as runjob does", func(ids []string) error { return s.run(ids, api.Override{}) })
		plain("C", "checkpoint", "refused: jobs are not checkpointed", func([]string) error { return errors.New("jobs are not checkpointed: requeue or suspend instead") })
		valued("N", "signal", "send it a `SIGNAL`", s.signal)
		valued("p", "priority", "set its system `PRIORITY`; +=N and -=N are relative", s.prioritizeAsMoab)
		valued("m", "modify", "change `NAME=VALUE`: wclimit (also += and -=), class, qos, account, jobname or userprio", s.modify)
		valued("q", "query", "show its `diag`, starttime or hostlist", s.query)
		where := s.Flags.StringArrayP("where", "w", nil, "choose jobs by `NAME=VALUE`: user, group, account, class, qos, state or jobname")
		if err := s.openReport(0, anyNumber); err != nil {
			return err
		}
		if len(actions) != 1 {
			return s.Misuse("choose one action")
		}
		if len(s.operands) > 0 && (s.Flags.Changed("hold") || s.Flags.Changed("unhold")) {
			if holds = holdType(s.operands[0]); holds != 0 {
				s.operands = s.operands[1:]
			}
		}
		ids, err := s.selectJobs(*where)
		if err != nil {
			return err
		}
		return actions[0](ids)
	})
}

func holdType(word string) job.Holds {
	return map[string]job.Holds{
		"user": job.UserHold, "system": job.SystemHold, "batch": job.BatchHold, "defer": job.DeferHold, "all": everyHold,
	}[word]
}

func (s *session) selectJobs(conditions []string) ([]string, error) {
	attributes := func(j api.ScheduledJob) map[string]string {
		return map[string]string{"user": j.User, "group": j.Group, "account": j.Account, "class": j.Queue, "qos": j.QOS, "state": j.State, "jobname": j.Name}
	}
	wanted := map[string]string{}
	for _, condition := range conditions {
		name, value, assigned := strings.Cut(condition, "=")
		name = strings.ToLower(name)
		if _, known := attributes(api.ScheduledJob{})[name]; !known || !assigned {
			return nil, s.Misuse("-w takes user, group, account, class, qos, state or jobname with =VALUE, not %.40q", condition)
		}
		wanted[name] = value
	}
	if (len(s.operands) == 0) == (len(wanted) == 0) {
		return nil, s.Misuse("name jobs, or choose them with -w")
	}
	if len(wanted) > 0 {
		s.operands = []string{all}
	}
	ids, err := s.matchJobs(s.operands, func(j api.ScheduledJob) bool {
		has := attributes(j)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(wanted)), func(name string) bool { return has[name] != wanted[name] })
	})
	// An array stands for its elements too, and may be complete by the time their turn comes.
	return slices.DeleteFunc(slices.Clone(ids), func(text string) bool {
		id, _, _ := job.ParseID(text)
		_, isElement := id.Index()
		return isElement && slices.Contains(ids, id.Array().String())
	}), err
}

func (s *session) requeue(ids []string) error {
	return eachJob(ids, func(id string) error { return s.done(s.client.Rerun(s.ctx, id), "job %s successfully requeued", id) })
}

func (s *session) signal(ids []string, name string) error {
	name = strings.TrimPrefix(name, "signal=")
	outcome := cmp.Or(map[string]string{"suspend": "suspended", "resume": "resumed"}[name], "signalled")
	return eachJob(ids, func(id string) error {
		return s.done(s.client.Signal(s.ctx, id, api.Signal{Name: name}), "job %s successfully %s", id, outcome)
	})
}

func (s *session) prioritizeAsMoab(ids []string, text string) error {
	relative := strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-")
	return s.prioritize(ids, strings.Replace(text, "=", "", 1), relative)
}

func (s *session) modify(ids []string, assignment string) error {
	return eachJob(ids, func(id string) error {
		change, err := s.alteration(id, assignment)
		if err == nil {
			err = s.client.Alter(s.ctx, id, api.Alteration{Options: change})
		}
		return s.done(err, "job %s successfully modified", id)
	})
}

func (s *session) alteration(id, assignment string) (change job.Options, err error) {
	name, value, _ := strings.Cut(assignment, "=")
	switch name = strings.ToLower(name); {
	case value == "":
		err = fmt.Errorf("-m takes NAME=VALUE, not %.40q", assignment)
	case name == "class" || name == "queue":
		change.Queue = value
	case name == "qos":
		change.Resources.QOS = value
	case name == "account":
		change.Account = value
	case name == "jobname":
		change.Name = value
	case name == "userprio":
		change.Priority = new(0)
		if *change.Priority, err = strconv.Atoi(value); err != nil {
			err = fmt.Errorf("the priority %.40q is not a whole number", value)
		}
	case slices.Contains([]string{"wclimit", "walltime", "reqawduration"}, strings.TrimRight(name, "+-")):
		change.Resources.Walltime, err = s.newWalltime(id, name[len(name)-1], value)
	default:
		err = fmt.Errorf("-m changes wclimit, class, qos, account, jobname or userprio, not %.40q", name)
	}
	return change, err
}

func (s *session) newWalltime(id string, operator byte, text string) (resource.Duration, error) {
	length, err := resource.ParseDuration(text)
	if sign := map[byte]resource.Duration{'+': 1, '-': -1}[operator]; err == nil && sign != 0 {
		var o api.Outlook
		if o, err = s.client.Outlook(s.ctx, id); err == nil && o.Walltime == 0 {
			err = errors.New("the job has no walltime to change")
		}
		length = o.Walltime + sign*length
	}
	if err == nil && length <= 0 {
		err = errors.New("no walltime would be left")
	}
	return length, err
}

func (s *session) query(ids []string, what string) error {
	show := map[string]func(api.Outlook) error{
		"starttime": s.printStart,
		"diag":      func(o api.Outlook) error { s.printJob(o, true); return nil }, //nolint:unparam // the table's type has an error
		"hostlist":  func(o api.Outlook) error { return s.done(nil, "%s", allotted(o.Nodes)) },
	}[what]
	if show == nil {
		return s.Misuse("-q takes diag, starttime or hostlist, not %.40q", what)
	}
	return s.eachOutlook(ids, show)
}
