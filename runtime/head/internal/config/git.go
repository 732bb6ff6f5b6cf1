package config

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// NoteCommit is a step of its own, since the server makes a cluster's first revision by itself, and files may be committed after they are applied.
func (k *Keeper) NoteCommit(caller access.Caller, revision int64, commit api.GitCommit) error {
	if err := caller.Require(access.Root, "change the configuration's history"); err != nil {
		return err
	}
	const sha1, sha256 = 40, 64
	if n := len(commit.Commit); n != sha1 && n != sha256 || strings.Trim(commit.Commit, "0123456789abcdef") != "" {
		return refusal.Errorf(refusal.BadValue, "%.80q is not the id of a git commit", commit.Commit)
	}
	commit.Message = fmt.Sprintf("%.*s", api.MaxCommitMessage, commit.Message)
	k.mu.Lock()
	defer k.mu.Unlock()
	if revision != k.Loop.View().Config.Revision {
		return refusal.Errorf(refusal.StaleRevision, "revision %d is not in force", revision)
	}
	entry, err := store.Get[api.Revision](k.Store, records.Numbered(records.HistoryPrefix, revision))
	if err != nil {
		return err
	}
	if entry.Git != nil && (!entry.Git.Dirty || commit.Dirty) {
		return nil
	}
	entry.Git = &commit
	return k.Loop.Do(func(m *state.State) error {
		m.AmendHistory(entry)
		return nil
	})
}
