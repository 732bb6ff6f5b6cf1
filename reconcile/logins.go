package reconcile

import (
	"context"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// loginsOf is the setting for a host. Where people submit jobs, they must be able to log in without one.
func loginsOf(config *spec.Spec, h *host) provision.Logins {
	if h.Submit || config.Mom.Login != spec.JobsOnly {
		return provision.Logins{}
	}
	return provision.Logins{JobsOnly: true, Groups: config.Mom.LoginGroups, OneSSHUser: config.SSH.User != ""}
}

// problem is why apply leaves a declared host alone. A node that cannot restrict logins is not installed without that.
func (s *Session) problem(h *host) error {
	if err := s.obstacle(h); err != nil {
		return err
	}
	return h.state.LoginObstacle()
}

// convergeLogins comes after the moms, since the rules call the program that those steps install.
func (r *run) convergeLogins(ctx context.Context) {
	changes := map[*host]*provision.LoginChange{}
	var due []*host
	for _, h := range r.declared {
		if r.problem(h) != nil {
			continue
		}
		change := provision.ChangeOfLogins(h.state, h.Role)
		if len(change.Steps) > 0 && (!change.Restricts || !r.result.failed(h.Name)) {
			changes[h] = change
			due = append(due, h)
		}
	}
	if len(due) == 0 {
		return
	}
	r.Progress.Begin(len(due))
	defer r.Progress.End()
	r.fail(r.work(due, "done", func(h *host) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.Progress.Doing(h.Name, "changing who may log in")
		return changes[h].Make(ctx, h.conn, func(ctx context.Context) (*remote.Conn, error) {
			return r.dialer.Dial(ctx, h.Name, h.address)
		})
	})...)
}
