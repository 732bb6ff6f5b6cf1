package server

import (
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

type streams struct{}

// serveStream serves a connection from an admitted host, which is closed when it returns.
// s.sessions.current(host).send(link.Order{Open: ...}) asks a mom to dial back.
func (s *server) serveStream(string, link.Stream, *link.Conn) {}

func (s *server) streamRoutes(*http.ServeMux) {}
