package delivery

import (
	"context"
	"net"
	"os"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

func TestDeliveryOverTheConnectionOfTheLook(t *testing.T) {
	for name, c := range map[string]struct {
		// age is how long ago the look seems to have been.
		age         time.Duration
		broken      bool
		connections int
	}{
		"a short job":         {connections: 1},
		"a mom that paused":   {age: 2 * runfolder.Short, connections: 2},
		"a broken connection": {broken: true, connections: 2},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnded(t, "err", time.Hour)
			j := e.order.Job
			j.Stdout.Host, j.Stderr.Host = "login", "login"
			var conns []net.Conn
			e.service.Connect = func(context.Context, link.Files) (net.Conn, error) {
				near, far := net.Pipe()
				go transfer.Serve(far, e.order.User)
				conns = append(conns, far)
				return near, nil
			}
			h := e.service.hostsFor(t.Context(), e.order)
			_, err := h.peer("login")
			e.check(err)
			e.service.parking.park(h, link.Now()-link.Uptime(c.age))
			if c.broken {
				conns[0].Close()
			}
			e.service.Deliver(t.Context(), e.order, link.Progress{HasFiles: true}, link.Deliver{Stdout: j.Stdout, Stderr: j.Stderr})
			if len(conns) != c.connections {
				t.Errorf("%d connections were made, want %d", len(conns), c.connections)
			}
			if text, _ := os.ReadFile(e.file); string(text) != "earlier\nout\n" {
				t.Errorf("the file has %q", text)
			}
		})
	}
}
