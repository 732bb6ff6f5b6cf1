package supervisor

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/x11"
)

// authorityFile, in the run folder, has the cookie of the job's display.
const authorityFile = "Xauthority"

// display is an interactive job's X11 display.
type display struct {
	proxy *x11.Proxy
	// end is nil until qsub has called with id.
	end *hub.End
	id  hub.ID
}

// openDisplay comes before the shell starts, since that is given its name.
func (a *attempt) openDisplay() error {
	if !a.X11 || !a.Interactive || a.Rank > 0 {
		return nil
	}
	proxy, err := x11.Listen()
	if err != nil { // any user can take the ports, so this does not count against the node
		a.decide(job.Rejected, job.ExitStartFailed, "cannot open an X11 display on %s: %v", a.Share.Node, err)
		return nil
	}
	a.display = &display{proxy: proxy}
	path := a.Folder.File(authorityFile)
	a.Environment = a.Environment.With("DISPLAY", proxy.Name()).With("XAUTHORITY", path)
	err = a.Folder.Write(authorityFile, proxy.Authority(), 0o600)
	return cmp.Or(err, a.give(path))
}

func (a *attempt) attachDisplay(id hub.ID, conn *net.UnixConn) {
	d := a.display
	if d == nil || d.end != nil && d.id != id {
		hub.Refuse(conn, notAttached, "the job has no X11 display to forward\n")
		return
	}
	if d.end == nil {
		if err := d.serve(a.hub, id); err != nil {
			hub.Refuse(conn, notAttached, fmt.Sprintf("cannot forward X11 from %s: %v\n", a.Share.Node, err))
			return
		}
	}
	d.end.Carry(conn)
}

// serve gives the proxy the place that a task's process has at the hub.
func (d *display) serve(h *hub.Hub, id hub.ID) error {
	fromUser, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	stdout, toUser, err := os.Pipe()
	if err != nil {
		fromUser.Close()
		return err
	}
	defer stdout.Close()
	d.end, err = h.Open(id, stdin, stdout, nil)
	if err != nil {
		fromUser.Close()
		toUser.Close()
		return err
	}
	d.id = id
	go func() {
		defer toUser.Close()
		d.proxy.Serve(fromUser, toUser)
	}()
	return nil
}

func (d *display) close() {
	if d != nil {
		d.proxy.Close()
	}
}
