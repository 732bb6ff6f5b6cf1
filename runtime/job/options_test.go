package job

import (
	"reflect"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// fill gives v, and every field in it, a value that is not zero and depends on n.
func fill(t *testing.T, v reflect.Value, n int) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(n), 0)))
	case v.Type() == reflect.TypeFor[resource.List](): // whose own fields are tested in its package
		v.Set(reflect.ValueOf(resource.List{Procs: n}))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(t, field, n)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), n)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), n)
	case v.Kind() == reflect.String:
		v.SetString(string(rune('a' + n)))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(n))
	default:
		t.Fatalf("this test cannot fill a %s", v.Type())
	}
}

func TestOverMissesNoField(t *testing.T) {
	var base, top Options
	fill(t, reflect.ValueOf(&base).Elem(), 1)
	fill(t, reflect.ValueOf(&top).Elem(), 2)
	want := top
	want.StageIn = append(base.StageIn, top.StageIn...)
	want.StageOut = append(base.StageOut, top.StageOut...)
	for field := range reflect.TypeFor[Options]().Fields() {
		of := func(o Options) any { return reflect.ValueOf(o).FieldByIndex(field.Index).Interface() }
		if !reflect.DeepEqual(of(Options{}.Over(base)), of(base)) {
			t.Errorf("Over does not take %s from the base", field.Name)
		}
		if !reflect.DeepEqual(of(top.Over(base)), of(want)) {
			t.Errorf("Over does not prefer its own %s", field.Name)
		}
	}
}

func TestSchedulingMissesNoField(t *testing.T) {
	var s Scheduling
	fill(t, reflect.ValueOf(&s).Elem(), 1)
	list := reflect.ValueOf(s.Over(resource.List{}))
	for field := range reflect.TypeFor[Scheduling]().Fields() {
		if field.Name != "Flaw" && list.FieldByName(field.Name).IsZero() {
			t.Errorf("%s does not reach the list", field.Name)
		}
	}
}

// Text that is not checked could put a line of its own into a listing or the accounting files.
func TestCheckMissesNoText(t *testing.T) {
	var o Options
	var visit func(v reflect.Value, name string)
	visit = func(v reflect.Value, name string) {
		switch {
		case !v.CanSet() || v.Type() == reflect.TypeFor[Scheduling](): // which comes from Extension
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				visit(value, name+"."+field.Name)
			}
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			visit(v.Index(0), name)
			v.SetZero()
		case v.Kind() == reflect.String:
			v.SetString("/a\nb")
			if o.Check() == nil {
				t.Errorf("Check lets a line break into %s", name)
			}
			v.SetZero()
		}
	}
	visit(reflect.ValueOf(&o).Elem(), "Options")
}
