package openapi

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const schemaPrefix = "#/components/schemas/"

// These stand for the types that write their own JSON. The library takes one that reads itself from a text for a string.
type (
	durationForm struct{}
	sizeForm     struct{}
	quantityForm struct{}
	nodesForm    struct{}
	autoForm     struct{}
	gpuTypesForm struct{}
	ulimitForm   struct{}
)

func textOrNumber(description string) *huma.Schema {
	return &huma.Schema{Description: description, OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeInteger}}}
}

func (durationForm) Schema(huma.Registry) *huma.Schema {
	return textOrNumber(`"HH:MM:SS". A request may also give seconds.`)
}

func (sizeForm) Schema(huma.Registry) *huma.Schema {
	return textOrNumber(`A size such as "4gb". A request may also give bytes.`)
}

func (quantityForm) Schema(huma.Registry) *huma.Schema {
	return textOrNumber(`A count, or a size such as "100gb".`)
}

func (nodesForm) Schema(huma.Registry) *huma.Schema {
	return textOrNumber(`As in qsub -l nodes=, such as "2:ppn=8". A request may also give a number of nodes.`)
}

func (autoForm) Schema(huma.Registry) *huma.Schema { return textOrNumber(`A count, or "auto".`) }

func (ulimitForm) Schema(huma.Registry) *huma.Schema { return textOrNumber(`A limit, or "SOFT:HARD".`) }

func (gpuTypesForm) Schema(r huma.Registry) *huma.Schema {
	list := r.Schema(reflect.TypeFor[[]string](), false, "")
	return &huma.Schema{Description: "One type for all GPUs, or the type of each.", OneOf: []*huma.Schema{{Type: huma.TypeString}, list}}
}

func alias[T, Form any](r huma.Registry) {
	r.RegisterTypeAlias(reflect.TypeFor[T](), reflect.TypeFor[Form]())
}

func newRegistry() huma.Registry {
	r := huma.NewMapRegistry(schemaPrefix, nameOf)
	alias[resource.Duration, durationForm](r)
	alias[resource.Size, sizeForm](r)
	alias[resource.Quantity, quantityForm](r)
	alias[resource.Amounts, map[string]resource.Quantity](r)
	alias[resource.NodeSpec, nodesForm](r)
	alias[spec.Slots, autoForm](r)
	alias[spec.GPUSetting, autoForm](r)
	alias[spec.GPUTypes, gpuTypesForm](r)
	alias[spec.Ulimit, ulimitForm](r)
	return r
}

// nameOf puts the package before a name that is not one of api's, since several packages have a Job or a Node.
func nameOf(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == "" || path.Base(t.PkgPath()) == "api" {
		return name
	}
	return path.Base(t.PkgPath()) + "." + name
}

// mend makes a struct's schema say what encoding/json and the server do.
func mend(r huma.Registry, t reflect.Type, s *huma.Schema, inRequest bool) {
	s.AdditionalProperties = nil // later releases add fields to answers
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := s.Properties[name]
		if property == nil {
			continue
		}
		kind := field.Type.Kind()
		switch {
		case slices.Contains(strings.Split(options, ","), "string"):
			s.Properties[name] = &huma.Schema{Type: huma.TypeString}
		case !slices.Contains(s.Required, name):
		case kind != reflect.Map && kind != reflect.Pointer && kind != reflect.Slice:
		case property.Type != "":
			property.Nullable = true
		default:
			s.Properties[name] = &huma.Schema{AnyOf: []*huma.Schema{property, {Type: "null"}}}
		}
	}
	if t == reflect.TypeFor[spec.Node]() { // its MarshalJSON writes this field
		s.Properties["gpus"] = autoForm{}.Schema(r)
	}
	if inRequest {
		s.Required = nil // what is left out is zero
	}
	s.PrecomputeMessages()
}
