package reconcile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

// Plan is the difference between the files and the cluster.
type Plan struct {
	// ID changes whenever the files, the revision in force or a host's steps do.
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	// New is a cluster whose server has no store yet.
	New bool `json:"new,omitempty"`
	// Unread is why the configuration in force is not known. Apply mends the server, then plans again.
	Unread string `json:"unread,omitempty"`
	// Config is what committing the files would do. It is nil if New or Unread is set.
	Config *api.Outcome `json:"config,omitempty"`
	// Refused is an edit in the server's own folder that did not come into force. Apply overwrites it.
	Refused *api.Refusal `json:"refused,omitempty"`
	// Hosts has those with steps or a problem, and Settled counts the others.
	Hosts    []HostPlan `json:"hosts"`
	Settled  int        `json:"settled"`
	Warnings []string   `json:"warnings,omitempty"`
	// Away and Outside, the number of hosts that a limit leaves out, were not contacted.
	Away    []Away `json:"away,omitempty"`
	Outside int    `json:"outside,omitempty"`
	// Git is the commit of the files, if they are in a repository.
	Git *api.GitCommit `json:"git,omitempty"`
	// Awaited is, after a restore, the nodes that keep jobs from starting until they report.
	Awaited []string `json:"awaited,omitempty"`
	// Store is how the members of the heads' own etcd are, if there is one.
	Store *quorum.Health `json:"store,omitempty"`

	heads []quorum.Step
}

// HostPlan is what one host needs.
type HostPlan struct {
	Name  string           `json:"name"`
	Steps []provision.Step `json:"steps,omitempty"`
	// Problem is why the host cannot be worked on.
	Problem string `json:"problem,omitempty"`
}

// Changes reports whether apply has anything to do.
func (p *Plan) Changes() bool {
	return p.changesConfig() || slices.ContainsFunc(p.Hosts, func(h HostPlan) bool { return len(h.Steps) > 0 })
}

// Problems lists the hosts that cannot be worked on.
func (p *Plan) Problems() []HostPlan {
	return slices.DeleteFunc(slices.Clone(p.Hosts), func(h HostPlan) bool { return h.Problem == "" })
}

// Plan reads the hosts and the server. It changes nothing.
func (s *Session) Plan(ctx context.Context) (*Plan, error) {
	if err := s.checkOwnPin(); err != nil {
		return nil, err
	}
	s.readCommit(ctx)
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkDistinct(), s.findReleases(), s.readEtcd(), s.checkStore(), s.checkPins(ctx), s.readSecrets(ctx)); err != nil {
		return nil, err
	}
	p, err := s.compare(ctx)
	if err == nil {
		err = s.checkLimit(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// compare plans from the last survey.
func (s *Session) compare(ctx context.Context) (*Plan, error) {
	heads, err := s.planHeads()
	if err != nil {
		return nil, err
	}
	p := &Plan{Cluster: s.spec.Server.Name, Hosts: []HostPlan{}, Store: s.heads().Health(), heads: heads}
	if err := s.consult(ctx, p); err != nil {
		return nil, err
	}
	for _, h := range s.declared {
		p.add(s.withStore(h, s.planDeclared(h), heads))
	}
	for _, h := range s.removed {
		if !h.spared() || s.stillNeeded(h) {
			p.add(s.withStore(h, s.planRemoved(h, s.known[h.Name]), heads))
		}
		if s.awaited(h.Name) && h.err != nil && s.known[h.Name].Jobs == 0 {
			p.Warnings = append(p.Warnings, h.Name+" is removed before it has reported, since it cannot be reached: a job that has run there since the backup may run again")
		}
	}
	if s.status != nil && !s.restoring { // a restore has yet to point the moms at the server
		p.Awaited = s.stillAwaited()
	}
	p.Git = s.gitCommit
	p.Warnings = append(p.Warnings, s.warnings...)
	s.describeScope(p)
	switch {
	case p.New && s.spec.Store.Etcd != nil:
		p.Warnings = append(p.Warnings, "if etcd already holds a cluster under this prefix, the servers carry on with that one")
	case s.emptied():
		loss := " has no store"
		if !p.New {
			loss = " has an empty store"
		}
		p.Warnings = append(p.Warnings, s.servers[0].Name+loss+", though hosts have been in this cluster: "+
			"the queue starts empty, and job numbers go on above those that were used. If there is a backup, use torsion restore instead")
	}
	p.ID = s.identify(p)
	return p, nil
}

// consult asks the server what the files would change.
func (s *Session) consult(ctx context.Context, p *Plan) error {
	if p.New = !s.anyServer(hasStore); p.New {
		return nil
	}
	err := s.unheard
	if err == nil {
		p.Refused = s.status.Refused
		p.Config, err = s.preview(ctx)
	}
	// A server that is about to be replaced may be too old for the files.
	if err != nil && ctx.Err() == nil && len(s.serversToMend())+len(p.heads) > 0 {
		p.Unread, p.Config, err = err.Error(), nil, nil
	}
	if err != nil && s.unheard != nil {
		return fmt.Errorf("the server runs but does not answer; see journalctl -u %s on %s: %w", provision.Server, s.serversSeen()[0].Name, err)
	}
	return err
}

func (p *Plan) add(h HostPlan) {
	if len(h.Steps) == 0 && h.Problem == "" {
		p.Settled++
	} else {
		p.Hosts = append(p.Hosts, h)
	}
}

func (s *Session) momChange(h *host) *provision.Change {
	var standing *provision.Standing
	if s.known != nil || !s.anyServer(hasStore) {
		standing = &provision.Standing{Key: s.known[h.Name].Key, Connected: s.known[h.Name].Connected}
	}
	return provision.MomChange(h.state, h.Role, s.releases[h.state.Machine], standing)
}

// obstacle is why a declared host cannot be worked on.
func (s *Session) obstacle(h *host) error {
	if h.err != nil {
		return h.err
	}
	return s.foreign(h)
}

func (s *Session) planDeclared(h *host) HostPlan {
	if h.asleep() {
		return s.planAsleep(h)
	}
	if err := s.problem(h); err != nil {
		return HostPlan{Name: h.Name, Problem: err.Error()}
	}
	steps := s.momChange(h).Steps
	if h.Server {
		steps = append(s.serverChange(h).Steps, steps...)
	}
	if h.Server && s.needsAccounting(h) {
		steps = append(steps, provision.CopyStep)
	}
	steps = append(steps, s.secretChange(h).Steps...)
	steps = append(steps, provision.ChangeOfLogins(h.state, h.Role).Steps...)
	return HostPlan{Name: h.Name, Steps: steps}
}

func (s *Session) planRemoved(h *host, known api.Host) HostPlan {
	if h.asleep() {
		return s.planAsleep(h)
	}
	var steps []provision.Step
	if s.misdirected(h) {
		steps = s.momChange(h).Steps
	}
	uninstall := provision.Step{Action: provision.Uninstall}
	switch {
	case known.Jobs > 0:
		steps = append(steps, provision.Step{Action: provision.Drain, Reason: fmt.Sprintf("running jobs: %d", known.Jobs)})
		uninstall.Reason = "by the first apply after that"
	case h.err != nil && !h.spared():
		return HostPlan{Name: h.Name, Problem: cannotUninstall(h).Error()}
	}
	if !h.spared() {
		steps = append(steps, uninstall)
	}
	return HostPlan{Name: h.Name, Steps: steps}
}

func cannotUninstall(h *host) error {
	return fmt.Errorf("%w; if it is gone for good, pass --forget %s", h.err, h.Name)
}

// identify leaves out what comes and goes on a busy cluster: jobs, and moms that are reconnecting.
func (s *Session) identify(p *Plan) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%x %t %t %t\n", s.files, p.New, p.Unread != "", s.Prune)
	if p.Config != nil {
		fmt.Fprintln(sum, p.Config.Base)
	}
	for _, machine := range slices.Sorted(maps.Keys(s.releases)) {
		fmt.Fprintln(sum, s.releases[machine].ID)
	}
	for _, h := range p.Hosts {
		for _, step := range h.Steps {
			if step.Action != provision.Rejoin && step.Action != provision.Drain {
				fmt.Fprintln(sum, h.Name, step.Action, step.Object)
			}
		}
	}
	return hex.EncodeToString(sum.Sum(nil))[:12]
}
