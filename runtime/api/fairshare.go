package api

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Usage is the settings and the past of every credential that has either.
type Usage struct {
	Now       time.Time      `json:"now"`
	Fairshare spec.Fairshare `json:"fairshare"`
	// Windows is everyone's processor-seconds in each fairshare window, the current one first.
	Windows  []float64 `json:"windows"`
	Subjects []Subject `json:"subjects"`
	// Priced says that budgets count what jobs cost by the site's prices, and not plain processor-hours.
	Priced bool `json:"priced,omitempty"`
}

// Subject is one credential.
type Subject struct {
	Kind     string   `json:"kind"` // user, group, account, queue or qos
	Name     string   `json:"name"`
	Priority int64    `json:"priority"`
	Flags    []string `json:"flags,omitempty"`
	spec.Grants
	spec.Terms
	UserLimits spec.Limits `json:"userLimits,omitzero"`
	// Level is set for an account of a tree. Each of those comes after its parent.
	Level        *AccountLevel `json:"level,omitempty"`
	Shares       float64       `json:"shares,omitempty"`
	Coordinators []string      `json:"coordinators,omitempty"`

	RunningJobs  int `json:"runningJobs"`
	RunningProcs int `json:"runningProcs"`
	// Percent is its part of the decayed usage.
	Percent float64   `json:"percent"`
	Windows []float64 `json:"windows,omitempty"`
	Totals  Totals    `json:"totals"`
	Balance *Balance  `json:"balance,omitempty"`
}

// Totals are sums over ended runs. Times are in seconds.
type Totals struct {
	Jobs        int64   `json:"jobs"`
	ProcSeconds float64 `json:"procSeconds"`
	CPU         float64 `json:"cpu"`
	Wait        float64 `json:"wait"`
	MaxWait     float64 `json:"maxWait"`
	XFactor     float64 `json:"xfactor"`
	MaxXFactor  float64 `json:"maxXFactor"`
	// Accuracy sums runtime over walltime for the Timed jobs, which had a walltime.
	Timed    int64   `json:"timed"`
	Accuracy float64 `json:"accuracy"`
}

// Balance is an account's budget for the current period, in charged hours.
type Balance struct {
	spec.Budget
	Spent    float64   `json:"spent"`
	Reserved float64   `json:"reserved"` // by running jobs
	Left     float64   `json:"left"`
	Renews   time.Time `json:"renews,omitzero"`
}

// Usage is showstats, and diagnose by credential.
func (c *Client) Usage(ctx context.Context) (Usage, error) { return Get[Usage](ctx, c, "/v1/usage") }
