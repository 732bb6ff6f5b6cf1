package server

import (
	"context"
	"net/http"
)

type dashboard struct{}

// serveWeb runs until ctx ends.
func (s *server) serveWeb(context.Context) error { return nil }

func (s *server) webRoutes(*http.ServeMux) {}
