package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/quorum"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Without store.etcd the heads keep the state themselves. This file observes and plans that, and change_heads.go acts.

func hasMember(s *provision.State) bool { return s.HasMember() }

func (h *host) peerAddress() string { return cmp.Or(h.address, h.Name) }

func (h *host) peerURL() string {
	return "https://" + net.JoinHostPort(h.peerAddress(), strconv.Itoa(spec.StorePort))
}

// formerHeads is the hosts that have a member, and are not heads in the files.
func (s *Session) formerHeads() []*host {
	return those(s.hosts(), func(h *host) bool {
		if h.Server || h.state == nil || h.state.Head().Seat == nil {
			return false
		}
		return s.otherwiseInstalled(h) == nil
	})
}

func (s *Session) headHosts() []*host { return slices.Concat(s.servers, s.formerHeads()) }

// heads is the last observation. It is empty on a site's own etcd.
func (s *Session) heads() (heads quorum.Heads) {
	if s.spec.Store.Etcd != nil {
		return nil
	}
	for _, h := range s.headHosts() {
		var head quorum.Head
		if s.obstacle(h) == nil {
			head = h.state.Head()
		}
		head.Name = h.Name
		if h.Server {
			head.URL = h.peerURL()
		}
		if h.Server && head.Seat != nil && len(s.servers) > 1 && s.releases[h.state.Machine] != nil {
			change := s.storeChange(h, false)
			head.Outdated = len(change.Steps) > 0
			head.Restart = change.Restarts()
		}
		heads = append(heads, head)
	}
	return heads
}

func (s *Session) storeChange(h *host, seat bool) *provision.Change {
	return provision.StoreChange(h.state, h.Role, s.releases[h.state.Machine], seat)
}

// servesLater reports whether the host's server is to start only after the moms know of it.
func (s *Session) servesLater(h *host) bool {
	return h.Etcd == nil && s.heads().Serving(h.Name) == quorum.Later
}

// reachFormerHeads lets calls reach a server that leads on a host which has left server.hosts.
func (s *Session) reachFormerHeads(ctx context.Context) {
	if !s.anyServer(hasMember) {
		return
	}
	var names []string
	for _, h := range s.serversSeen() {
		names = append(names, h.state.FellowHeads()...)
	}
	s.findRemoved()
	s.observe(ctx, those(s.hosts(), func(h *host) bool { return !h.Server && slices.Contains(names, h.Name) }))
	s.callThrough(s.headHosts())
}

func (s *Session) callThrough(hosts []*host) {
	var conns []*remote.Conn
	for _, h := range hosts {
		if h.conn != nil {
			conns = append(conns, h.conn)
		}
	}
	s.client = provision.Client(conns...)
}

// planHeads is the steps of the store's members. It fails if one of them would not be safe.
func (s *Session) planHeads() ([]quorum.Step, error) {
	if s.spec.Store.Etcd != nil {
		return nil, nil
	}
	for _, h := range s.serversSeen() {
		if err := s.releases[h.state.Machine].CheckStore(); err != nil && len(s.servers) > 1 {
			return nil, err
		}
	}
	steps, err := s.heads().Plan()
	if err != nil {
		return nil, errors.Join(err, joined(each(s.servers, s.obstacle)))
	}
	return steps, s.checkNoHeadReboots(steps)
}

// checkNoHeadReboots keeps a rolling reboot from taking a member away while a step counts on it. Starting one is always safe.
func (s *Session) checkNoHeadReboots(steps []quorum.Step) error {
	if !slices.ContainsFunc(steps, func(step quorum.Step) bool { return step.Kind != quorum.Start }) {
		return nil
	}
	for _, h := range s.servers {
		if s.known[h.Name].Reboot != "" {
			return fmt.Errorf("%s is in a rolling reboot, which could cost the heads' store its quorum while its members change: "+
				"wait for that, or end it with torsion reboot --cancel", h.Name)
		}
	}
	return nil
}

// withStore adds what the heads' store needs to a host's plan.
func (s *Session) withStore(h *host, p HostPlan, steps []quorum.Step) HostPlan {
	if p.Problem != "" {
		return p
	}
	p.Steps = append(s.stepsOn(h, steps), p.Steps...)
	if err := s.ailing(h); err != nil && len(p.Steps) == 0 {
		p.Problem = err.Error()
	}
	return p
}

// stepsOn words the steps that are taken on one host.
func (s *Session) stepsOn(h *host, steps []quorum.Step) (own []provision.Step) {
	for _, step := range steps {
		if step.Kind == quorum.Remove && step.Through == h.Name {
			own = append(own, provision.Step{Action: provision.Expel, Object: step.Host, Reason: "from the heads' store"})
		}
		if step.Host != h.Name {
			continue
		}
		switch step.Kind {
		case quorum.Found, quorum.Join:
			own = append(own, s.storeChange(h, true).Steps...)
		case quorum.Start, quorum.Upgrade:
			if h.Server {
				own = append(own, s.storeChange(h, false).Steps...)
			} else {
				own = append(own, provision.Step{Action: provision.Start, Object: string(provision.Store), Reason: "for the quorum"})
			}
		case quorum.Promote:
			own = append(own, provision.Step{Action: provision.Promote, Object: string(provision.Store)})
		case quorum.MoveIn:
			own = append(own, provision.Step{Action: provision.Move, Object: "the state to the heads' store", Reason: "the server restarts"})
		case quorum.MoveOut:
			own = append(own, provision.Step{Action: provision.Move, Object: "the state to the embedded store", Reason: "the server restarts"})
		case quorum.Wipe:
			own = append(own, provision.Step{Action: provision.Uninstall, Object: string(provision.Store)})
		case quorum.SetAside:
			own = append(own, provision.Step{Action: provision.Uninstall, Object: string(provision.Store), Reason: "its data is set aside"})
		case quorum.Remove, quorum.Dismiss: // the first is shown above, and the second among the host's other steps
		}
	}
	return own
}

// ailing says what is wrong with a head that can be read, and whose member does not work.
func (s *Session) ailing(h *host) error {
	if !h.Server || s.obstacle(h) != nil || !h.state.HasMember() || h.state.HasQuorum() {
		return nil
	}
	if h.state.Head().Broken() {
		return errors.New("its member of the heads' store does not work, since its data is damaged: torsion apply builds it anew from the others")
	}
	return fmt.Errorf("its member of the heads' store does not work: see torsion doctor, and journalctl -u %s there", provision.Store)
}

// storePorts tries the way between each two heads.
func (s *Session) storePorts(ctx context.Context) []*Failure {
	heads := s.serversSeen()
	var mu sync.Mutex
	ports := map[*host]serverPort{}
	var stops []func()
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	failures := each(heads, func(h *host) error {
		broken := h.state.Head().Broken() // such a member has the port for a moment at each start
		port := serverPort{listening: h.state.Running(provision.Store) && !broken}
		port.advice = sync.OnceValue(func() string { return firewallAdvice(ctx, h, spec.StorePort) })
		var stop func()
		if !port.listening && !broken {
			if provision.Listens(ctx, h.conn, spec.StorePort) {
				return fmt.Errorf("another program listens on port %d, which the heads' store needs", spec.StorePort)
			}
			stop = provision.Listen(ctx, h.conn, spec.StorePort)
		}
		mu.Lock()
		defer mu.Unlock()
		if stop != nil {
			port.listening = true
			stops = append(stops, stop)
		}
		ports[h] = port
		return nil
	})
	return append(failures, each(heads, func(from *host) (err error) {
		for _, to := range heads {
			if to != from {
				err = errors.Join(err, ports[to].judge(provision.CheckPeer(ctx, from.conn, to.peerAddress())))
			}
		}
		return err
	})...)
}

// checkMembers is the doctor's check of the heads' store.
func (s *Session) checkMembers(ctx context.Context) []*Failure {
	return append(s.storePorts(ctx), each(s.servers, s.ailing)...)
}

// sharesState reports whether the files ask for the heads' own etcd.
func (s *Session) sharesState() bool { return s.spec.Store.Etcd == nil && len(s.servers) > 1 }
