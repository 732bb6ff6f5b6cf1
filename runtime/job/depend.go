package job

// Dependency is one condition on another job.
type Dependency struct {
	Type DependType `json:"type"`
	On   ID         `json:"on"`
	// Count is how many elements of an array must meet the condition (0: the type's
	// own rule), or for DependOn how many jobs will name this one.
	Count int `json:"count,omitempty"`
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
