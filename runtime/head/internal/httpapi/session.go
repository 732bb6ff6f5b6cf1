package httpapi

import (
	"context"
	"net"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
)

// ClientOf calls the routes from within the server, for a caller whose session has just been checked.
// Its calls pass all that a command's do. The caller's Request, if set, is their idempotency key.
func (s *Server) ClientOf(c access.Caller) *api.Client {
	return &api.Client{Dial: func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		s.accept(far, c.Name, func() (access.Caller, error) { return c, nil })
		return near, nil
	}}
}
