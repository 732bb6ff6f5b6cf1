package mom

import (
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// attachStream joins qattach to the run's supervisor.
func (m *mom) attachStream(key link.Key, a api.Attachment) (func(*link.Conn), *api.Error) {
	r := m.begun(key)
	if r == nil || r.order == nil || !r.folder.Live() {
		return nil, api.Errorf(api.Busy, "the job is not running on %s", m.Name)
	}
	if !r.folder.Joinable() {
		return nil, api.Errorf(api.BadState, "the job began before %s was upgraded, and cannot be attached to", m.Name)
	}
	request := runfolder.Request{Attach: &runfolder.Attach{Attachment: a, Environment: r.order.Environment().Variables()}}
	return func(c *link.Conn) {
		supervisor, err := r.folder.Dial(request)
		if err == nil {
			link.Splice(c, supervisor)
		}
	}, nil
}

// RunsIn is the folder of a state folder's run folders.
func RunsIn(state string) string { return filepath.Join(state, runsDir) }
