package link

import (
	"io"
	"net"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// Moms only dial out, so every stream passes through the server. It checks the
// caller's right, sends the far mom an Open, and joins the two connections.

// Stream is the purpose of a connection that carries bytes. One field is set.
type Stream struct {
	// Token answers an Open. The mom's first line is a Welcome, which may refuse.
	Token string `json:"token,omitempty"`
	// Files asks for another host's files. The server answers with a Welcome.
	Files *Files `json:"files,omitempty"`
}

// Files is an attempt's need to deliver to a host, or to stage files from or to it.
type Files struct {
	Key
	Host string `json:"host"`
}

// Open asks a mom for a connection whose greeting has this token. One purpose is set.
type Open struct {
	Token string `json:"token"`
	Key
	// FilesOf serves transfers with this owner's rights.
	FilesOf  *Owner           `json:"filesOf,omitempty"`
	Output   *api.OutputQuery `json:"output,omitempty"`
	Task     *api.Task        `json:"task,omitempty"`
	Terminal *api.Terminal    `json:"terminal,omitempty"`
	Step     *api.StepCall    `json:"step,omitempty"`
	// Attachment is for qattach.
	Attachment *api.Attachment `json:"attachment,omitempty"`
	// Excerpt goes with Output.
	Excerpt *ExcerptQuery `json:"excerpt,omitempty"`
	// Delivered goes with Output when that has left the run folder: it is the job, whose paths say where it went.
	Delivered *Start `json:"delivered,omitempty"`
}

// Owner is whom a job runs as.
type Owner struct {
	User  string `json:"user"`
	Group string `json:"group,omitempty"`
}

// Splice copies both ways until either side ends, and closes both.
func Splice(a, b net.Conn) {
	ended := make(chan struct{}, 2)
	pass := func(to, from net.Conn) {
		passOn(to, from)
		ended <- struct{}{}
	}
	go pass(a, b)
	go pass(b, a)
	<-ended
	a.Close()
	b.Close()
	<-ended
}

// A server has two buffers for each node of a step, and most carry little. So one grows only when a read fills it.
const (
	firstBuffer = 2 << 10
	fullBuffer  = 16 << 10
)

// passOn reads to the end. It discards what follows a failed write, since
// the other direction may still hold an answer, and ends by itself.
func passOn(to io.Writer, from io.Reader) {
	buffer := make([]byte, firstBuffer)
	var readErr, writeErr error
	for readErr == nil {
		var n int
		n, readErr = from.Read(buffer)
		if n > 0 && writeErr == nil {
			_, writeErr = to.Write(buffer[:n])
		}
		if n == firstBuffer && len(buffer) < fullBuffer {
			buffer = make([]byte, fullBuffer)
		}
	}
}
