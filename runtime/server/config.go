package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// ConfigOptions gives the server what it may not import: the CUE loader and the watcher.
type ConfigOptions struct {
	// Load reads and compiles the folder. Without a configuration the findings say why.
	Load func() (config *spec.Spec, findings []string)
	// Watch calls changed after each edit of the folder, until ctx ends.
	Watch func(ctx context.Context, changed func()) error
}

type configs struct{}

// startConfig returns once a configuration is in force.
func (s *server) startConfig(ctx context.Context, tasks *errgroup.Group) error {
	if err := s.reload(); err != nil && s.view.Load().Settings.Revision == 0 {
		return err
	}
	tasks.Go(func() error { return s.Watch(ctx, func() { _ = s.reload() }) })
	return nil
}

func (s *server) reload() error {
	config, findings := s.Load()
	return s.do(func(m *state.State) error {
		if config == nil {
			m.Refuse(findings)
			return errors.New(strings.Join(findings, "\n"))
		}
		m.Revise(config)
		return nil
	})
}

func (s *server) configRoutes(*http.ServeMux) {}

func (s *server) configStatus(v *state.View) api.ConfigStatus {
	return api.ConfigStatus{Revision: v.Settings.Revision, Refused: v.Config.Refused}
}
