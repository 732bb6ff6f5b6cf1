// Package transfer moves a job's files. The side that touches a file system is always
// a Serve at the far end of a connection, on another host or in this process. So every
// route behaves alike, and a file system that hangs is only a connection that falls silent.
package transfer

import (
	"errors"
	"io/fs"
	"net"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

const (
	// Stall is how long a transfer may make no progress.
	Stall = 2 * time.Minute
	// maxEntries and maxDepth bound one staged folder.
	maxEntries = 100_000
	maxDepth   = 64
	maxLine    = link.MaxOrder
)

// request is a line to Serve. One field is set. Paths are bytes because they need not be UTF-8.
type request struct {
	// Look is answered with what is Found.
	Look *Output `json:"look,omitempty"`
	// Hold opens and locks the file. It is answered with what is Found, even on failure, and followed by steps.
	Hold *Output `json:"hold,omitempty"`
	// Overwrite is followed by its bytes, and answered with a reply.
	Overwrite *overwrite `json:"output,omitempty"`
	// Measure is answered with the size that its file has now.
	Measure *Output `json:"measure,omitempty"`
	// Get, a path or a pattern, is answered with entries.
	Get []byte `json:"get,omitempty"`
	// Put is followed by entries, and answered with a reply.
	Put []byte `json:"put,omitempty"`
}

// Output is one stream of a job. It goes to Path with Suffix added or, if Path is a folder, to Name in there.
type Output struct {
	Path   []byte      `json:"path"`
	Suffix string      `json:"suffix,omitempty"`
	Name   string      `json:"name"`
	Mode   fs.FileMode `json:"mode"`
	// ID tells the delivery from every other, and is the same for all its tries.
	ID string `json:"id,omitempty"`
}

// step acts on a held file. One without Read is the last, and lets go of the file. If its
// reply is Claimed, an empty step follows, which says that the claim is no longer needed.
type step struct {
	// Read is answered with the Data at this offset.
	Read *int64 `json:"read,omitempty"`
	// Replace empties the file if it still has this mark.
	Replace Mark `json:"replace,omitzero"`
	// Append is how many bytes follow.
	Append int64 `json:"append,omitempty"`
}

// entry is a folder, or a file whose bytes follow. The last has only End and any Failure.
type entry struct {
	Name     []byte      `json:"name,omitempty"`   // from the last part of what was asked for
	Source   []byte      `json:"source,omitempty"` // absent below a link to a folder
	Mode     fs.FileMode `json:"mode,omitempty"`
	Size     int64       `json:"size,omitempty"`
	Modified time.Time   `json:"modified,omitzero"`
	Inode    uint64      `json:"inode,omitempty"`
	End      bool        `json:"end,omitempty"`
	Failure  string      `json:"failure,omitempty"`
}

type reply struct {
	Failure string `json:"failure,omitempty"`
	// Waiting says that the real reply is still to come.
	Waiting bool   `json:"waiting,omitempty"`
	Found   *Found `json:"found,omitempty"`
	Data    []byte `json:"data,omitempty"`
	// Claim, in the answer to a Hold, is what an earlier try is known to have written.
	Claim *claim `json:"claim,omitempty"`
	// Claimed answers the last step.
	Claimed bool `json:"claimed,omitempty"`
	// Paths has the file that an Output goes to.
	Paths [][]byte `json:"paths,omitempty"`
	Size  int64    `json:"size,omitempty"`
	// Shared says that a file was its own destination, on a file system that both hosts mount.
	Shared bool `json:"shared,omitempty"`
}

func (r reply) path() string {
	if len(r.Paths) == 0 {
		return ""
	}
	return string(r.Paths[0])
}

// Refusal is a failure of the file system, which trying again will not mend.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusal(failure string) error {
	if failure == "" {
		return nil
	}
	return Refusal(failure)
}

func failure(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

var errUnknownRequest = errors.New("this host's mom does not know the request")

// patient gives each read and write the time of one Stall.
type patient struct{ net.Conn }

func (p patient) Read(b []byte) (int, error) {
	_ = p.SetReadDeadline(time.Now().Add(Stall)) // the read reports a closed connection
	return p.Conn.Read(b)
}

func (p patient) Write(b []byte) (int, error) {
	_ = p.SetWriteDeadline(time.Now().Add(Stall))
	return p.Conn.Write(b)
}
