package httpapi

import (
	"context"
	"io"
	"net/http"
	"runtime"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/trunk"
)

const (
	// userTrunkBytes is what may wait to be read in all the trunks of one user.
	userTrunkBytes = 64 << 20
	// userTrunkRate is the bytes a second that they may carry to the user, for each of the server's processors.
	// That takes about a twentieth of each. A wide step's output would otherwise slow everybody's commands.
	userTrunkRate = 4 << 20
)

// serveTrunk takes each connection inside the caller's as a further call of theirs. It is checked and counted like any other.
func (s *Server) serveTrunk(w http.ResponseWriter, r request, _ *api.None) error {
	// The client sends nothing more until it has the answer's head, so nothing is left in the buffer.
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n") // Accept reports a broken connection
	share, _ := s.trunkShares.LoadOrStore(r.caller.Name, trunk.NewShare(userTrunkBytes, userTrunkRate*int64(runtime.GOMAXPROCS(0))))
	t := trunk.Server(conn, share.(*trunk.Share))
	defer t.Close()
	defer context.AfterFunc(r.Context(), func() { t.Close() })()
	identify := r.Context().Value(callKey{}).(origin).identify
	for inner, err := t.Accept(); err == nil; inner, err = t.Accept() {
		closed, ok := s.connections.Add(r.caller.Name, userConnections)
		if !ok {
			break // to close only this one would leave it open for writing, and uncounted
		}
		inner.Gone = closed
		s.calls.add(&call{Conn: inner, caller: identify, closed: func() {}})
	}
	return nil
}
