package transfer

import (
	"net"
	"os"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
)

// Serve answers a Peer with the user's rights until it hangs up.
func Serve(conn net.Conn, user asuser.Identity) { serve(conn, user, nil) }

// serve has a stage if what is put there is staged in.
func serve(conn net.Conn, user asuser.Identity, stage *Stage) {
	defer conn.Close()
	c := link.NewConn(patient{conn})
	for {
		r, err := link.Receive[request](c, maxLine)
		// The peer learns of a failure here by the hanging up.
		if err != nil || user.Do(func() error { return answer(c, r, stage) }) != nil {
			return
		}
	}
}

func answer(c *link.Conn, r request, stage *Stage) error {
	switch {
	case r.Look != nil:
		return link.Send(c, reply{Found: new(look(r.Look.File()))})
	case r.Hold != nil:
		return hold(c, *r.Hold)
	case r.Overwrite != nil:
		return r.Overwrite.answer(c)
	case r.Measure != nil:
		return link.Send(c, reply{Size: r.Measure.present()})
	case r.Get != nil:
		return get(c, string(r.Get))
	case r.Put != nil:
		return put(c, string(r.Put), stage)
	}
	return link.Send(c, reply{Failure: errUnknownRequest.Error()})
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || err == nil && info.IsDir()
}
