package hosts

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/reconcile"
)

func TestAnUnreachableHostIsNoDrift(t *testing.T) {
	unreachable := reconcile.HostPlan{Name: "n1", Problem: "unreachable"}
	drifted := reconcile.HostPlan{Name: "n2", Steps: []provision.Step{{Action: provision.Uninstall}}}
	const problems = "Hosts that torsion apply cannot work on\n  ! n1: unreachable\n"
	for _, test := range []struct {
		hosts []reconcile.HostPlan
		want  string
	}{
		{nil, "Drift: none\n"},
		{[]reconcile.HostPlan{unreachable}, "Drift: not known for 1 host, and none on the others\n" + problems},
		{[]reconcile.HostPlan{unreachable, drifted}, "Drift, which torsion apply mends\n  n2\n    - " + drifted.Steps[0].String() + "\n" + problems},
	} {
		var out strings.Builder
		printDrift(newScreen(&out), statusReport{Drift: &reconcile.Plan{Hosts: test.hosts}})
		if out.String() != test.want {
			t.Errorf("status says\n%swant\n%s", &out, test.want)
		}
	}
}
