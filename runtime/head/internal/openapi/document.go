package openapi

import (
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/release"
)

const (
	scheme   = "token"
	jsonType = "application/json"
	about    = "Every call needs a token from `torsion token create`. Later releases add routes and fields, so ignore " +
		"the fields of an answer that you do not know. The server refuses a field of a request that it does not know."
)

var refusals = map[int]string{
	http.StatusBadRequest:          "The request is wrong, or not possible in this state.",
	http.StatusUnauthorized:        "There is no token, or it has expired or been revoked.",
	http.StatusForbidden:           "The caller or the token may not.",
	http.StatusNotFound:            "There is no such job, queue or node.",
	http.StatusInternalServerError: "The server has failed.",
	http.StatusServiceUnavailable:  "Try again.",
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

// Describe is the document of the operations, which is served at /v1/openapi.json.
func Describe(operations []Operation) *huma.OpenAPI {
	schemas := newRegistry()
	doc := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Torsion", Version: release.Version, Description: about},
		// Relative to the document, so that it holds under any path of a proxy.
		Servers:  []*huma.Server{{URL: ".."}},
		Security: []map[string][]string{{scheme: {}}},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{scheme: {Type: "http", Scheme: "bearer"}},
			Responses:       map[string]*huma.Response{},
		},
	}
	// Requests come first, to learn which types they have.
	bodies := make([]*huma.RequestBody, len(operations))
	for i, op := range operations {
		if op.In != reflect.TypeFor[api.None]() {
			bodies[i] = &huma.RequestBody{Content: content(schemas, jsonType, op.In)}
		}
	}
	inRequests := maps.Clone(schemas.Map())
	for status, meaning := range refusals {
		doc.Components.Responses[responseName(status)] = &huma.Response{Description: meaning, Content: content(schemas, jsonType, reflect.TypeFor[api.Error]())}
	}
	for i, op := range operations {
		described := describe(schemas, op)
		described.RequestBody = bodies[i]
		doc.AddOperation(described)
	}
	for name, s := range schemas.Map() {
		mend(schemas, schemas.TypeFromRef(schemaPrefix+name), s, inRequests[name] != nil)
	}
	return doc
}

func responseName(status int) string { return strings.ReplaceAll(http.StatusText(status), " ", "") }

func content(schemas huma.Registry, mediaType string, t reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(t, true, "")}}
}

func describe(schemas huma.Registry, op Operation) *huma.Operation {
	method, path, _ := strings.Cut(op.Pattern, " ")
	success := &huma.Response{Description: "Done.", Content: content(schemas, op.MediaType, op.Out)}
	if op.MediaType != jsonType && op.Out.Kind() == reflect.Struct {
		success.Description = "A stream. The schema is that of each value in it."
	}
	described := &huma.Operation{
		Method: method, Path: path, Summary: op.Summary,
		OperationID: huma.GenerateOperationID(method, strings.TrimPrefix(path, "/v1"), api.None{}),
		Responses:   map[string]*huma.Response{"200": success},
	}
	for status := range refusals {
		described.Responses[strconv.Itoa(status)] = &huma.Response{Ref: "#/components/responses/" + responseName(status)}
	}
	for _, match := range wildcard.FindAllStringSubmatch(path, -1) {
		described.Parameters = append(described.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	for _, p := range op.Query {
		schema := schemas.Schema(p.Type, true, "")
		schema.Nullable = false
		described.Parameters = append(described.Parameters, &huma.Param{Name: p.Name, In: "query", Description: p.Description, Schema: schema})
	}
	if op.Changes {
		described.Description = "A read-only token may not."
		described.Parameters = append(described.Parameters, &huma.Param{
			Name: api.KeyHeader, In: "header", Description: "With the same key, a repeat within 15 minutes makes no second change.",
			Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(MaxKey)},
		})
	}
	return described
}
