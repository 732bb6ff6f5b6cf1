package config

import "github.com/torsion-hpc/torsion/runtime/head/internal/state"

// recompile brings this release's defaults into force. A stored revision has those of the release that compiled it
// filled in, and a start does not read the folder after a takeover or while an edit of it stands refused.
func (k *Keeper) recompile() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.Loop.View().Config
	if len(now.Source.Files) == 0 {
		return nil
	}
	p, findings := k.propose(now, now.Source.Files, false)
	if p == nil {
		k.Log.Warn().Strs("findings", groundsOf(k.Folder, findings).Full).Msg("this release refuses the stored files; their revision stays as it was compiled")
		return nil
	}
	if !p.outcome.NewRevision {
		return nil
	}
	p.source.Author, p.source.Note = "@"+k.Host, "the same files with the defaults of this release"
	k.Log.Info().Int("changes", len(p.outcome.Changes)).Msg("the stored files have other defaults in this release")
	return k.Loop.Do(func(m *state.State) error {
		overlay := state.Overlay{Overrides: p.outcome.Overrides, InForce: p.outcome.InForce}
		m.Audited(p.by, p.entry(m.Config.Revision+1), func() { m.Revise(p.source, overlay) })
		return nil
	})
}
