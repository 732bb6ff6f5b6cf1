package reconcile

import (
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// installed is a session whose head has been read, and lists n1 to n4 and two removed hosts.
func installed(t *testing.T, limit ...string) *Session {
	s, err := Open(&spec.Spec{
		Server: spec.Server{Hosts: []string{"head"}},
		Nodes:  map[string]spec.Node{"n[1-3]": {}, "n4": {Away: "RMA"}},
	}, nil, nil, Options{Limit: limit})
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]string{"n1": "", "n2": "", "n3": "", "n4": "", "old1": "", "old2": ""}
	s.servers[0].state = &provision.State{HasStore: true, Inventory: provision.Inventory{Addresses: listed}}
	s.findRemoved()
	return s
}

func TestHostsThatAreLeftAloneAreNotTakenForRemoved(t *testing.T) {
	for want, limit := range map[string][]string{"head n1 n2 n3 old1 old2": nil, "head n1 n3 old2": {"n[3-4],old2", "n1"}} {
		var got []string
		for _, h := range installed(t, limit...).hosts() {
			got = append(got, h.Name)
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("with the limit %q: %q", limit, got)
		}
	}
}

func TestALimitMayNotStrandTheOthers(t *testing.T) {
	port := &api.Outcome{Changes: []spec.Change{{Path: spec.Path{"server", "port"}}}}
	upgrade := []HostPlan{{Name: "head", Steps: []provision.Step{{Action: provision.Install}}}}
	for want, err := range map[string]error{
		"n9 is neither":   installed(t, "n9").checkLimit(t.Context(), &Plan{}),
		"lose the server": installed(t, "head").checkLimit(t.Context(), &Plan{Config: port}),
		"leaves out head": installed(t, "n1").checkLimit(t.Context(), &Plan{Hosts: upgrade}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPins(t *testing.T) {
	for _, c := range []struct {
		version, pin string
		meets        bool
	}{
		{"0.2.0+abc", "0.2.0", true}, {"0.10.0", "0.9.0", true}, {"0.9.0", "0.10.0", false}, {"0.2.0-dev", "0.2.0", false},
		{"0.2.0+abc", "0.2.0+abc", true}, {"0.2.0+abd", "0.2.0+abc", false}, {"odd", "0.2.0", false}, {"odd", "", true},
	} {
		if meets, _ := meetsPin(c.version, c.pin); meets != c.meets {
			t.Errorf("%s under %q: %t", c.version, c.pin, meets)
		}
	}
	if !olderThanPin("0.1.0+abc", "0.2.0+abd") || olderThanPin("0.2.0+abc", "0.2.0+abd") || olderThanPin("0.1.0", "") {
		t.Error("the pin in force is misjudged")
	}
}
