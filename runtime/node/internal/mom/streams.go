package mom

import (
	"context"
	"net"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/tail"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// open dials back for a stream that the server has allowed.
func (m *mom) open(ctx context.Context, o link.Open) {
	serve, refusal := m.prepareStream(o)
	c, err := m.dialer.Dial(ctx, link.Greeting{Stream: &link.Stream{Token: o.Token}})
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
	case o.Step != nil:
		return m.stepStream(o.Key, *o.Step)
	case o.Attachment != nil:
		return m.attachStream(o.Key, *o.Attachment)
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
	m.with(key, func(r *run) { found = r })
	if found == nil {
		return nil
	}
	select {
	case <-found.begun:
		return found
	case <-time.After(2 * time.Second): // it is staging files in
		return nil
	}
}

func (m *mom) outputStream(open link.Open) (func(*link.Conn), *api.Error) {
	t := &tail.Reader{OutputQuery: *open.Output, Delivered: open.Delivered != nil}
	var refusal *api.Error
	if t.Delivered {
		t.Order, refusal = m.pastOrder(*open.Delivered)
		if open.Delivered.Job.Attempt.Parts[0].Node == m.Name {
			t.Usecp = m.settings().Usecp
		}
	} else {
		t.Order, refusal = m.orderOnDisk(open.Key)
		t.Kept = refusal == nil && filepath.Dir(string(t.Order.Folder)) == m.path(keptDir)
	}
	if open.Excerpt != nil {
		return func(c *link.Conn) { t.ServeExcerpt(c, *open.Excerpt) }, refusal
	}
	return t.Serve, refusal
}

// orderOnDisk looks in the run folder, then where that is kept once the attempt is over.
func (m *mom) orderOnDisk(key link.Key) (*runfolder.Order, *api.Error) {
	m.mu.Lock()
	folder, kept := m.folder(runsDir, key), m.folder(keptDir, key)
	m.mu.Unlock()
	m.begun(key)
	for _, f := range []runfolder.Folder{folder, kept} {
		if o, err := f.Order(); err == nil {
			return o, nil
		}
	}
	// If the output has just been delivered, the server knows by the next call.
	return nil, api.Errorf(api.Busy, "%s does not have the job's output", m.Name)
}

// pastOrder is as much of an order as it takes to work out the job's paths.
func (m *mom) pastOrder(s link.Start) (*runfolder.Order, *api.Error) {
	user, err := m.identify(link.Owner{User: s.Job.Owner, Group: s.Job.Group})
	if err != nil {
		return nil, api.Errorf(api.BadUser, "%v", err)
	}
	config := m.settings()
	return &runfolder.Order{Start: s, User: user, Server: config.Server, Site: config.Mom}, nil
}

// connectForFiles asks the server for a stream to the mom of another host.
func (m *mom) connectForFiles(ctx context.Context, files link.Files) (net.Conn, error) {
	conn, _, err := m.dialer.Ask(ctx, link.Greeting{Stream: &link.Stream{Files: &files}})
	if err != nil {
		return nil, err
	}
	return conn, nil
}
