package cli

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// unreachable is TORQUE's sentence for a server that is down, and then the cause. By these
// words a workflow engine knows that a failed qstat does not mean that its jobs have gone.
func (c *Call) unreachable(refusal *api.Error) *Exit {
	form := "%v %s (errno=%d) Connection refused"
	if c.Name == "pbsnodes" {
		form = "%v %s, error=%d (Connection refused)"
	}
	lead := fmt.Sprintf(form, api.Unreachable, Printable(api.LastServerName()), int(api.Unreachable))
	return c.Failf(int(api.Unreachable), "%s MSG=%s", lead, refusal.Cause)
}
