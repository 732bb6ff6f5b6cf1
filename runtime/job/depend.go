package job

import "github.com/torsion-hpc/torsion/runtime/resource"

// Dependency is one condition on another job.
type Dependency struct {
	Type DependType `json:"type"`
	On   ID         `json:"on"`
	// Count is how many elements of an array must meet the condition (0: the type's
	// own rule), or for DependOn how many jobs will name this one.
	Count int `json:"count,omitempty"`
	// Delay is how long after the start of the other job an AfterBegun is met.
	Delay resource.Duration `json:"delay,omitempty"`
	// Any makes it one of several of which any will do. Either all of a request's dependencies have it, or none.
	Any bool `json:"any,omitempty"`
	// Loose takes On for the job or the array of that number, and counts as met if there is neither.
	Loose bool `json:"loose,omitempty"`
}

// DependList numbers a list of unmet dependencies, which the server keeps apart from the jobs that wait for it.
type DependList int64

// DependType is a kind of dependency. On a whole array the After kinds are
// TORQUE's afterstartarray, afterokarray, afternotokarray and afteranyarray.
type DependType string

// The kinds. The server turns a Before kind into the matching After kind of the other job.
const (
	After       DependType = "after"
	AfterOK     DependType = "afterok"
	AfterNotOK  DependType = "afternotok"
	AfterAny    DependType = "afterany"
	Before      DependType = "before"
	BeforeOK    DependType = "beforeok"
	BeforeNotOK DependType = "beforenotok"
	BeforeAny   DependType = "beforeany"
	DependOn    DependType = "on"
)

// Further kinds, which have no Before.
const (
	// AfterBegun is After, but is also met by a job that is over without having started.
	AfterBegun DependType = "afterbegun"
	// AfterFailure is met by any end but success, deletion included; by an array if that is true of any element.
	AfterFailure DependType = "afterfailure"
	// AfterCorresponding makes each element wait for the success of the other array's element with the same index.
	AfterCorresponding DependType = "aftercorr"
	// Singleton waits for the owner's earlier jobs of the same name. The server sets On, to each of them in turn.
	Singleton DependType = "aftersingleton"
)
