package httpapi_test

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestRulesHoldForTheAPI(t *testing.T) {
	config := headtest.Spec()
	config.Queues["gpu"] = config.Queues["batch"]
	config.Rules = map[string]spec.Rule{
		"billing": {Whose: spec.Whose{Queues: []string{"gpu"}}, Require: []string{"account"}, Message: "GPU time is billed"},
		"sharing": {Forbid: []string{"exclusive"}},
	}
	r := headtest.New(t, config)
	alice := r.As("alice", "login")
	_, err := alice.Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)

	refusedBy := func(want string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	billed := headtest.Submission()
	billed.Queue = "gpu"
	_, err = alice.Submit(t.Context(), billed)
	refusedBy("rule billing: the job must have an account. GPU time is billed", err)
	for body, want := range map[string]string{
		`{"queue":"gpu"}`:                "rule billing",
		`{"exclusive":true}`:             "rule sharing",
		`{"resources":{"place":"excl"}}`: "rule sharing",
	} {
		refusedBy(want, headtest.Ask(alice, "POST", "/v1/jobs/0/alter", body))
		refusedBy(want, headtest.Ask(r.Root, "POST", "/v1/jobs/0/alter", body))
	}
	headtest.Must(t, headtest.Ask(alice, "POST", "/v1/jobs/0/alter", `{"queue":"gpu","account":"chem"}`))
}
