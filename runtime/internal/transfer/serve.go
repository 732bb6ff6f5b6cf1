package transfer

import (
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// Serve answers a Peer with the user's rights until it hangs up.
func Serve(conn net.Conn, user asuser.Identity) {
	defer conn.Close()
	c := link.NewConn(patient{conn})
	for {
		r, err := link.Receive[request](c, maxLine)
		// The peer learns of a failure here by the hanging up.
		if err != nil || user.Do(func() error { return answer(c, r) }) != nil {
			return
		}
	}
}

func answer(c *link.Conn, r request) error {
	switch {
	case r.Output != nil:
		content := &io.LimitedReader{R: c, N: r.Output.Size}
		path, failed := writeOutput(*r.Output, content)
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
		return link.Send(c, reply{Failure: failure(failed), Paths: [][]byte{[]byte(path)}})
	case r.Measure != nil:
		return link.Send(c, reply{Size: r.Measure.present()})
	case r.Get != nil:
		return get(c, string(r.Get))
	case r.Put != nil:
		return put(c, string(r.Put))
	case r.Remove != nil:
		for _, path := range slices.Backward(r.Remove) {
			_ = os.Remove(string(path)) // the job may have removed it, or put more into a folder
		}
		return link.Send(c, reply{})
	}
	return link.Send(c, reply{Failure: errUnknownRequest.Error()})
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || err == nil && info.IsDir()
}
