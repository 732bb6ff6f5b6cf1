package httpapi_test

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

func TestOnlyTheOwnerReachesIntoAJob(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	for _, c := range []struct {
		user, host, route, body string
		want                    api.Code
	}{
		{"bob", "login", "output", `{}`, api.Unauthorized},
		{"alice", "login", "output", `{"offset":-1}`, api.InvalidRequest},
		{"mia", "admin", "task", `{"node":"n1"}`, api.Unauthorized},
		{"alice", "login", "task", `{"node":"n1"}`, api.Unauthorized},
		{"alice", "n1", "task", `{"node":"n2"}`, api.Unauthorized},
		{"mia", "admin", "terminal", `{}`, api.Unauthorized},
		{"alice", "login", "terminal", `{}`, api.InvalidRequest},
	} {
		if err := headtest.Ask(r.As(c.user, c.host), "POST", api.JobPath("0", c.route), c.body); !headtest.RefusedWith(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
