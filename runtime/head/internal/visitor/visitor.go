// Package visitor says who makes a request on the web port, and from where.
package visitor

import (
	"context"
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
)

// Visitor is who makes a request. The zero value is somebody on another host, over plain HTTP, who is not logged in.
type Visitor struct {
	Origin
	LoggedIn bool
	// Caller has the rights of the login as they are now.
	Caller access.Caller
	// LogOut ends the login. It is called before the answer is written.
	LogOut func() error
	// ProviderLink begins a login at the site's identity provider, if it has one.
	ProviderLink string
}

type contextKey struct{}

// With is the request as made by the visitor.
func With(r *http.Request, v Visitor) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), contextKey{}, v))
}

// Of is who makes a request that has passed the gate.
func Of(r *http.Request) Visitor {
	v, _ := r.Context().Value(contextKey{}).(Visitor)
	return v
}
