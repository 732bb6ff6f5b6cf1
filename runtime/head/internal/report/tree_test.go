package report

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func university() *spec.Policy {
	return &spec.Policy{Accounts: map[string]spec.Account{
		"uni": {}, "science": {Parent: "uni", Coordinators: []string{"dean"}}, "chem": {Parent: "science"}, "physics": {Parent: "science"}, "arts": {Parent: "uni"},
	}}
}

func day(lines ...string) fstest.MapFS {
	return fstest.MapFS{"20260301": {Data: []byte(strings.Join(lines, ""))}}
}

func TestTheTreeAndTheFilters(t *testing.T) {
	files := day(ended("alice", "account=chem charge=1"), ended("bob", "account=physics charge=2 total_execution_slots=4"),
		ended("alice", "account=science charge=4"), ended("carol", "account=arts charge=8"), ended("dean", "charge=16"))
	account := []string{"account"}
	for _, c := range []struct {
		q            api.ReportQuery
		caller, want string
	}{
		{api.ReportQuery{By: account}, "", "uni=15 >science=7 >>physics=2 >>chem=1 >arts=8 =16 total=31"},
		{api.ReportQuery{By: account, Flat: true}, "", "physics=2 =16 arts=8 chem=1 science=4 total=31"},
		{api.ReportQuery{By: account, Accounts: []string{"science", "chem"}}, "", "science=7 >physics=2 >chem=1 total=7"},
		{api.ReportQuery{Accounts: []string{"science"}}, "", "bob=2 alice=5 total=7"},
		{api.ReportQuery{By: []string{"user", "account"}, Users: []string{"alice"}}, "", "alice,uni=5 >alice,science=5 >>alice,chem=1 total=5"},
		{api.ReportQuery{}, "dean", "bob=2 alice=5 dean=16 total=23"},
		{api.ReportQuery{Users: []string{"carol"}}, "dean", "total=0"},
		{api.ReportQuery{Accounts: []string{"science"}}, "bob", "bob=2 total=2"},
	} {
		r, err := Make(t.Context(), files, university(), c.q, c.caller, today)
		got := ""
		for _, row := range r.Rows {
			got += fmt.Sprintf("%s%s=%v ", strings.Repeat(">", row.Depth), strings.Join(row.Names, ","), row.Charge)
		}
		got += fmt.Sprint("total=", r.Total.Charge)
		if err != nil || got != c.want {
			t.Errorf("%+v for %q gives\n%s, %v; want\n%s", c.q, c.caller, got, err, c.want)
		}
	}
	if _, err := Make(t.Context(), files, university(), api.ReportQuery{Users: []string{"alice"}}, "bob", today); !refusal.Is(err, refusal.Unauthorized) {
		t.Errorf("bob asks for alice's usage: %v", err)
	}
}

func TestChargeAndWaste(t *testing.T) {
	// Each ran for two hours, with one of processor time.
	for fields, want := range map[string][4]float64{
		"total_execution_slots=4": {8, 7, 0, 0},
		"charge=0":                {0, 1, 0, 0},
		"Resource_List.walltime=01:59:58 charge=66":       {66, 1, 0, 0},
		"resources_used.cput=09:00:00":                    {2, 0, 0, 0},
		"Resource_List.nodes=1:gpus=4":                    {2, 1, 0, 0},
		"Resource_List.gpus=4 resources_used.gpuutil=25":  {2, 1, 6, 0},
		"Resource_List.mem=8gb resources_used.mem=2gb":    {2, 1, 0, 12},
		"Resource_List.mem=8gb resources_used.mem=broken": {2, 1, 0, 0},
	} {
		r, err := Make(t.Context(), day(ended("alice", fields)), university(), api.ReportQuery{}, "", today)
		got := [4]float64{r.Total.Charge, r.Total.WastedProcHours, r.Total.WastedGPUHours, r.Total.WastedMemHours}
		if err != nil || got != want {
			t.Errorf("%s: %v, %v; want %v", fields, got, err, want)
		}
	}
	r, err := Make(t.Context(), day(ended("a", "charge=NaN"), ended("a", "charge=-1"), ended("a", "charge=Inf")), university(), api.ReportQuery{}, "", today)
	if err != nil || r.Damaged != 3 {
		t.Errorf("%d of 3 bad charges are found: %v", r.Damaged, err)
	}
}
