package openapi

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// samples are values of the types whose fields cannot be set one by one.
var samples = []any{
	time.Unix(1e9, 0), idset.Range(1, 5), resource.Count(2), resource.Of("fpga", resource.Count(2)),
	spec.Auto, spec.GPUTypes{"a100"}, json.RawMessage("1"),
}

// fill gives every field a value, so that none is left out of the JSON.
func fill(v reflect.Value, depth int) {
	for _, sample := range samples {
		if v.Type() == reflect.TypeOf(sample) {
			v.Set(reflect.ValueOf(sample))
			return
		}
	}
	switch kind := v.Kind(); {
	case depth > 10:
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(1.5)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth+1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth+1)
	case kind == reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		fill(key, depth+1)
		fill(value, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, depth+1)
			}
		}
	}
}

func TestEachSchemaFitsItsTypeWhenEmptyAndWhenFull(t *testing.T) {
	type roots struct {
		Job      api.Job
		Brief    api.JobBrief
		Status   api.Status
		Cluster  api.Cluster
		Nodes    api.Nodes
		Schedule api.Schedule
		Outlook  api.Outlook
		Usage    api.Usage
		Report   api.Report
		Review   api.Review
		Past     api.PastPage
		Reboot   api.Reboot
		Booked   api.Reservations
		Settings spec.Spec
	}
	doc := Describe([]Operation{{Pattern: "POST /v1/x", In: reflect.TypeFor[api.Submission](), Out: reflect.TypeFor[roots](), MediaType: jsonType}})
	schemas := doc.Components.Schemas
	for _, s := range schemas.Map() {
		s.AdditionalProperties = false
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("openapi.json", asJSON(t, doc)); err != nil {
		t.Fatal(err)
	}
	for name := range schemas.Map() {
		schema, err := compiler.Compile("openapi.json" + schemaPrefix + name)
		if err != nil {
			t.Fatal(err)
		}
		empty := reflect.New(schemas.TypeFromRef(schemaPrefix + name))
		full := reflect.New(empty.Type().Elem())
		fill(full.Elem(), 0)
		values := []any{empty.Interface(), full.Interface()}
		if name == "spec.Node" {
			values = append(values, spec.Node{GPUs: spec.AutoGPUs, GPUType: spec.GPUTypes{"a", "b"}})
		}
		for _, value := range values {
			if err := schema.Validate(asJSON(t, value)); err != nil {
				t.Errorf("%s: %.600v", name, err)
			}
		}
	}
	if required := schemas.Map()["Submission"].Required; required != nil {
		t.Errorf("a submission needs %v", required)
	}
}

func asJSON(t *testing.T, value any) any {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}
