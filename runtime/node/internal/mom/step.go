package mom

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// stepStream joins a step's caller to the run's supervisor.
func (m *mom) stepStream(key link.Key, call api.StepCall) (func(*link.Conn), *api.Error) {
	r := m.begun(key)
	if r == nil || r.order == nil || !r.folder.Live() {
		return nil, api.Errorf(api.Busy, "the job is not running on %s", m.Name)
	}
	if !r.folder.Joinable() {
		return nil, api.Errorf(api.BadState, "the job began before %s was upgraded, and cannot have steps", m.Name)
	}
	return func(c *link.Conn) {
		supervisor, err := r.folder.Dial(runfolder.Request{Step: r.order.Step(call)})
		if err == nil {
			link.Splice(c, supervisor)
		}
	}, nil
}

// signalSome calls the supervisor anew for an abandoned step, since more may come at once than a run queues.
func (m *mom) signalSome(s link.AimedSignal) {
	request := runfolder.Request{SignalSome: &s.AimedSignal}
	m.with(s.Key, func(r *run) {
		if !s.Abandon {
			r.tell(request)
			return
		}
		go func() {
			if c, err := r.folder.Dial(request); err == nil {
				c.Close()
			}
		}()
	})
}
