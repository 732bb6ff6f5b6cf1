package httpapi

import (
	"encoding/json"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/openapi"
)

// addDescription serves the description of all the routes that a token may use.
func addDescription(mux *router) {
	document := sync.OnceValues(func() (json.RawMessage, error) {
		var served []openapi.Operation
		for _, op := range mux.operations {
			if op.class != noToken {
				served = append(served, op.Operation)
			}
		}
		return json.Marshal(openapi.Describe(served))
	})
	route(mux, reads("GET /v1/openapi.json", "Describe the API"), func(request, *api.None) (json.RawMessage, error) { return document() })
}
