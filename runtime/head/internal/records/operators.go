package records

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rolling"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Marks are what the store keeps of a host.
type Marks struct {
	Offline bool   `json:"offline,omitempty"`
	Note    string `json:"note,omitempty"`
	Fault   string `json:"fault,omitempty"` // why the server set it offline
	Key     string `json:"key,omitempty"`   // fingerprint of its enrolled key
	// Draining is the last declaration of a node that has left the configuration.
	Draining *spec.Node `json:"draining,omitempty"`
	// CPUs and Memory are the mom's last word, so that "auto" has a meaning while the node is down.
	CPUs   int   `json:"cpus,omitempty"`
	Memory int64 `json:"memory,omitempty"`
	// FoundGPUs is the same for GPUs and their types.
	FoundGPUs spec.FoundGPUs `json:"foundGPUs,omitzero"`
	// Recalled is the last restore after which the host has reported. Awaited is whether jobs wait until it has.
	Recalled int64 `json:"recalled,omitempty"`
	Awaited  bool  `json:"awaited,omitempty"`
	// Carried is an offline mark that a restore took from a later state. The node may have run jobs before it was set.
	Carried bool `json:"carried,omitempty"`

	Reboot rolling.Turn `json:"reboot,omitzero"`
	Power  power.Status `json:"power,omitzero"`
	Setup  api.Setup    `json:"setup,omitzero"`
}

// Booking is a reservation made by setres.
type Booking struct {
	ID    string    `json:"id"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	Hosts []string  `json:"hosts"`
	Procs int       `json:"procs,omitempty"`
	spec.Admission
	Request string `json:"request,omitempty"` // by which a repeated call finds it
}
