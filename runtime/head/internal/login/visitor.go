// Package login says who asks for a page of the dashboard, and from where. It logs browsers in and out.
package login

import (
	"context"
	"net"
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Visitor is who makes a request. The zero value is somebody on another host who is not logged in.
type Visitor struct {
	LoggedIn bool
	// Caller has the rights of the login as they are now.
	Caller access.Caller
	// OnLoopback is whether the browser is on the server's host, or at the end of a tunnel to it.
	OnLoopback bool
}

type visitorKey struct{}

// WithVisitor is the request as made by the visitor.
func WithVisitor(r *http.Request, v Visitor) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), visitorKey{}, v))
}

// VisitorOf is who makes a request that has passed the gate.
func VisitorOf(r *http.Request) Visitor {
	v, _ := r.Context().Value(visitorKey{}).(Visitor)
	return v
}

// Gate tells the pages who visits.
func Gate(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, _, _ := net.SplitHostPort(r.RemoteAddr)
		pages.ServeHTTP(w, WithVisitor(r, Visitor{OnLoopback: spec.IsLoopback(peer)}))
	})
}
