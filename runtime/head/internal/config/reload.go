package config

import (
	"fmt"
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// reload makes an edit of the folder the next revision, or records why not.
func (k *Keeper) reload(starting bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.Loop.View().Config
	if now.Unwritten {
		return k.rewriteFolder(now.Source.Files)
	}
	files, err := k.Read(k.Folder)
	if err != nil {
		return k.refuseFolder("", false, plainGrounds(err.Error()))
	}
	digest := files.Digest()
	// An upgrade may mend what was refused, or change a default; a restart must not undo a commit or the guard on removals.
	seen := digest == now.Folder && now.Revision > 0
	if seen && (!starting || now.Refused == nil && !files.Equal(now.Source.Files)) {
		return nil
	}
	p, findings := k.propose(now, files, false)
	if p == nil {
		return k.refuseFolder(digest, false, groundsOf(k.Folder, findings))
	}
	if cause := k.needsApply(now, p, starting && !seen); cause != "" {
		return k.refuseFolder(digest, false, plainGrounds(fmt.Sprintf("%s:1:1: %s", filepath.Join(k.Folder, files.Names()[0]), cause)))
	}
	for _, f := range findings {
		k.Log.Warn().Stringer("finding", f).Msg("warning in the configuration")
	}
	p.source.Author, p.source.Note = "@"+k.Host, "edit of "+k.Folder
	if now.Revision == 0 {
		p.source.Note = "first start with " + k.Folder
	}
	return k.accept(p, digest, false)
}

// needsApply says why saving a file is not enough for a change, or is "". whileStopped is an edit made while no server ran.
func (k *Keeper) needsApply(now state.ConfigView, p *proposal, whileStopped bool) string {
	const halfSaved = "this edit removes %s, as a half-saved file would; if it is meant, %s"
	switch removal := p.outcome.Removal; {
	case removal != "" && !k.WorkingCopy:
		return fmt.Sprintf(halfSaved, removal, "use torsion apply --allow-removal")
	case removal != "" && !whileStopped:
		return fmt.Sprintf(halfSaved, removal, "use torsion apply --allow-removal, or edit the file while torsion local is stopped")
	case now.Revision > 0 && !k.IgnoreDaemonSettings && !whileStopped:
		for _, c := range p.outcome.Changes {
			if c.Path[0] == "store" || c.Path[0] == "server" && (c.Path[1] == "port" || c.Path[1] == "hosts" || c.Path[1] == "address") {
				return fmt.Sprintf("%s takes effect only when the daemons are set up anew, so only torsion apply can change it", c.Path)
			}
		}
	}
	return ""
}

func (k *Keeper) refuseFolder(digest string, unwritten bool, why state.Grounds) error {
	k.Log.Error().Strs("findings", why.Full).Msg("edit of the configuration refused; the last good revision stays")
	return k.Loop.Do(func(m *state.State) error {
		m.FolderIs(digest, unwritten, &why, nil)
		return nil
	})
}
