package loader

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"cuelang.org/go/cue/cuecontext"

	"github.com/torsion-hpc/torsion/cue/schema"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestSchemaAndSpecHaveTheSameFields(t *testing.T) {
	compareTypes(t, schema.Root(), reflect.TypeFor[spec.Spec](), nil)
}

func compareTypes(t *testing.T, want *schema.Type, got reflect.Type, path spec.Path) {
	if got.Kind() == reflect.Pointer {
		got = got.Elem()
	}
	kinds := map[schema.Kind]reflect.Kind{schema.Struct: reflect.Struct, schema.Map: reflect.Map, schema.List: reflect.Slice}
	if kind, ok := kinds[want.Kind]; ok && kind != got.Kind() {
		t.Errorf("%s is a %s in the schema and a %s in the spec", path, kind, got.Kind())
		return
	}
	if want.Elem != nil {
		compareTypes(t, want.Elem, got.Elem(), path.With("X"))
	}
	if want.Kind != schema.Struct {
		return
	}
	for name := range goFields(got) {
		if want.Field(name) == nil {
			t.Errorf("%s is in the spec but not in the schema", path.With(name))
		}
	}
	for _, f := range want.Fields {
		field, ok := goFields(got)[f.Name]
		if !ok {
			t.Errorf("%s is in the schema but not in the spec", path.With(f.Name))
			continue
		}
		if f.Doc == "" {
			t.Errorf("%s has no doc comment", path.With(f.Name))
		}
		checkZero(t, f, field, path.With(f.Name))
		compareTypes(t, f.Type, field.Type, path.With(f.Name))
	}
}

// A spec's JSON is compiled again when qmgr edits it, so a zero must mean the same there.
func checkZero(t *testing.T, f *schema.Field, field reflect.StructField, path spec.Path) {
	omitted := strings.Contains(string(field.Tag), ",omit")
	if f.Default != nil {
		value := reflect.New(field.Type)
		if err := json.Unmarshal(f.Default, value.Interface()); err != nil {
			t.Errorf("%s: the default: %v", path, err)
		}
		c := compiler{scope: schema.NewScope(cuecontext.New()), verdicts: map[verdictKey]verdict{}}
		zeroIsValid := f.Type.Kind != schema.Leaf || !c.judge(f.Type, marshal(reflect.Zero(field.Type))).refused
		if empty := value.Elem().IsZero() || string(f.Default) == "[]"; omitted && !empty && zeroIsValid && field.Type.Kind() != reflect.Pointer {
			t.Errorf("%s has a default, so its JSON tag must not omit a zero", path)
		}
	}
	if f.Optional && !omitted {
		t.Errorf("%s is optional, so its JSON tag needs omitempty or omitzero", path)
	}
}
