package maui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func canceljob() cli.Command {
	return command("canceljob", "JOB...", `End jobs, as qdel does.

  canceljob 41 42`, func(s *session) error {
		if err := s.open(1, anyNumber); err != nil {
			return err
		}
		return s.cancel(s.operands)
	})
}

func (s *session) cancel(ids []string) error {
	return eachJob(ids, func(id string) error {
		target := id
		if id == all {
			target = api.AllJobs
		}
		return s.done(s.client.Delete(s.ctx, target, api.Deletion{}), "job '%s' cancelled", id)
	})
}

func runjob() cli.Command {
	return command("runjob", "[-f] [-x] [-n NODES] JOB", `Start a job now on free processors, ahead of its turn.

  runjob 41
  runjob -x -n 'n0[1-2]' 41`, func(s *session) error {
		force, reserved := s.flag("f", "force", "in spite of holds and limits"), s.flag("x", "ignore-reservations", "in spite of reservations too")
		nodes := s.Flags.StringP("nodes", "n", "", "choose among these `NODES`")
		err := s.open(1, 1)
		if err != nil {
			return err
		}
		run := api.Override{Policies: *force || *reserved, Reservations: *reserved}
		if *nodes != "" {
			if run.Hosts, err = s.matchHosts(*nodes); err != nil {
				return err
			}
		}
		return s.run(s.operands, run)
	})
}

func (s *session) run(ids []string, run api.Override) error {
	return eachJob(ids, func(id string) error { return s.done(s.client.RunJob(s.ctx, id, run), "job '%s' started", id) })
}

func setspri() cli.Command {
	return command("setspri", "[-r] PRIORITY JOB...", `Put a job ahead of all computed priorities, with a PRIORITY from 1 to 1000. 0 undoes it.

  setspri 10 41
  setspri -r -500 41`, func(s *session) error {
		relative := s.flag("r", "relative", "add PRIORITY, which may be negative, to the computed priority instead")
		if i := slices.IndexFunc(s.Args, isNegative); i >= 0 && !slices.Contains(s.Args, "--") {
			s.Args = slices.Insert(s.Args, i, "--")
		}
		if err := s.open(2, anyNumber); err != nil {
			return err
		}
		return s.prioritize(s.operands[1:], s.operands[0], *relative)
	})
}

func isNegative(word string) bool {
	n, err := strconv.Atoi(word)
	return err == nil && n < 0
}

func (s *session) prioritize(ids []string, text string, relative bool) error {
	priority, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("the priority %.40q is not a whole number", text)
	}
	err = eachJob(ids, func(id string) error {
		return s.client.Prioritize(s.ctx, id, api.PriorityChange{Priority: priority, Relative: relative})
	})
	return s.done(err, "job system priority adjusted")
}

func schedctl() cli.Command {
	return command("schedctl", "-s | -r | -l | -k", `Stop or resume the starting of jobs. Running jobs carry on, and a stop outlasts a restart.

  schedctl -s
  schedctl -r`, func(s *session) error {
		stop, resume := s.flag("s", "stop", "start no more jobs"), s.flag("r", "resume", "start jobs again")
		s.Flags.BoolVarP(stop, "step", "S", false, "the same as -s")
		list, kill := s.flag("l", "list", "list the settings"), s.flag("k", "kill", "shut the server down, as qterm does")
		modify := s.flag("m", "modify", "refused: settings are in the configuration")
		if err := s.openReport(0, anyNumber); err != nil {
			return err
		}
		switch {
		case *modify:
			return errors.New("the scheduler's settings are in the configuration files: edit them there")
		case len(s.operands) > 0 && s.operands[0] != "0":
			return s.Misuse("the scheduler acts on events, so there are no iterations to count")
		case chosen(stop, resume, list, kill) != 1:
			return s.Misuse("choose one action")
		case *stop:
			return s.done(s.client.Pause(s.ctx, api.Pause{Paused: true}), "scheduling will stop immediately")
		case *resume:
			return s.done(s.client.Pause(s.ctx, api.Pause{}), "scheduling will resume immediately")
		case *kill:
			return s.done(s.client.Shutdown(s.ctx), "the server will shut down immediately")
		}
		return s.listSettings()
	})
}

func chosen(flags ...*bool) (n int) {
	for _, set := range flags {
		if *set {
			n++
		}
	}
	return n
}

func (s *session) listSettings() error {
	scheduler, err := s.client.Scheduler(s.ctx)
	if err != nil {
		return err
	}
	return report(s, scheduler, func() {
		s.printf("%-36s %s\n", "state", cmp.Or(scheduler.Paused, "scheduling"))
		for _, setting := range settings("scheduler.", scheduler.Scheduler) {
			name, value, _ := strings.Cut(setting, "=")
			s.printf("%-36s %s\n", name, value)
		}
	})
}

// settings lists a part of the configuration as name=value, by the names that the files use.
func settings[T any](prefix string, part T) (list []string) {
	text, _ := json.Marshal(part) // it came as JSON
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) != nil {
		return []string{strings.TrimSuffix(prefix, ".") + "=" + strings.ReplaceAll(string(text), `"`, "")}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		list = append(list, settings(prefix+name+".", fields[name])...)
	}
	return list
}
