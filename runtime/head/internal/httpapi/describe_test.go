package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

// description is /v1/openapi.json, read by another library than wrote it.
type description struct {
	paths    map[string]map[string]json.RawMessage
	compiler *jsonschema.Compiler
}

func readDescription(t *testing.T, text string) *description {
	var doc struct {
		Paths map[string]map[string]json.RawMessage
	}
	headtest.Must(t, json.Unmarshal([]byte(text), &doc))
	// So that a field which is not described is found.
	strict := strings.ReplaceAll(text, `"properties":{`, `"additionalProperties":false,"properties":{`)
	whole, err := jsonschema.UnmarshalJSON(strings.NewReader(strict))
	headtest.Must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	headtest.Must(t, compiler.AddResource("openapi.json", whole))
	return &description{doc.Paths, compiler}
}

// check holds a request's body and its answer against the description of their route.
func (d *description) check(t *testing.T, pattern, body string, status int, answer string) {
	t.Helper()
	method, path, _ := strings.Cut(pattern, " ")
	operation := fmt.Sprintf("/paths/%s/%s", url.PathEscape(strings.ReplaceAll(path, "/", "~1")), strings.ToLower(method))
	if body != "" {
		d.validate(t, operation+"/requestBody", body)
	}
	if status == http.StatusOK {
		d.validate(t, operation+"/responses/200", answer)
	} else {
		d.validate(t, "/components/responses/"+strings.ReplaceAll(http.StatusText(status), " ", ""), answer)
	}
}

func (d *description) validate(t *testing.T, pointer, text string) {
	t.Helper()
	schema, err := d.compiler.Compile("openapi.json#" + pointer + "/content/application~1json/schema")
	headtest.Must(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	headtest.Must(t, err)
	if err := schema.Validate(value); err != nil {
		t.Errorf("%s: %.1000v", pointer, err)
	}
}
