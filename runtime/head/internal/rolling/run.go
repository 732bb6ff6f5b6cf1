// Package rolling decides the course of a rolling reboot. It is functions of values: the server supplies what it
// knows of the nodes, stores what comes back, and sends the orders.
package rolling

import (
	"cmp"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

const (
	defaultTimeout        = 15 * time.Minute
	defaultCommandTimeout = time.Hour
	maxTimeout            = 7 * 24 * time.Hour
	maxCommand            = 16 << 10
)

// Run is a rolling reboot. Its nodes are those whose Turn has its ID.
type Run struct {
	ID      int64           `json:"id"`
	By      string          `json:"by"`
	Started time.Time       `json:"started"`
	State   api.RebootState `json:"state"`
	Why     string          `json:"why,omitempty"`
	api.RebootOptions
	// Restoration is the store's last restore when the run began. A backup does not know which nodes were rebooted after it.
	Restoration int64 `json:"restoration,omitempty"`
}

// Turn is a node's part in a run.
type Turn struct {
	Run   int64           `json:"run"`
	Stage api.RebootStage `json:"stage"`
	Since time.Time       `json:"since"`
	// Boot is the one that the node was in when it went out of service.
	Boot    string `json:"boot,omitempty"`
	Updated bool   `json:"updated,omitempty"` // the command has succeeded
	Why     string `json:"why,omitempty"`
	Output  string `json:"output,omitempty"`
}

// Complete checks the options for a run of so many nodes, and fills in the defaults.
func Complete(o api.RebootOptions, nodes int) (api.RebootOptions, error) {
	switch {
	case nodes == 0:
		return o, refusal.Errorf(refusal.BadValue, "name the nodes to reboot")
	case o.Batch < 0:
		return o, refusal.Errorf(refusal.BadValue, "the batch must be at least one node")
	case min(o.Timeout, o.CommandTimeout) < 0 || max(o.Timeout, o.CommandTimeout) > maxTimeout:
		return o, refusal.Errorf(refusal.BadValue, "a timeout must be above zero and at most a week")
	case len(o.Command) > maxCommand || strings.Contains(o.Command, "\x00"):
		return o, refusal.Errorf(refusal.BadValue, "the command may have at most %d KiB, and no NUL", maxCommand>>10)
	case o.Command == "" && o.CommandTimeout != 0:
		return o, refusal.Errorf(refusal.BadValue, "there is a timeout for the command, but no command")
	}
	o.Batch = cmp.Or(o.Batch, (nodes+9)/10)
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	if o.Command != "" {
		o.CommandTimeout = cmp.Or(o.CommandTimeout, defaultCommandTimeout)
	}
	return o, nil
}

// Order is what the mom of a node in that boot must be told at this stage, or nil. It may be told any number of times.
func (r *Run) Order(t Turn, boot string) *link.Reboot {
	switch {
	case t.Run != r.ID:
	case t.Stage == api.RebootUpdating:
		return &link.Reboot{ID: r.ID, Boot: t.Boot, Command: r.Command}
	case t.Stage == api.RebootRebooting && boot == t.Boot:
		return &link.Reboot{ID: r.ID, Boot: t.Boot}
	}
	return nil
}

// Answered notes a mom's answer, for the next Step.
func (t Turn) Answered(o link.RebootOutcome) Turn {
	if o.ID != t.Run || t.Stage != api.RebootUpdating && t.Stage != api.RebootRebooting {
		return t
	}
	if o.Failure == "" {
		t.Updated = true
		return t
	}
	t.Why = o.Failure
	t.Output = o.Output[max(0, len(o.Output)-link.MaxRebootOutput):]
	return t
}
