package state

import (
	"maps"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Trial is the view that a server without jobs would have under another configuration.
// It keeps what is known of the nodes, and every queue that has jobs.
func Trial(v *View, config *spec.Spec, now time.Time) (*View, error) {
	s, err := Load(store.Memory{}, v.Site, now)
	if err != nil {
		return nil, err
	}
	for h := range v.Hosts() {
		s.putHost(&Host{Name: h.Name, Marks: records.Marks{CPUs: h.CPUs, Memory: h.Memory, FoundGPUs: h.FoundGPUs}})
	}
	withQueues := *config
	withQueues.Queues = maps.Clone(v.Settings.Spec.Queues)
	maps.Copy(withQueues.Queues, config.Queues)
	s.adopt(&withQueues, v.Settings.Revision, now)
	s.layOutReservations()
	s.publishPass()
	return s.snapshot(), nil
}
