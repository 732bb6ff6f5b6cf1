package hosts

import "github.com/torsion-hpc/torsion/runtime/quorum"

func printStore(out screen, h quorum.Health) {
	c, failed := plain, ""
	if h.Failed != nil {
		c = red
		failed = ", and not on " + ranges(h.Failed)
	}
	out.line(c, "Store: works on %s%s; %d more may fail", ranges(h.Working), failed, h.Spare())
}
