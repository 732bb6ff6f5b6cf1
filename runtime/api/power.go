package api

import (
	"context"
	"time"
)

// PowerState is where a node stands under power saving. It is empty for one that is on.
type PowerState string

// The states.
const (
	PowerStopping PowerState = "stopping" // it is being switched off
	PowerAsleep   PowerState = "asleep"
	PowerWaking   PowerState = "waking"
	PowerLost     PowerState = "lost" // it did not wake, and nothing is planned on it
)

// Saving reports whether the node is away as planned.
func (p PowerState) Saving() bool { return p != "" && p != PowerLost }

// Absence is why the server keeps a node from jobs for a while.
type Absence struct {
	// Away is the note of a node that the files declare out for repair.
	Away  string     `json:"away,omitempty"`
	Power PowerState `json:"power,omitempty"`
	// Reboot is set until a rolling reboot is done with the node.
	Reboot RebootStage `json:"reboot,omitempty"`
	// Back is when a node that wakes or reboots is expected.
	Back time.Time `json:"back,omitzero"`
}

// Describe is the absence in plain words, or empty.
func (a Absence) Describe() string {
	switch {
	case a.Away != "":
		return "away: " + a.Away
	case a.Power == PowerStopping:
		return "being switched off to save power"
	case a.Power == PowerAsleep:
		return "switched off to save power"
	case a.Power == PowerWaking:
		return "being switched on"
	case a.Reboot == RebootWaiting:
		return "waiting for its turn to reboot"
	case a.Reboot == RebootDraining:
		return "draining for a reboot"
	case a.Reboot == RebootUpdating:
		return "running the command before its reboot"
	case a.Reboot == RebootRebooting:
		return "rebooting"
	case a.Reboot == RebootChecking:
		return "rebooted, and waiting for its health checks"
	}
	return ""
}

// Wake names nodes to switch on.
type Wake struct {
	Nodes []string `json:"nodes"`
	// Keep is how long they stay on although they are idle.
	Keep time.Duration `json:"keep,omitempty"`
}

// Wake is torsion wake. It does not wait for the nodes. Operators only.
func (c *Client) Wake(ctx context.Context, w Wake) error { return post(ctx, c, "/v1/wake", w) }

// Setup stands for all that apply has put on a host, so that a plan need not wake the host to look.
type Setup struct {
	Machine string `json:"machine"` // uname -m
	Digest  string `json:"digest"`
}

// RecordSetups notes, by host, what an apply has left there. It ends the Keep of those hosts. Root only.
func (c *Client) RecordSetups(ctx context.Context, setups map[string]Setup) error {
	return post(ctx, c, "/v1/setups", setups)
}
