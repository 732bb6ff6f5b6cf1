// Package spec is a cluster's configuration as plain values. Its JSON form has
// the shape of the CUE files, with the schema's defaults filled in.
package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// Spec is one whole configuration. It is never changed once it is in force.
// The schema documents each field.
type Spec struct {
	Server   Server              `json:"server"`
	SSH      SSH                 `json:"ssh,omitzero"`
	Nodes    map[string]Node     `json:"nodes,omitempty"` // by host pattern
	Queues   map[string]Queue    `json:"queues,omitempty"`
	Rules    map[string]Rule     `json:"rules,omitempty"`
	Usecp    []Usecp             `json:"usecp,omitempty"`
	Mom      Mom                 `json:"mom,omitzero"`
	Mail     Mail                `json:"mail,omitzero"`
	Web      Web                 `json:"web,omitzero"`
	Store    Store               `json:"store,omitzero"`
	Backups  Backups             `json:"backups,omitzero"`
	NodeSets map[string]NodeSets `json:"nodeSets,omitempty"` // by kind
	Power    *Power              `json:"power,omitempty"`
	Policy
}

// Server holds the settings of the cluster as a whole.
type Server struct {
	Name         string   `json:"name,omitempty"`
	Hosts        []string `json:"hosts,omitempty"`
	Address      string   `json:"address,omitempty"`
	Port         int      `json:"port"`
	Release      string   `json:"release,omitempty"`
	DefaultQueue string   `json:"defaultQueue,omitempty"`
	SubmitHosts  []string `json:"submitHosts,omitempty"` // host patterns
	// Managers and Operators are "user" or "user@host"; either part may have * wildcards.
	Managers  []string `json:"managers,omitempty"`
	Operators []string `json:"operators,omitempty"`
	// ManagerHosts are the submit hosts from which those rights count, besides the server hosts.
	ManagerHosts []string `json:"managerHosts,omitempty"`

	Scheduling      bool   `json:"scheduling"`
	QueryOtherJobs  bool   `json:"queryOtherJobs"`
	QmgrEdits       bool   `json:"qmgrEdits"`
	AutoNP          bool   `json:"autoNP,omitempty"`
	AllowNodeSubmit bool   `json:"allowNodeSubmit,omitempty"`
	SlurmCommands   bool   `json:"slurmCommands,omitempty"`
	SubmitFilter    string `json:"submitFilter,omitempty"`  // a path, or a script: see IsScript
	NextJobNumber   int64  `json:"nextJobNumber,omitempty"` // a floor: numbering never goes back
	MaxArraySize    int    `json:"maxArraySize"`
	MaxSlotLimit    int    `json:"maxSlotLimit,omitempty"`

	// Default, Min and Max apply where a queue does not set the same resource.
	Default resource.List `json:"default,omitzero"`
	Min     resource.List `json:"min,omitzero"`
	Max     resource.List `json:"max,omitzero"`

	KeepCompleted resource.Duration `json:"keepCompleted"`
	KeepHistory   resource.Duration `json:"keepHistory"`
	JobHistory    JobHistory        `json:"jobHistory,omitzero"`
	KillDelay     resource.Duration `json:"killDelay"`
	// NodeDownAfter is the silence after which a node is shown down, and
	// NodeLostAfter how long it may then stay down before its jobs are given up.
	NodeDownAfter resource.Duration `json:"nodeDownAfter"`
	NodeLostAfter resource.Duration `json:"nodeLostAfter"`
	// MaxStartFailures in a row take a node out of service.
	MaxStartFailures int `json:"maxStartFailures"`
	// KeepAudit is read through AuditRetention.
	KeepAudit *resource.Duration `json:"keepAudit,omitempty"`
	// AccountingGroup may read the accounting files.
	AccountingGroup string `json:"accountingGroup,omitempty"`
}
