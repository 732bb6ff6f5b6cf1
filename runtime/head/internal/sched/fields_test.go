package sched

import (
	"reflect"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// These tests fail when a field is added and a list that is kept by hand is not.

const keyedCluster = `'nodes': {'a': {'np': 8, 'partition': 'a', 'resources': {'c': 4}}, 'b': {'np': 8, 'partition': 'b'}}, 'gres': {'a': 4, 'b': 4},
	'qos': {'a': {}, 'b': {}}, 'queues': {'batch': {'allowQOS': ['a', 'b']}, 'a': {}}`

// variedAskings is base with each of its fields changed in turn, in several ways.
func variedAskings(t *testing.T, base asking) []asking {
	all, changed := []asking{base}, base
	var vary func(v reflect.Value, name string)
	vary = func(v reflect.Value, name string) {
		v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem() // so that an unexported field can be set
		var values []any
		switch kind := v.Kind(); {
		case v.Type() == reflect.TypeFor[resource.Size]():
			values = []any{resource.Bytes(1 << 20), resource.Bytes(1 << 30)}
		case kind == reflect.Struct:
			for field, value := range v.Fields() {
				vary(value, field.Name)
			}
		case kind == reflect.Array:
			for i := range v.Len() {
				vary(v.Index(i), name)
			}
		case kind == reflect.Bool:
			values = []any{!v.Bool()}
		case v.CanInt() || v.CanFloat():
			values = []any{2, 3}
		case kind == reflect.String:
			values = []any{"a", "b", "a:2", "c", "c:2", "x", "y", "2", "2:c=1", "2:c=2", "1:a", "1+1:a", "1:c=1+1", "1+1:c=1", "singlejob", "singleuser"}
		default:
			t.Fatalf("this test cannot vary %s, a %s", name, v.Type())
		}
		for _, value := range values {
			v.Set(reflect.ValueOf(value).Convert(v.Type()))
			all = append(all, changed)
			changed = base
		}
	}
	vary(reflect.ValueOf(&changed).Elem(), "asking")
	return all
}

// Jobs with one key share one Request, so whatever the key leaves out is lost.
func TestRequestsWithOneKeyAreEqual(t *testing.T) {
	policy, byKey := newRig(t, keyedCluster).policy, map[string]asking{}
	for _, resources := range []resource.List{{}, {Procs: 2}, {Gres: "c"}} {
		for _, a := range variedAskings(t, asking{credentials: Credentials{"alice", "users", "", "batch"}, resources: resources}) {
			r := policy.newRequest(a)
			if other, seen := byKey[r.key]; seen && !reflect.DeepEqual(r, policy.newRequest(other)) {
				t.Fatalf("one key for the different requests of\n%+v\n%+v", a, other)
			}
			byKey[r.key] = a
		}
	}
}

// eachLimit yields limits in which one field is set.
func eachLimit(t *testing.T, check func(name string, l spec.Limits)) {
	for field := range reflect.TypeFor[spec.Limits]().Fields() {
		var l spec.Limits
		switch v := reflect.ValueOf(&l).Elem().FieldByIndex(field.Index); target := v.Addr().Interface().(type) {
		case *resource.Size:
			*target = resource.Bytes(2)
		case *spec.Resources:
			*target = spec.Resources{"fpga": resource.Count(2)}
		default:
			if !reflect.ValueOf(2).CanConvert(v.Type()) {
				t.Fatalf("this test cannot set %s", field.Name)
			}
			v.Set(reflect.ValueOf(2).Convert(v.Type()))
		}
		check(field.Name, l)
	}
}

func TestEveryLimitIsReadAndInherited(t *testing.T) {
	seen := map[amounts]bool{{}: true}
	eachLimit(t, func(name string, l spec.Limits) {
		if seen[limitsOf(l)] {
			t.Errorf("limitsOf misses %s", name)
		}
		seen[limitsOf(l)] = true
		each := spec.Terms{Limits: l, SoftLimits: l, Eligible: l}
		if got := inherit(spec.Party{}, spec.Party{Terms: each}).Terms; !reflect.DeepEqual(got, each) {
			t.Errorf("inherit misses %s: %+v", name, got)
		}
		if got := inherit(spec.Party{Terms: spec.Terms{Limits: l}}, spec.Party{Terms: each}).SoftLimits; limitsOf(got) != (amounts{}) {
			t.Errorf("a user with a limit of their own on %s keeps everyone's soft limit", name)
		}
	})
}
