package server

import "net/http"

func (s *server) policyRoutes(*http.ServeMux) {}
