package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestRolesCombine(t *testing.T) {
	var got []string
	for _, h := range declaredHosts(&spec.Spec{
		Server: spec.Server{Hosts: []string{"n2"}, SubmitHosts: []string{"login", "n10"}, Port: 15001},
		Nodes:  map[string]spec.Node{"n[9-10]": {}, "n2": {Address: "10.0.0.2"}},
	}) {
		got = append(got, fmt.Sprint(h.Name, " ", h.Server, h.Submit, " ", h.Endpoint(h.ServerAddresses[0])))
	}
	want := []string{"n2 true true 127.0.0.1:15001", "login false true 10.0.0.2:15001", "n9 false false 10.0.0.2:15001", "n10 false true 10.0.0.2:15001"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func hostsNamed(names string) (hosts []*host) {
	for _, name := range strings.Split(names, "") {
		hosts = append(hosts, &host{Role: provision.Role{Member: provision.Member{Name: name}}})
	}
	return hosts
}

func TestOnlyABrokenDaemonStopsTheRollout(t *testing.T) {
	faults := map[string]error{"b": errors.New("unreachable"), "d": &provision.StartError{Unit: provision.Mom, Cause: errors.New("crashed")}}
	var worked string
	failures := rollOut(batches(hostsNamed("abcdef"), hostsNamed("g"), 2), func(batch []*host) []*Failure {
		for _, h := range batch {
			worked += h.Name
		}
		worked += " "
		return each(batch, func(h *host) error { return faults[h.Name] })
	})
	const want = "[b: unreachable d: torsion-mom did not come up: crashed " +
		"f: not touched: the rollout stopped at d g: not touched: the rollout stopped at d]"
	if worked != "a bc de " || fmt.Sprint(failures) != want {
		t.Errorf("worked on %q, with %v", worked, failures)
	}
}

func TestTriesOnAFailingHostThinOut(t *testing.T) {
	b := restingHosts{interval: time.Minute}
	start := time.Unix(0, 0)
	var tries []int
	for minute := range 40 {
		now := start.Add(time.Duration(minute) * time.Minute)
		if !b.resting("n1", now) {
			tries = append(tries, minute)
		}
		b.record([]string{"n1"}, now, now)
	}
	if want := []int{0, 1, 3, 7, 15, 25, 35}; !slices.Equal(tries, want) {
		t.Errorf("tried at minutes %v, want %v", tries, want)
	}
	if b.record(nil, start, start); b.resting("n1", start) {
		t.Error("a host that works still rests")
	}
}

func TestASlowLinkIsNoClockSkew(t *testing.T) {
	server := provision.Clock{Ahead: time.Hour} // the laptop's own clock does not matter
	if err := judgeClock(provision.Clock{Ahead: time.Hour - 5*time.Second, Doubt: 4 * time.Second}, server); err != nil {
		t.Error(err)
	}
	if err := judgeClock(provision.Clock{Ahead: time.Hour - 5*time.Second}, server); err == nil || !strings.Contains(err.Error(), "5s behind") {
		t.Error(err)
	}
}
