package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// changesConfig reports whether there is anything to commit.
func (p *Plan) changesConfig() bool {
	return p.New || p.Refused != nil || p.Config != nil && (p.Config.NewRevision || len(p.Config.Dropped) > 0)
}

func (s *Session) proposal() api.Commit {
	return api.Commit{Files: s.files, Author: s.Author, Note: "apply", AllowRemoval: s.AllowRemoval, Prune: s.Prune}
}

func (s *Session) preview(ctx context.Context) (*api.Outcome, error) {
	trial := s.proposal()
	trial.DryRun = true
	outcome, err := s.client.Commit(ctx, trial)
	outcome.InForce = nil // a plan is the difference alone
	return &outcome, err
}

// RemovalError refuses a change that looks like a half-saved file.
type RemovalError struct{ What string }

func (e *RemovalError) Error() string {
	return fmt.Sprintf("this removes %s; if that is meant, pass --allow-removal. Nothing was changed", e.What)
}

func (s *Session) checkRemoval(p *Plan) error {
	if p.Config != nil && p.Config.Removal != "" && !s.AllowRemoval {
		return &RemovalError{p.Config.Removal}
	}
	return nil
}

// commit puts the files in force, unless something else was put in force since the plan.
func (r *run) commit(ctx context.Context, p *Plan) error {
	if r.result.Revision = p.Config.Base.Revision; !p.changesConfig() {
		return nil
	}
	commit := r.proposal()
	commit.Base = p.Config.Base
	outcome, err := r.client.Commit(ctx, commit)
	if err != nil {
		return err
	}
	r.result.Revision, r.result.Committed = outcome.Base.Revision, true
	return nil
}

// behind waits for the moms to take the new revision, and names those that do not. SSH may reach a host that the server does not.
func (r *run) behind(ctx context.Context) []*Failure {
	waiting := those(r.declared, func(h *host) bool { return !r.result.failed(h.Name) })
	for end := time.Now().Add(r.Patience); len(waiting) > 0 && ctx.Err() == nil && time.Now().Before(end); {
		status, _ := r.client.Status(ctx) // without an answer all go on waiting
		known := byName(status)
		if waiting = those(waiting, func(h *host) bool {
			return known[h.Name].Revision < r.result.Revision && !known[h.Name].Power.Saving()
		}); len(waiting) > 0 {
			time.Sleep(pollEvery)
		}
	}
	return each(waiting, func(h *host) error {
		return cmp.Or(context.Cause(ctx), provision.CheckPath(ctx, h.conn, h.Role), fmt.Errorf("its mom has not taken revision %d", r.result.Revision))
	})
}
