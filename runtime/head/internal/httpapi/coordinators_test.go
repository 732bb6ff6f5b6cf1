package httpapi_test

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestWhatACoordinatorMayDo(t *testing.T) {
	config := headtest.Spec()
	config.Accounts = map[string]spec.Account{
		"science": {Coordinators: []string{"dean"}},
		"chem":    {Parent: "science", Coordinators: []string{"pi"}},
		"physics": {Parent: "science"},
		"arts":    {},
	}
	r := headtest.New(t, config)
	n1 := r.Session("n1")
	submit := func(owner, account string, indices idset.Set) {
		sub := headtest.Submission()
		sub.Account = account
		sub.Indices = indices
		_, err := r.As(owner, "login").Submit(t.Context(), sub)
		headtest.Must(t, err)
	}
	submit("pi", "chem", idset.Set{}) // 0 runs on n1
	submit("alice", "chem", idset.Set{})
	submit("alice", "physics", idset.Set{})
	submit("pi", "chem", idset.Set{})
	submit("alice", "chem", idset.Of(1).Union(idset.Of(2)))
	r.Order(n1, func(o link.Order) bool { return o.Start != nil })

	for _, c := range []struct {
		user, host, method, path, body string
		allowed                        bool
	}{
		{"pi", "login", "GET", "/v1/jobs?id=1", "", true},
		{"pi", "login", "GET", "/v1/jobs/1/outlook", "", true},
		{"pi", "login", "GET", "/v1/jobs?id=2", "", false},
		{"dean", "login", "GET", "/v1/jobs?id=2", "", true},
		{"pi", "n1", "POST", "/v1/jobs/1/hold", `{"holds":"u"}`, false},
		{"pi", "login", "POST", "/v1/jobs/1/hold", `{"holds":"u"}`, true},
		{"dean", "login", "POST", "/v1/jobs/1/release", `{"holds":"u"}`, true},
		{"pi", "login", "POST", "/v1/jobs/1/release", `{"holds":"s"}`, false},
		{"pi", "login", "POST", "/v1/jobs/1/alter", `{"priority":5,"resources":{"walltime":"60"}}`, true},
		{"pi", "login", "POST", "/v1/jobs/1/alter", `{"stdout":{"path":"/home/alice/.profile"}}`, false},
		{"pi", "login", "POST", "/v1/jobs/1/alter", `{"shell":"/tmp/x"}`, false},
		{"pi", "login", "POST", "/v1/jobs/1/alter", `{"account":"arts"}`, false},
		{"pi", "login", "POST", "/v1/jobs/1/swap", `{"with":"3"}`, false},
		{"pi", "login", "POST", "/v1/jobs/3/priority", `{"priority":1}`, false},
		{"pi", "login", "POST", "/v1/jobs/3/run", "{}", false},
		{"pi", "login", "POST", "/v1/config/edits", "{}", false},
		{"dean", "login", "POST", "/v1/jobs/0/output", "{}", false},
		{"dean", "login", "POST", "/v1/jobs/0/terminal", "{}", false},
		{"dean", "login", "POST", "/v1/jobs/0/alter", `{"resources":{"walltime":"60"}}`, true},
		{"dean", "login", "POST", "/v1/jobs/0/alter", `{"resources":{"walltime":"61"}}`, false},
		{"dean", "login", "POST", "/v1/jobs/all/delete", "{}", true}, // only the caller's own
		{"dean", "login", "POST", "/v1/jobs/1/alter", `{"account":"physics"}`, true},
		{"pi", "login", "POST", "/v1/jobs/1/delete", "{}", false},
		{"dean", "login", "POST", "/v1/jobs/1/delete", "{}", true},
		{"pi", "login", "POST", "/v1/jobs/4[]/hold", `{"holds":"u"}`, true},
		{"alice", "login", "POST", "/v1/jobs/4[2]/alter", `{"account":"arts"}`, true},
		{"pi", "login", "POST", "/v1/jobs/4[]/delete", "{}", false},
		{"pi", "login", "POST", "/v1/jobs/4[1]/delete", "{}", true},
	} {
		err := headtest.Ask(r.As(c.user, c.host), c.method, c.path, c.body)
		if c.allowed && err != nil || !c.allowed && !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("%s@%s, %s %s: %v", c.user, c.host, c.path, c.body, err)
		}
	}
}
