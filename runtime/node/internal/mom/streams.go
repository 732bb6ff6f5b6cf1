package mom

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// open dials back for a stream that the server has allowed.
func (m *mom) open(ctx context.Context, o link.Open) {
	serve, refusal := m.prepareStream(o)
	c, err := m.dialer.dial(ctx, link.Greeting{Stream: &link.Stream{Token: o.Token}})
	if err != nil {
		m.Log.Warn().Err(err).Stringer("job", o.Job).Msg("cannot open a stream")
		return
	}
	defer c.Close()
	if link.Send(c, link.Welcome{Version: link.Version, Refusal: refusal}) == nil && refusal == nil {
		serve(c)
	}
}

func (m *mom) prepareStream(o link.Open) (serve func(*link.Conn), refusal *api.Error) {
	switch {
	case o.FilesOf != nil:
		user, err := m.identify(*o.FilesOf)
		if err != nil {
			return nil, api.Errorf(api.BadUser, "%v", err)
		}
		return func(c *link.Conn) { transfer.Serve(c, user) }, nil
	case o.Output != nil:
		return m.outputStream(o)
	case o.Task == nil && o.Terminal == nil:
		return nil, api.Errorf(api.InvalidRequest, "the mom of %s is too old for this", m.Name)
	}
	r := m.begun(o.Key)
	if r == nil || r.order == nil || !r.folder.Live() {
		return nil, api.Errorf(api.Busy, "the job is not running on %s", m.Name)
	}
	if o.Task != nil {
		o.Task.Variables = r.order.Environment(o.Task.Variables...).Variables()
	}
	return func(c *link.Conn) {
		if supervisor, err := r.folder.Dial(runfolder.Request{Task: o.Task, Terminal: o.Terminal}); err == nil {
			link.Splice(c, supervisor)
		}
	}, nil
}

// begun is the run, if it has been claimed or is about to be.
func (m *mom) begun(key link.Key) (found *run) {
	if m.with(key, func(r *run) { found = r }); found == nil {
		return nil
	}
	select {
	case <-found.begun:
		return found
	case <-time.After(2 * time.Second): // it is staging files in
		return nil
	}
}
