// Package openapi describes routes in OpenAPI 3.1, from the Go types of their requests and answers.
package openapi

import "reflect"

// MaxKey is the bytes of the longest idempotency key.
const MaxKey = 64

// Operation is one route.
type Operation struct {
	// Pattern is the method and the path, as http.ServeMux takes them.
	Pattern string
	Summary string
	Query   []Parameter
	// Changes is whether it changes anything, and so takes an idempotency key.
	Changes bool
	// In and Out are the types of the request's body and of the answer.
	In, Out reflect.Type
	// MediaType is the answer's.
	MediaType string
}

// Parameter is one of a URL's query.
type Parameter struct {
	Name, Description string
	Type              reflect.Type
}
