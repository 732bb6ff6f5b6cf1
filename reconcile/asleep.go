package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// A node that is off to save power is not contacted. It takes the configuration from the server when it wakes, but nothing
// else would bring it new programs, units or heads. So the server keeps a digest of those, and apply wakes a node that lags.

var errAsleep = errors.New("it is switched off to save power")

// keepAwake is how long woken nodes wait for an apply that is interrupted.
const keepAwake = time.Hour

// keepHeadsAwake is the same for nodes that become heads, and the most that the server grants.
const keepHeadsAwake = 30 * 24 * time.Hour

func (h *host) asleep() bool { return errors.Is(h.err, errAsleep) }

// observeAwake reads the heads, hears from the server, and then reads the other hosts but for those that sleep.
func (s *Session) observeAwake(ctx context.Context) {
	s.observe(ctx, s.servers)
	s.reachFormerHeads(ctx)
	s.listen(ctx)
	others := those(s.declared, func(h *host) bool { return !h.Server })
	s.observe(ctx, others)
	if s.status != nil {
		s.listen(ctx)
	}
	for _, h := range others {
		if h.err != nil && s.sleeps(h) { // it has gone off meanwhile
			h.err = errAsleep
		}
	}
}

func (s *Session) sleeps(h *host) bool { return !h.Server && s.known[h.Name].Power.Saving() }

// setupOf is zero if there are no programs for the machine.
func (s *Session) setupOf(h *host, machine string) api.Setup {
	if s.releases[machine] == nil {
		release, err := provision.FindRelease(machine, s.Programs)
		if err != nil {
			return api.Setup{}
		}
		s.releases[machine] = release
	}
	return api.Setup{Machine: machine, Digest: provision.Fingerprint(h.Role, s.releases[machine])}
}

// lagsAsleep reports whether a sleeping host must be woken to be worked on.
func (s *Session) lagsAsleep(h *host) bool {
	if !h.asleep() {
		return false
	}
	last := s.known[h.Name].Setup
	return slices.Contains(s.removed, h) || last.Digest == "" || last != s.setupOf(h, last.Machine)
}

func (s *Session) planAsleep(h *host) HostPlan {
	p := HostPlan{Name: h.Name}
	if s.lagsAsleep(h) {
		p.Steps = []provision.Step{{Action: provision.Wake, Reason: "it is off to save power, and would miss a change"}}
	}
	if slices.Contains(s.removed, h) {
		p.Steps = append(p.Steps, provision.Step{Action: provision.Uninstall})
	}
	return p
}

// wakeLagging comes before any change, while the nodes can still find the server. It also keeps on those that are about to be worked on.
func (r *run) wakeLagging(ctx context.Context, p *Plan) error {
	planned := map[string]bool{}
	for _, h := range p.Hosts {
		planned[h.Name] = len(h.Steps) > 0
	}
	sleeping := slices.ContainsFunc(r.hosts(), (*host).asleep)
	hosts := those(r.hosts(), func(h *host) bool {
		known := r.known[h.Name]
		// A node that returns is away until the commit. The server would refuse to wake it, and counts it as idle only from then.
		mayGoOff := known.Node && known.Connected && known.Away == "" && (sleeping || known.Setup.Digest != "")
		return planned[h.Name] && (h.asleep() || mayGoOff)
	})
	if err := r.wake(ctx, hosts); err != nil {
		return err
	}
	// A new head votes before the files that make it one are in force. Switched off, it would take the quorum with it.
	heads := api.Wake{Keep: keepHeadsAwake}
	for _, h := range hosts {
		if h.Server {
			heads.Nodes = append(heads.Nodes, h.Name)
		}
	}
	if heads.Nodes == nil {
		return nil
	}
	return r.client.Wake(ctx, heads)
}

// wake reads the hosts again once they are on. One that stays off has that as its problem.
func (s *Session) wake(ctx context.Context, hosts []*host) error {
	if len(hosts) == 0 {
		return nil
	}
	w := api.Wake{Keep: keepAwake}
	for _, h := range hosts {
		w.Nodes = append(w.Nodes, h.Name)
	}
	sleepers := those(hosts, (*host).asleep)
	if len(sleepers) == 0 {
		return s.client.Wake(ctx, w)
	}
	s.Progress.Begin(len(sleepers))
	defer s.Progress.End()
	for _, h := range sleepers {
		s.Progress.Doing(h.Name, "waking")
	}
	if _, err := Wake(ctx, s.client, w); err != nil {
		return fmt.Errorf("wake the nodes that are off: %w", err)
	}
	s.listen(ctx)
	for _, h := range sleepers {
		if h.conn != nil {
			h.conn.Close()
		}
		h.conn, h.unreachable = nil, nil
	}
	s.observe(ctx, sleepers)
	for _, h := range sleepers {
		if known := s.known[h.Name]; h.err != nil && known.Power != "" {
			h.err = errors.New(cmp.Or(known.Fault, "it did not wake"))
		}
		s.Progress.Done(h.Name, "awake", h.err)
	}
	return cmp.Or(s.checkDistinct(), s.findReleases())
}

// Wake switches nodes on, and returns them as they are once each is back or has been given up.
func Wake(ctx context.Context, client *api.Client, w api.Wake) ([]api.Host, error) {
	if err := client.Wake(ctx, w); err != nil {
		return nil, err
	}
	for {
		status, err := client.StatusWithoutJobs(ctx)
		if err != nil {
			return nil, err
		}
		known := byName(status)
		var hosts []api.Host
		for _, name := range w.Nodes {
			hosts = append(hosts, known[name])
		}
		if !slices.ContainsFunc(hosts, func(h api.Host) bool { return h.Power.Saving() }) {
			return hosts, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * pollEvery):
		}
	}
}

// recordSetups tells the server of the nodes that are now as their roles ask.
func (r *run) recordSetups(ctx context.Context, p *Plan) error {
	if r.spec.Power == nil {
		return nil
	}
	planned := map[string]bool{}
	for _, h := range p.Hosts {
		planned[h.Name] = true
	}
	setups := map[string]api.Setup{}
	for _, h := range r.declared {
		if !h.Compute || r.problem(h) != nil || r.result.failed(h.Name) {
			continue
		}
		if setup := r.setupOf(h, h.state.Machine); planned[h.Name] || setup != r.known[h.Name].Setup {
			setups[h.Name] = setup
		}
	}
	if len(setups) == 0 {
		return nil
	}
	return r.client.RecordSetups(ctx, setups)
}
