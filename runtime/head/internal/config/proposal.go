package config

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// proposal is a change that has passed the checks of its files.
type proposal struct {
	source  api.Source
	outcome api.Outcome
	// overlay is what to store beside the files.
	overlay state.Overlay
	// by is who proposes it, and author whom they speak for. For an edit of the folder only the host is known.
	by     access.Caller
	author string
}

// propose works out what the files would make of what is in force. It returns no proposal if they have errors.
func (k *Keeper) propose(now state.ConfigView, files spec.Files, prune bool) (*proposal, []spec.Finding) {
	config, findings := k.Compile(files)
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
			overlay, o.Dropped = k.rebase(now, spec.Version{Files: files, Spec: config}, time.Now())
		default:
			overlay = now.Overlay
		}
		o.Removal = spec.Removal(now.InForce, overlay.InForce)
	}
	o.InForce, o.Overrides = overlay.InForce, overlay.Overrides
	source := api.Source{Revision: api.Revision{Changes: o.Changes, Dropped: o.Dropped}, Files: files, Spec: config}
	return &proposal{source: source, outcome: o, overlay: overlay, by: access.Caller{Host: k.Host}}, findings
}

func (p *proposal) changes() bool { return p.outcome.NewRevision || p.outcome.Dropped != nil }

// entry is for the audit trail.
func (p *proposal) entry(revision int64) api.AuditEntry {
	e := audit.OfRevision(revision, p.source.Revision)
	e.Author = p.author
	return e
}

// accept brings a proposal into force.
func (k *Keeper) accept(p *proposal, folder string, unwritten bool) error {
	err := k.Loop.Do(func(m *state.State) error {
		m.FolderIs(folder, unwritten, nil, func() {
			if p.outcome.NewRevision {
				m.Audited(p.by, p.entry(m.Config.Revision+1), func() { m.Revise(p.source, p.overlay) })
			} else if p.changes() {
				m.Audited(p.by, p.entry(m.Config.Revision), func() { m.Override(p.overlay) })
			}
		})
		p.outcome.Base = m.Config.Base
		return nil
	})
	if err == nil && p.changes() {
		k.Log.Info().Int64("revision", p.outcome.Base.Revision).Str("author", p.source.Author).Int("changes", len(p.outcome.Changes)).Msg("configuration in force")
		for _, d := range p.outcome.Dropped {
			k.Log.Warn().Stringer("override", d.Change).Str("reason", d.Reason).Msg("qmgr override dropped")
		}
	}
	return err
}
