package httpapi

import (
	"reflect"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/openapi"
)

// class says which tokens may use a route. It goes by what the route does, and not by its method.
type class int

const (
	noToken class = iota
	anyToken
	writingToken
)

// operation is a route. It is made by reads, changes or socketOnly, so none reaches the web port by omission.
type operation struct {
	openapi.Operation
	class class
}

// reads is a route that changes nothing.
func reads(pattern, summary string, query ...openapi.Parameter) operation {
	return operation{openapi.Operation{Pattern: pattern, Summary: summary, Query: query}, anyToken}
}

// changes is a route that a read-only token may not use.
func changes(pattern, summary string) operation {
	return operation{openapi.Operation{Pattern: pattern, Summary: summary, Changes: true}, writingToken}
}

// socketOnly is a route that needs the kernel's word for its caller, since it gives or takes what is root's on a host.
func socketOnly(pattern string) operation {
	return operation{Operation: openapi.Operation{Pattern: pattern}}
}

// answers is for a route that writes its own answer, which is a T or a series of them, of that media type.
func answers[T any](mediaType string, op operation) operation {
	op.MediaType = mediaType
	op.Out = reflect.TypeFor[T]()
	return op
}

func param(name, description string) openapi.Parameter {
	return openapi.Parameter{Name: name, Description: description, Type: reflect.TypeFor[string]()}
}

func repeated(name, description string) openapi.Parameter {
	return openapi.Parameter{Name: name, Description: description, Type: reflect.TypeFor[[]string]()}
}

func flag(name, description string) openapi.Parameter {
	return openapi.Parameter{Name: name, Description: description, Type: reflect.TypeFor[bool]()}
}

func number(name, description string) openapi.Parameter {
	return openapi.Parameter{Name: name, Description: description, Type: reflect.TypeFor[int64]()}
}

// allows refuses a token that is not good for the route. The caller's role is the handler's to check.
func (op operation) allows(c access.Caller) error {
	switch {
	case !c.Remote():
		return nil
	case op.class == noToken:
		return api.Errorf(api.Unauthorized, "no token may do this: %s is served only on the socket", op.Pattern)
	case op.class == writingToken && c.ReadOnly():
		return api.Errorf(api.Unauthorized, "this token is read-only")
	}
	return nil
}
