package reconcile

import (
	"context"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// ChangesConfig reports whether there is anything to commit.
func (p *Plan) ChangesConfig() bool {
	return p.New || p.Config != nil && (p.Config.NewRevision || len(p.Config.Dropped) > 0)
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
	if r.result.Revision = p.Config.Base.Revision; !p.ChangesConfig() {
		return nil
	}
	commit := r.proposal()
	commit.Base = p.Config.Base
	outcome, err := r.client.Commit(ctx, commit)
	if err != nil {
		return &Failure{r.server.Name, err}
	}
	r.result.Revision, r.result.Committed = outcome.Base.Revision, true
	return nil
}
