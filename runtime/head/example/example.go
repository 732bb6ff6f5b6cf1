// Package example submits the example jobs of a site's rules to a server that has no jobs and no disk.
package example

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Run has a problem for each example that does not get what it expects. The configuration must have no errors.
func Run(config *spec.Spec) []spec.Problem {
	var problems []spec.Problem
	var c *cluster
	for _, name := range slices.Sorted(maps.Keys(config.Rules)) {
		for i, e := range config.Rules[name].Examples {
			if c == nil {
				c = newCluster(config)
			}
			if err := c.check(name, e); err != nil {
				problems = append(problems, spec.Problem{Path: spec.Path{"rules", name, "examples", strconv.Itoa(i)}, Message: err.Error()})
			}
		}
	}
	return problems
}

type cluster struct {
	server *state.State
	host   string
	now    time.Time
}

// newCluster opens every queue, so that closing one for a day fails no example.
func newCluster(config *spec.Spec) *cluster {
	open := *config
	open.Queues = map[string]spec.Queue{}
	for name, q := range config.Queues {
		q.Enabled = true
		q.Started = true
		open.Queues[name] = q
	}
	c := &cluster{host: cmp.Or(cmp.Or(config.Server.Hosts...), "localhost"), now: time.Now()}
	c.server, _ = state.Load(store.Memory{}, state.Site{Host: c.host}, c.now) // an empty store has nothing to misread
	c.server.Revise(api.Source{}, state.Overlay{InForce: &open})
	return c
}

func (c *cluster) check(rule string, e spec.Example) error {
	caller := c.callerOf(e)
	sub, err := c.submission(caller, e.Qsub)
	if err != nil {
		return fmt.Errorf("qsub would not take this: %w", err)
	}
	j, err := c.server.Try(caller, caller.User, sub)
	refused, _ := errors.AsType[*admit.Refusal](err)
	switch {
	case e.Expect == spec.Accepted && err != nil:
		return fmt.Errorf("the job should be accepted, but is refused: %w", err)
	case e.Expect == spec.Accepted:
		return checkOutcome(j, e.Gets)
	case err == nil:
		return fmt.Errorf("the job should be refused, but is accepted into queue %s", j.Queue)
	case refused == nil || !slices.Contains(refused.Broken, rule):
		return fmt.Errorf("the job is refused, but not by this rule: %w", err)
	}
	return nil
}

func (c *cluster) callerOf(e spec.Example) access.Caller {
	const ordinaryUID = 1000
	user := account.User{Name: cmp.Or(e.User, "someone"), UID: ordinaryUID}
	for _, group := range e.Groups {
		user.Groups = append(user.Groups, account.Group{Name: group})
	}
	if user.Groups == nil {
		user.Groups = []account.Group{{Name: user.Name}}
	}
	return access.Caller{User: user, Host: cmp.Or(e.Host, c.host), Role: access.User}
}

// submission reads options as qsub does.
func (c *cluster) submission(caller access.Caller, options string) (*api.Submission, error) {
	words, err := shellquote.Split(options)
	if err != nil {
		return nil, err
	}
	if len(words) > 0 && words[0] == "qsub" {
		words = words[1:]
	}
	flags := pflag.NewFlagSet("qsub", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings := request.DeclareSubmit(flags)
	if err := flags.Parse(words); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("%.40q is not an option, and an example has no script", flags.Arg(0))
	}
	r := request.New(api.Identity{Server: c.server.Name(), User: caller.Name, Host: caller.Host}, c.now)
	r.Site = func() (spec.Spec, error) { return *c.server.Config.InForce, nil }
	if err := r.Apply(*settings); err != nil {
		return nil, err
	}
	sub := &r.Submission
	if sub.As != "" && !sub.OrAccount {
		return nil, errors.New("name the job's owner with user, not with -u")
	}
	if sub.As != caller.Name {
		sub.Account = cmp.Or(sub.Account, sub.As)
	}
	sub.Name = cmp.Or(sub.Name, "example")
	sub.WorkDir = "/"
	sub.Scheduling = pbs.ParseExtension(sub.Extension)
	return sub, nil
}

func checkOutcome(j *job.Job, want spec.Outcome) error {
	if want.Queue != "" && j.Queue != want.Queue {
		return fmt.Errorf("the job should get into queue %s, but gets into %s", want.Queue, j.Queue)
	}
	for _, s := range want.List("") {
		if !rules.Holds(j, s) {
			return fmt.Errorf("the job should get %s=%s, but gets %s", s.Name, s.Value, cmp.Or(rules.Value(j, s.Name), "none"))
		}
	}
	return nil
}
