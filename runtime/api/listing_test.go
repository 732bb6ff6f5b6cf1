package api

import (
	"net/url"
	"reflect"
	"testing"
)

func TestEveryFieldOfAQueryReachesTheServer(t *testing.T) {
	for field := range reflect.TypeFor[JobQuery]().Fields() {
		var q JobQuery
		switch p := reflect.ValueOf(&q).Elem().FieldByIndex(field.Index).Addr().Interface().(type) {
		case *string:
			*p = "a&b"
		case *[]string:
			*p = []string{"a", "b"}
		case *bool:
			*p = true
		default:
			t.Fatalf("this test cannot set %s", field.Name)
		}
		parameters, err := url.ParseQuery(q.encode())
		if got := ParseJobQuery(parameters); err != nil || !reflect.DeepEqual(got, q) {
			t.Errorf("%+v arrives as %+v, %v", q, got, err)
		}
	}
}
