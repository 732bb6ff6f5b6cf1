package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// Each names the entry of users, groups or accounts that fills in what one's own entry does not set.
const Each = "*"

// Policy holds the top-level settings that steer the scheduler.
// A list that is tagged omitzero means one thing when it is nil and another when it is empty.
type Policy struct {
	QOS          map[string]QOS         `json:"qos,omitempty"`
	Users        map[string]Party       `json:"users,omitempty"`
	Groups       map[string]Party       `json:"groups,omitempty"`
	Accounts     map[string]Account     `json:"accounts,omitempty"`
	Gres         map[string]int         `json:"gres,omitempty"`
	Reservations map[string]Reservation `json:"reservations,omitempty"`
	Scheduler    Scheduler              `json:"scheduler"`
}

// Terms are what may be set on each of a job's credentials: user, group, account, queue and QOS.
type Terms struct {
	Fairshare  Share    `json:"fairshare,omitzero"`
	Limits     Limits   `json:"limits,omitzero"`
	SoftLimits Limits   `json:"softLimits,omitzero"`
	Eligible   Limits   `json:"eligible,omitzero"`
	Partitions []string `json:"partitions,omitzero"`
}

// Share is a credential's claim on the cluster, in percent of all usage. Zero is not set.
type Share struct {
	Target  float64 `json:"target,omitempty"`
	Floor   float64 `json:"floor,omitempty"`
	Ceiling float64 `json:"ceiling,omitempty"`
	Cap     float64 `json:"cap,omitempty"`
}

// Limits bound the sum over a credential's jobs. Zero is no limit.
type Limits struct {
	Jobs      int               `json:"jobs,omitempty"`
	Procs     int               `json:"procs,omitempty"`
	Nodes     int               `json:"nodes,omitempty"`
	GPUs      int               `json:"gpus,omitempty"`
	Mem       resource.Size     `json:"mem,omitzero"`
	Walltime  resource.Duration `json:"walltime,omitempty"`
	ProcHours float64           `json:"procHours,omitempty"`
}

// Grants say which QOS a credential's jobs get, and which they may ask for.
type Grants struct {
	QOS      string   `json:"qos,omitempty"`
	AllowQOS []string `json:"allowQOS,omitzero"`
	OnlyQOS  []string `json:"onlyQOS,omitzero"`
}

// Party is a user or a group.
type Party struct {
	Priority *int64 `json:"priority,omitempty"` // nil leaves it to the entry for Each
	Account  string `json:"account,omitempty"`
	Grants
	Terms
}

// Account is a project that jobs are charged to.
type Account struct {
	Priority *int64   `json:"priority,omitempty"`
	Users    []string `json:"users,omitzero"`
	Groups   []string `json:"groups,omitzero"`
	Budget   Budget   `json:"budget,omitzero"`
	Grants
	Terms
}

// Budget is an allocation of processor-hours.
type Budget struct {
	Hours  float64 `json:"hours"`
	Period string  `json:"period"` // day, week, month, quarter, year or once
}

// QOS is a quality of service.
type QOS struct {
	Priority        int64   `json:"priority,omitempty"`
	Preemptor       bool    `json:"preemptor,omitempty"`
	Preemptee       bool    `json:"preemptee,omitempty"`
	Exclusive       bool    `json:"exclusive,omitempty"`
	Exempt          bool    `json:"exempt,omitempty"`
	QueueTimeWeight float64 `json:"queueTimeWeight,omitempty"`
	XFactorWeight   float64 `json:"xfactorWeight,omitempty"`
	UserLimits      Limits  `json:"userLimits,omitzero"`
	Terms
}

// QueuePolicy is the scheduler's part of a queue.
type QueuePolicy struct {
	Priority   int64    `json:"priority,omitempty"`
	Hosts      []string `json:"hosts,omitzero"` // host patterns
	UserLimits Limits   `json:"userLimits,omitzero"`
	Grants
	Terms
}

// DefaultPartition holds the nodes that name no partition.
const DefaultPartition = "DEFAULT"

// NodePolicy is the scheduler's part of a node.
type NodePolicy struct {
	Partition string `json:"partition,omitempty"`
}

// Reservation is a standing reservation. Without days and times it is permanent.
type Reservation struct {
	Days   []string `json:"days,omitzero"` // mon ... sun
	Start  string   `json:"start,omitempty"`
	End    string   `json:"end,omitempty"`
	EndDay string   `json:"endDay,omitempty"`
	Reserved
	Admission
}

// Reserved is what a reservation sets aside.
type Reserved struct {
	Hosts      []string `json:"hosts,omitzero"` // host patterns; nil is every node
	Properties []string `json:"properties,omitempty"`
	Count      int      `json:"count,omitempty"` // of those nodes; 0 is all
	Procs      int      `json:"procs,omitempty"` // on each; 0 is the whole node
}

// Admission says which jobs may use a reservation. One match is enough.
type Admission struct {
	Users       []string          `json:"users,omitempty"`
	Groups      []string          `json:"groups,omitempty"`
	Accounts    []string          `json:"accounts,omitempty"`
	Queues      []string          `json:"queues,omitempty"`
	QOS         []string          `json:"qos,omitempty"`
	MaxWalltime resource.Duration `json:"maxWalltime,omitempty"`
}
