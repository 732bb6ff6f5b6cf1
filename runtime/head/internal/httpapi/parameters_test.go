package httpapi_test

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

func TestNoParameterIsIgnored(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	for path, cause := range map[string]string{
		"/v1/jobs?user=bob":              `has no parameter "user", only id, queue, owner`,
		"/v1/nodes?state=down":           `GET /v1/nodes has no parameter "state"`,
		"/v1/job-rows?states=Q&states=R": "states takes one value, and has 2",
		"/v1/jobs?elements=yes":          `elements is true or false, not "yes"`,
		"/v1/jobs?owner=bob;states=Q":    "the query cannot be read",
		"/v1/later?a=b":                  "this server has no route",
	} {
		err := headtest.Ask(r.Root, "GET", path, "")
		if !headtest.RefusedWith(err, api.InvalidRequest) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %s", path, err, cause)
		}
	}
	headtest.Must(t, headtest.Ask(r.Root, "GET", "/v1/job-rows?events=true&payload=false&owner=a&owner=b", ""))
	list, err := api.Get[api.Listing[api.Job]](t.Context(), r.Root, "/v1/jobs?id=0&events=True")
	headtest.Must(t, err)
	if len(list.Jobs[0].Events) == 0 {
		t.Error("True is taken for false")
	}
}
