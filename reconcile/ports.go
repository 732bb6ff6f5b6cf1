package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/provision"
)

// serverPort is what the doctor knows of one server host's port.
type serverPort struct {
	// listening is a port that would answer, so that a refusal is a firewall's.
	// A standby does not listen, and its port must stay free for it to take over.
	listening bool
	// taken is a port that another program has.
	taken bool
	// advice says how to open it. It is nil for a host that cannot be reached at all.
	advice func() string
}

func (d doctor) ports(ctx context.Context) []*Failure {
	ports := map[string]serverPort{}
	for _, h := range d.servers {
		port := serverPort{listening: d.status != nil && d.status.Leader == h.Name}
		if slices.Contains(d.reached, h) {
			port.advice = sync.OnceValue(func() string { return firewallAdvice(ctx, h, h.Port) })
			port.taken = !runsServer(h.state) && provision.Listens(ctx, h.conn, h.Port)
			if !runsServer(h.state) && !port.taken {
				if stop := provision.Listen(ctx, h.conn, h.Port); stop != nil {
					defer stop()
					port.listening = true
				}
			}
		}
		ports[h.Name] = port
	}
	return each(d.reached, func(h *host) (err error) {
		if ports[h.Name].taken {
			return fmt.Errorf("another program listens on port %d; stop it or change server.port", h.Port)
		}
		for i, address := range h.ServerAddresses {
			err = errors.Join(err, ports[h.Servers[i]].judge(provision.CheckServer(ctx, h.conn, h.Role, address)))
		}
		return err
	})
}

// judge says what a host's failure to connect to the port means.
func (p serverPort) judge(failure error) error {
	refused := errors.Is(failure, provision.ErrRefused)
	switch {
	case refused && !p.listening:
		return nil
	case p.advice != nil && (refused || errors.Is(failure, provision.ErrBlocked)):
		return fmt.Errorf("%w; %s", failure, p.advice())
	}
	return failure
}

func firewallAdvice(ctx context.Context, server *host, port int) string {
	firewall := provision.FindFirewall(ctx, server.conn, port)
	if firewall.Name == "" {
		return fmt.Sprintf("look for a firewall between the two, and open TCP port %d of %s", port, server.Name)
	}
	return fmt.Sprintf("the firewall of %s is %s, where this opens the port: %s", server.Name, firewall.Name, firewall.Open)
}
