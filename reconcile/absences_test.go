package reconcile

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

// Under power saving, n1 needs work, n2 comes back from repair, and the node "head" becomes one.
func TestWhichNodesAnApplyKeepsOn(t *testing.T) {
	kept := map[string]time.Duration{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var wake api.Wake
		if err := json.NewDecoder(r.Body).Decode(&wake); err != nil {
			t.Error(err)
		}
		for _, name := range wake.Nodes {
			kept[name] = wake.Keep
		}
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	s := installed(t)
	s.client = &api.Client{Dial: func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }}
	on := api.Host{Node: true, Setup: api.Setup{Digest: "old"}}
	on.Connected = true
	away := on
	away.Away = "RMA"
	s.known = map[string]api.Host{"head": on, "n1": on, "n2": away, "n3": on}
	steps := []provision.Step{{Action: provision.Install}}
	plan := &Plan{Hosts: []HostPlan{{Name: "head", Steps: steps}, {Name: "n1", Steps: steps}, {Name: "n2", Steps: steps}}}
	if err := s.newRun().wakeLagging(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	if want := map[string]time.Duration{"head": keepHeadsAwake, "n1": keepAwake}; !maps.Equal(kept, want) {
		t.Errorf("got %v, want %v", kept, want)
	}
}

func TestMembersDoNotChangeWhileAHeadIsToReboot(t *testing.T) {
	s := installed(t)
	rebooting := api.Host{Absence: api.Absence{Reboot: api.RebootWaiting}}
	upgrade := []quorum.Step{{Kind: quorum.Start}, {Kind: quorum.Upgrade}}
	s.known = map[string]api.Host{"n1": rebooting}
	if err := s.checkNoHeadReboots(upgrade); err != nil {
		t.Errorf("with a node in a reboot: %v", err)
	}
	s.known["head"] = rebooting
	if err := s.checkNoHeadReboots(upgrade[:1]); err != nil {
		t.Errorf("a start: %v", err)
	}
	if err := s.checkNoHeadReboots(upgrade); err == nil || !strings.Contains(err.Error(), "head is in a rolling reboot") {
		t.Errorf("an upgrade: %v", err)
	}
}
