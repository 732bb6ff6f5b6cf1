package state

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// input carries out one line of a transcript, and returns the server's refusal if there is one.
//
//	cluster NODES [PREEMPTION]     nodes of one slot, all connected
//	USER submit [NAME=VALUE...]    resources, and array=, slots=, depend=, hold=, rerun=, mail=
//	USER delete|hold|release|rerun JOB [INDICES]
//	NODE reports JOB STAGE [END] [files] [undelivered]
//	NODE connects [JOB...]         and reports these as running
//	NODE recalls JOB               from the copy that it was last sent
//	NODE disconnects
//	wait DURATION, restart, backup, restore
//
// The user admin is a manager.
func (s *scenario) input(words []string) error {
	switch words[0] {
	case "cluster":
		s.cluster(words[1], strings.Join(words[2:], ""))
	case "wait":
		d, err := time.ParseDuration(words[1])
		s.must(err)
		s.wait(d)
	case "restart":
		s.restart()
	case "backup":
		s.backup, s.backupTaken = maps.Clone(s.disk), s.now
	case "restore":
		groups, err := recovery.Restored(s.backup, recovery.Operator{}, s.backupTaken, s.now)
		s.must(err)
		s.disk = maps.Clone(s.backup)
		s.disk.Apply(groups)
		s.restart()
	default:
		if s.server.Host(words[0]) == nil {
			return s.userInput(words[0], words[1], words[2:])
		}
		s.nodeInput(words[0], words[1], words[2:])
	}
	return nil
}

func (s *scenario) cluster(nodes, preemption string) {
	config := &spec.Spec{
		Server: spec.Server{
			Name: "lab", DefaultQueue: "batch", Scheduling: true, MaxArraySize: 1000,
			KeepCompleted: 3600, KeepHistory: 3600, NodeDownAfter: 20, NodeLostAfter: 60,
		},
		Nodes:  map[string]spec.Node{nodes: {NP: 1}},
		Queues: map[string]spec.Queue{"batch": {Enabled: true, Started: true}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
	config.Mail.Enabled = true
	if preemption != "" {
		config.Scheduler.Preemption = preemption
		config.QOS = map[string]spec.QOS{"high": {Priority: 1000, Preemptor: true}, "low": {Preemptee: true}}
		config.Users = map[string]spec.Party{spec.Each: {Grants: spec.Grants{AllowQOS: []string{"high", "low"}}}}
	}
	revise(s.server, config)
	for _, node := range spec.ExpandHosts(nodes) {
		s.must(s.server.Enrol(node, "key"))
		s.nodeInput(node, "connects", nil)
	}
}

func (s *scenario) id(text string) job.ID {
	id, _, err := job.ParseID(text)
	s.must(err)
	return id
}

func (s *scenario) indices(text string) idset.Set {
	set, err := idset.Parse(text)
	s.must(err)
	return set
}

func (s *scenario) number(text string) int {
	n, err := strconv.Atoi(text)
	s.must(err)
	return n
}

func (s *scenario) userInput(name, verb string, args []string) error {
	c := user(name, access.User)
	if name == "admin" {
		c.Role = access.Manager
	}
	if verb == "submit" {
		_, err := s.server.Submit(c, c.User, s.submission(args), nil)
		return err
	}
	id := s.id(args[0])
	var indices idset.Set
	if len(args) > 1 {
		indices = s.indices(args[1])
	}
	switch verb {
	case "delete":
		return s.server.Delete(c, id, api.Deletion{Indices: indices})
	case "hold":
		return s.server.Hold(c, id, api.HoldChange{Holds: job.UserHold, Indices: indices})
	case "release":
		return s.server.Release(c, id, api.HoldChange{Holds: job.UserHold, Indices: indices})
	case "rerun":
		return s.server.Rerun(c, id)
	}
	s.must(fmt.Errorf("a user cannot %s", verb))
	return nil
}

func (s *scenario) submission(options []string) *api.Submission {
	sub := &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/work"}
	for _, option := range options {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "array":
			sub.Indices = s.indices(value)
		case "slots":
			sub.SlotLimit = new(s.number(value))
		case "depend":
			kind, on, _ := strings.Cut(value, ":")
			sub.Depends = append(sub.Depends, job.Dependency{Type: job.DependType(kind), On: s.id(on)})
		case "hold":
			sub.Hold = value == "y"
		case "rerun":
			sub.NoRerun = new(value == "n")
		case "mail":
			sub.MailPoints = value
		default:
			s.must(sub.Resources.Set(name, value))
		}
	}
	return sub
}

func (s *scenario) copyOn(node, id string) *job.Job {
	j := s.copies[nodeJob{node, s.id(id)}]
	if j == nil {
		s.must(fmt.Errorf("%s was never sent job %s", node, id))
	}
	return j
}

func (s *scenario) nodeInput(node, verb string, args []string) {
	switch verb {
	case "connects":
		hello := link.Hello{Spool: "spool"}
		for _, id := range args {
			hello.Attempts = append(hello.Attempts, s.progress(node, id, []string{"running"}))
		}
		s.server.Connect(node, hello)
		s.server.Beat(node, link.Beat{})
	case "disconnects":
		s.server.Beat(node, link.Beat{}) // its silence counts from now
		s.server.Disconnect(node)
	case "reports":
		s.server.Progress(node, s.progress(node, args[0], args[1:]))
	case "recalls":
		s.server.Recall(node, link.Recalled{Job: s.copyOn(node, args[0]), Payload: &job.Payload{}}, nil)
	default:
		s.must(fmt.Errorf("a node cannot %s", verb))
	}
}

var (
	scenarioStages = map[string]job.Stage{"running": job.Running, "exited": job.Exited, "finished": job.Finished}
	// scenarioEnds are those besides the script's exit code.
	scenarioEnds = map[string]job.Result{
		"stopped":      {Cause: job.Stopped, Exit: job.ExitStopped.Exit()},
		"overWalltime": {Cause: job.OverLimit, Exit: job.ExitOverWalltime.Exit(), Message: "walltime 61 exceeded limit 60"},
		"notStarted":   {Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Message: "the prologue failed"},
	}
)

func (s *scenario) progress(node, id string, words []string) link.Progress {
	j := s.copyOn(node, id)
	p := link.Progress{Key: link.Key{Job: j.ID, Attempt: j.Attempt.Number}, Stage: scenarioStages[words[0]]}
	p.Events = []job.Event{{Time: j.Attempt.Started, Kind: job.EventScriptStarted, Number: 100}}
	for _, word := range words[1:] {
		switch end, isEnd := scenarioEnds[word]; {
		case word == "files":
			p.HasFiles = true
		case word == "undelivered":
			p.Undelivered = "the disk is full"
		case isEnd:
			p.Result = &end
		default:
			p.Result = &job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: s.number(word)}}
		}
	}
	if p.Result != nil {
		p.Result.Time = s.now
	}
	// The script runs only on the first node.
	if node != j.Attempt.Parts[0].Node || p.Result != nil && p.Result.Cause == job.NodeFault {
		p.Events = nil
	}
	return p
}
