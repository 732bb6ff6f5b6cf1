package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rolling"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// Away is the note of a node that the files declare out for repair, or "".
func (h *Host) Away() string {
	if h.Node == nil {
		return ""
	}
	return h.Node.Away
}

// leaveAlone ends what power saving and a reboot had begun with a node that is away: somebody else has their hands on it.
func (h *Host) leaveAlone() {
	if h.Away() != "" {
		h.Power = power.Status{}
		h.Reboot = rolling.Turn{}
	}
}

// awaitedBriefly is a node that a restored server waits for only until it counts as down. The
// backup may be what says that it is away, and then it may since have come back and run jobs.
func (h *Host) awaitedBriefly() bool { return h.Awaited && h.Away() != "" }

func refuseAway(h *Host) error {
	return refusal.Errorf(refusal.BadState, "%s is away (%s) until that line is deleted from the files", h.Name, h.Away())
}

// notAway refuses a list in which every node is away.
func notAway(hosts []*Host) ([]*Host, error) {
	present := slices.DeleteFunc(slices.Clone(hosts), func(h *Host) bool { return h.Away() != "" })
	if len(present) == 0 && len(hosts) > 0 {
		return nil, refuseAway(hosts[0])
	}
	return present, nil
}
