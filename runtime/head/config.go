package head

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// ConfigOptions gives the server what it may not import: the CUE loader and the watcher.
type ConfigOptions struct {
	// Folder is the server's copy of the files.
	Folder string
	Read   func(dir string) (spec.Files, error)
	// Compile is for files that people wrote, which can be programs without end. CompileData is for those that hold only values.
	Compile, CompileData spec.Compiler
	// Watch calls changed after each edit of the folder, until ctx ends.
	Watch func(ctx context.Context, dir string, changed func()) error
}

// configs lets one change be worked out at a time. That happens outside the loop, so jobs do not wait for CUE.
type configs struct{ sync.Mutex }

// startConfig returns once a configuration is in force.
func (s *server) startConfig(ctx context.Context, tasks *errgroup.Group) error {
	if !s.Local { // there the folder is somebody's working copy
		if err := closeFolder(s.Folder); err != nil {
			s.Log.Error().Err(err).Msg("other users may be able to read the configuration")
		}
	}
	if err := s.reload(true); err != nil {
		return err
	}
	if c := s.view.Load().Config; c.Revision == 0 {
		return errors.New("there is no good configuration to start with:\n" + strings.Join(c.Refused.Findings, "\n"))
	}
	if err := s.recompile(); err != nil {
		return err
	}
	tasks.Go(func() error {
		return s.Watch(ctx, s.Folder, func() {
			if err := s.reload(false); err != nil && ctx.Err() == nil {
				s.Log.Error().Err(err).Msg("cannot store the edit of the configuration")
			}
		})
	})
	return nil
}

// proposal is a change that has passed the checks of its files.
type proposal struct {
	source  api.Source
	outcome api.Outcome
	// overlay is what to store beside the files.
	overlay state.Overlay
}

// propose works out what the files would make of what is in force. It returns no proposal if they have errors.
func (s *server) propose(now state.ConfigView, files spec.Files, prune bool) (*proposal, []spec.Finding) {
	config, findings := s.Compile(files)
	if config == nil {
		return nil, findings
	}
	o := api.Outcome{Base: now.Base, NewRevision: true}
	overlay := state.Overlay{InForce: config}
	if now.Revision > 0 {
		// The same files can compile otherwise after an upgrade.
		o.Changes = spec.Diff(now.Source.Spec, config)
		o.NewRevision = o.Changes != nil || !files.Equal(now.Source.Files)
		switch {
		case prune:
			o.Dropped = pruned(now.Overlay, time.Now())
		case o.NewRevision:
			overlay, o.Dropped = s.rebase(now, spec.Version{Files: files, Spec: config}, time.Now())
		default:
			overlay = now.Overlay
		}
		o.Removal = spec.Removal(now.InForce, overlay.InForce)
	}
	o.InForce, o.Overrides = overlay.InForce, overlay.Overrides
	source := api.Source{Revision: api.Revision{Changes: o.Changes, Dropped: o.Dropped}, Files: files, Spec: config}
	return &proposal{source, o, overlay}, findings
}

func (p *proposal) changes() bool { return p.outcome.NewRevision || p.outcome.Dropped != nil }

// accept brings a proposal into force.
func (s *server) accept(p *proposal, folder string, unwritten bool) error {
	err := s.do(func(m *state.State) error {
		m.FolderIs(folder, unwritten, nil, func() {
			if p.outcome.NewRevision {
				m.Revise(p.source, p.overlay)
			} else if p.changes() {
				m.Override(p.overlay)
			}
		})
		p.outcome.Base = m.Config.Base
		return nil
	})
	if err == nil && p.changes() {
		s.Log.Info().Int64("revision", p.outcome.Base.Revision).Str("author", p.source.Author).Int("changes", len(p.outcome.Changes)).Msg("configuration in force")
		for _, d := range p.outcome.Dropped {
			s.Log.Warn().Stringer("override", d.Change).Str("reason", d.Reason).Msg("qmgr override dropped")
		}
	}
	return err
}

// reload makes an edit of the folder the next revision, or records why not.
func (s *server) reload(starting bool) error {
	s.configs.Lock()
	defer s.configs.Unlock()
	now := s.view.Load().Config
	// After a takeover this host's copy may be older than the store's.
	if now.Unwritten || starting && s.TookOver && !s.Local && now.Revision > 0 {
		return s.rewriteFolder(now.Source.Files)
	}
	files, err := s.Read(s.Folder)
	if err != nil {
		return s.refuseFolder("", false, err.Error())
	}
	digest := files.Digest()
	// An upgrade may mend what was refused, or change a default; a restart must not undo a commit or the guard on removals.
	seen := digest == now.Folder && now.Revision > 0
	if seen && (!starting || now.Refused == nil && !files.Equal(now.Source.Files)) {
		return nil
	}
	p, findings := s.propose(now, files, false)
	if p == nil {
		return s.refuseFolder(digest, false, errorLines(s.Folder, findings)...)
	}
	if cause := s.needsApply(now, p, starting && !seen); cause != "" {
		return s.refuseFolder(digest, false, fmt.Sprintf("%s:1:1: %s", filepath.Join(s.Folder, files.Names()[0]), cause))
	}
	for _, f := range findings {
		s.Log.Warn().Stringer("finding", f).Msg("warning in the configuration")
	}
	p.source.Author, p.source.Note = "@"+s.Host, "edit of "+s.Folder
	if now.Revision == 0 {
		p.source.Note = "first start with " + s.Folder
	}
	return s.accept(p, digest, false)
}

// needsApply says why saving a file is not enough for a change, or is "". whileStopped is an edit made while no server ran.
func (s *server) needsApply(now state.ConfigView, p *proposal, whileStopped bool) string {
	const halfSaved = "this edit removes %s, as a half-saved file would; if it is meant, %s"
	switch removal := p.outcome.Removal; {
	case removal != "" && !s.Local:
		return fmt.Sprintf(halfSaved, removal, "use torsion apply --allow-removal")
	case removal != "" && !whileStopped:
		return fmt.Sprintf(halfSaved, removal, "use torsion apply --allow-removal, or edit the file while torsion local is stopped")
	case now.Revision > 0 && !s.Local && !whileStopped:
		for _, c := range p.outcome.Changes {
			if c.Path[0] == "store" || c.Path[0] == "server" && (c.Path[1] == "port" || c.Path[1] == "hosts" || c.Path[1] == "address") {
				return fmt.Sprintf("%s takes effect only when the daemons are set up anew, so only torsion apply can change it", c.Path)
			}
		}
	}
	return ""
}

func (s *server) refuseFolder(digest string, unwritten bool, findings ...string) error {
	s.Log.Error().Strs("findings", findings).Msg("edit of the configuration refused; the last good revision stays")
	return s.do(func(m *state.State) error {
		m.FolderIs(digest, unwritten, findings, nil)
		return nil
	})
}

// errorLines is the first errors. Whoever needs more than these can run torsion lint.
func errorLines(dir string, findings []spec.Finding) []string {
	const most = 50
	var lines []string
	for _, f := range findings {
		if f.Severity == spec.Error && len(lines) < most {
			f.File = filepath.Join(dir, f.File)
			lines = append(lines, f.String())
		}
	}
	return lines
}

func (s *server) configStatus(v *state.View, caller access.Caller) api.ConfigStatus {
	c := v.Config
	if caller.Role < access.Manager {
		c.Refused = c.Refused.Public()
	}
	return api.ConfigStatus{Revision: c.Revision, Refused: c.Refused, Overrides: c.Overrides, Dropped: c.Source.Dropped}
}
