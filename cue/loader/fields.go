package loader

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

var fieldIndexes sync.Map // reflect.Type to the result of goFields

// goFields indexes a struct of the spec by its JSON names, which are the schema's.
func goFields(t reflect.Type) map[string]reflect.StructField {
	if known, ok := fieldIndexes.Load(t); ok {
		return known.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" && !taggedParent(t, f) {
			fields[name] = f
		}
	}
	fieldIndexes.Store(t, fields)
	return fields
}

// taggedParent reports whether f belongs to an embedded struct that JSON writes as a block of its own.
func taggedParent(t reflect.Type, f reflect.StructField) bool {
	return len(f.Index) > 1 && t.Field(f.Index[0]).Tag.Get("json") != ""
}

func goField(v reflect.Value, name string) reflect.Value {
	f, ok := goFields(v.Type())[name]
	if !ok {
		panic(fmt.Sprintf("schema: %s has no field with the JSON name %q", v.Type(), name))
	}
	field := v.FieldByIndex(f.Index)
	switch {
	case name == "gpus" && v.Type() == reflect.TypeFor[spec.Node]():
		return spelt[spec.GPUSetting](field)
	case name == "submitFilter":
		return spelt[spec.FilterSetting](field)
	}
	return field
}

// spelt is a plain field as the type that reads its other spellings.
func spelt[T any](field reflect.Value) reflect.Value {
	if field.CanAddr() {
		return field.Addr().Convert(reflect.TypeFor[*T]()).Elem()
	}
	return field.Convert(reflect.TypeFor[T]())
}
