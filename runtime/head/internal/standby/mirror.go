package standby

import (
	"errors"

	"github.com/torsion-hpc/torsion/runtime/head/internal/config"
	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/upkeep"
)

// mirror keeps a standby's accounting files and configuration folder equal to the leader's.
type mirror struct {
	Server
	etcd     *store.Etcd
	revision int64 // the one in the folder
}

func (m *mirror) follow() error {
	id, err := identity.Read(m.etcd, m.StateDir, m.Etcd.Where())
	if err != nil || id.Store == "" {
		return err
	}
	return errors.Join(m.StateDir.MarkServed(id.Store), m.followAccounting(), m.followConfiguration())
}

func (m *mirror) followAccounting() error {
	files, err := upkeep.OpenAccounting(m.etcd, m.StateDir, m.Host)
	if err != nil {
		return err
	}
	lastKey, err := files.Sync()
	if err != nil || lastKey == "" {
		return err
	}
	return m.etcd.PutOwn(records.AccountedBy(m.Host, lastKey))
}

func (m *mirror) followConfiguration() error {
	revision, err := records.RevisionInForce(m.etcd)
	if err != nil || revision == m.revision {
		return err
	}
	source, err := records.Source(m.etcd, revision)
	if err != nil {
		return err
	}
	if err := config.WriteFolder(m.ConfigFolder, source.Files); err != nil {
		return err
	}
	m.revision = revision
	return nil
}
