package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// Queue is an execution queue, or a routing queue if Route is set.
type Queue struct {
	Enabled   bool     `json:"enabled"`
	Started   bool     `json:"started"`
	NeedNodes []string `json:"neednodes,omitempty"`

	Default resource.List `json:"default,omitzero"`
	Min     resource.List `json:"min,omitzero"`
	Max     resource.List `json:"max,omitzero"`

	// Route lists the destinations in order of preference. Routing makes a
	// routing queue of one that has none yet.
	Route         []string `json:"route,omitempty"`
	Routing       bool     `json:"routing,omitempty"`
	FromRouteOnly bool     `json:"fromRouteOnly,omitempty"`
	ACL           ACL      `json:"acl,omitzero"`

	// Zero is no limit.
	MaxQueuable     int `json:"maxQueuable,omitempty"`
	MaxUserQueuable int `json:"maxUserQueuable,omitempty"`
	MaxRunning      int `json:"maxRunning,omitempty"`
	MaxUserRun      int `json:"maxUserRun,omitempty"`
	MaxGroupRun     int `json:"maxGroupRun,omitempty"`

	// Nil leaves the server's setting in force.
	KeepCompleted *resource.Duration `json:"keepCompleted,omitempty"`
	KillDelay     *resource.Duration `json:"killDelay,omitempty"`

	QueuePolicy
}

// Routes reports whether the queue passes jobs on instead of running them.
func (q Queue) Routes() bool { return q.Routing || len(q.Route) > 0 }
