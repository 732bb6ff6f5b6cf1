package httpapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

func TestTheAuditTrailHasEachUseOfPrivilege(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	alice, otto, mia := r.As("alice", "login"), r.As("otto", "admin"), r.As("mia", "admin")
	before, err := otto.Audit(t.Context(), api.AuditQuery{})
	headtest.Must(t, err)
	var want []string
	for _, c := range []struct {
		client            *api.Client
		path, body, entry string
	}{
		{alice, "jobs/1/alter", `{"name":"mine"}`, ""},
		{alice, "jobs/0/signal", `{"name":"USR1"}`, ""},
		{alice, "jobs/1/hold", `{"holds":"u"}`, "alice@login hold [1] alice: user hold"},
		{alice, "jobs/1/alter", `{"holds":"n"}`, "alice@login release [1] alice: holds=n"},
		{otto, "jobs/1/hold", `{"holds":"s"}`, "otto@admin hold [1] alice: system hold"},
		{otto, "jobs/1/hold", `{"holds":"s"}`, ""},
		{otto, "jobs/1/alter", `{"resources":{"walltime":"01:00:00"}}`, "otto@admin alter [1] alice: walltime=01:00:00"},
		{otto, "jobs/1/priority", `{"priority":5}`, "otto@admin priority [1] alice: system priority 5"},
		{otto, "jobs/0/signal", `{"name":"USR1"}`, "otto@admin signal [0] alice: USR1"},
		{otto, "jobs/0/rerun", `{}`, "otto@admin rerun [0] alice: "},
		{otto, "nodes/n2/marks", `{"offline":true,"note":"fan"}`, "otto@admin mark [n2] : offline, note: fan"},
		{otto, "scheduler/pause", `{"paused":true}`, "otto@admin scheduling [] : stopped"},
		{mia, "jobs/2/delete", `{"message":"too big"}`, "mia@admin delete [2] bob: message: too big"},
		{mia, "jobs/all/delete", `{}`, "mia@admin delete [0 1] alice: "},
		{alice, "jobs", `{"name":"x","workDir":"/"}`, ""},
		{alice, "jobs/3/delete", `{}`, ""},
	} {
		headtest.Must(t, headtest.Ask(c.client, "POST", "/v1/"+c.path, c.body))
		if c.entry != "" {
			want = append(want, c.entry)
		}
	}
	if err := alice.Rerun(t.Context(), "0"); !headtest.RefusedWith(err, api.Unauthorized) {
		t.Error(err)
	}
	after, err := otto.Audit(t.Context(), api.AuditQuery{})
	headtest.Must(t, err)
	var got []string
	for _, e := range after.Entries[len(before.Entries):] {
		got = append(got, fmt.Sprintf("%s@%s %s %v %s: %s", e.User, e.Host, e.Action, e.Targets, e.Owner, e.Detail))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyOperatorsReadTheAuditTrailAndOnlyRootAddsToIt(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	if _, err := r.As("alice", "admin").Audit(t.Context(), api.AuditQuery{}); !headtest.RefusedWith(err, api.Unauthorized) {
		t.Error(err)
	}
	upgrade := api.Upgrade{Author: "mia@laptop", Hosts: []string{"n1"}, Daemon: "mom"}
	if err := r.As("mia", "admin").RecordUpgrade(t.Context(), upgrade); !headtest.RefusedWith(err, api.Unauthorized) {
		t.Error(err)
	}
	headtest.Must(t, r.Root.RecordUpgrade(t.Context(), upgrade))
	got, err := r.Root.Audit(t.Context(), api.AuditQuery{Actions: []api.AuditAction{api.AuditUpgrade}})
	if err != nil || len(got.Entries) != 1 || got.Entries[0].Author != upgrade.Author {
		t.Error(got, err)
	}
}

func TestAManagerOnAnUntrustedHostIsToldWhy(t *testing.T) {
	config := headtest.Spec()
	config.Server.Managers = append(config.Server.Managers, "hans@head")
	r := headtest.New(t, config)
	_, err := r.As("alice", "login").Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)
	for _, c := range []struct{ user, host, want string }{
		{"mia", "login", "mia is a manager, but those rights count only from the server's hosts and from server.managerHosts, which does not list login"},
		{"otto", "login", "otto is an operator, but"},
		{"hans", "admin", "server.managers gives those rights only from other hosts than admin"},
		{"bob", "login", ""},
	} {
		for _, path := range []string{"nodes/n1/marks", "jobs/0/delete", "config/edits", "audit"} {
			err := headtest.Ask(r.As(c.user, c.host), "POST", "/v1/"+path, "{}")
			if !headtest.RefusedWith(err, api.Unauthorized) || !strings.Contains(err.Error(), c.want) || c.want == "" && strings.Contains(err.Error(), "rights") {
				t.Errorf("%s on %s, %s: %v", c.user, c.host, path, err)
			}
		}
	}
}
