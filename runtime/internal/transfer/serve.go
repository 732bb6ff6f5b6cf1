package transfer

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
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

// File is where the output goes on this host.
func (o Output) File() string {
	if isFolder(string(o.Path)) {
		return filepath.Join(string(o.Path), o.Name)
	}
	return string(o.Path) + o.Suffix
}

func writeOutput(o Output, content io.Reader) (path string, err error) {
	path = o.File()
	f, err := OpenOutput(path, o.Mode, o.Append || path == string(o.After))
	if err != nil {
		return path, err
	}
	before, _ := f.Seek(0, io.SeekEnd) // a device has no end
	if _, err = io.CopyN(f, content, o.Size); err != nil {
		_ = f.Truncate(before) // so that another try does not add the same again
	}
	return path, errors.Join(err, f.Close())
}
