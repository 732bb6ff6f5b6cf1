package rules

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestEachWordThatLintTakesHasAMeaning(t *testing.T) {
	if known := slices.Sorted(maps.Keys(traits)); !slices.Equal(known, spec.Traits) {
		t.Errorf("lint takes %v, and the server knows %v", spec.Traits, known)
	}
}

func TestEachAmountIsMeasured(t *testing.T) {
	var all spec.JobAmounts
	for _, field := range reflect.ValueOf(&all).Elem().Fields() {
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.New(field.Type().Elem()))
		}
	}
	amounts := amountsOf(all)
	if fields := reflect.TypeOf(all).NumField(); len(amounts) != fields-1 {
		t.Errorf("%d of %d built-in amounts are listed", len(amounts), fields-1)
	}
	for _, a := range amounts {
		if a.measure < 0 {
			t.Errorf("%s is not measured", a.Name)
		}
	}
}
