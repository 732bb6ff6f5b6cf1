package job

import "time"

// Lack is something of a job's owner that a node could not give the job. One node cannot tell
// whether that is its own fault or the owner's, so the server finds out by trying others.
type Lack string

// What a node can lack.
const (
	LacksAccount Lack = "account" // it does not know the owner or the group, or cannot look them up
	LacksHomes   Lack = "homes"   // the home folder is missing, and so is every other beside it
	LacksOther   Lack = "other"   // one home folder, a path that answers, room in a quota, or the like
)

// Avoidance keeps a waiting job off the nodes that lacked something for it.
type Avoidance struct {
	Nodes []string `json:"nodes,omitempty"`
	// Until is when the job may try them again. It is zero from then on.
	Until time.Time `json:"until,omitzero"`
}

// InForce is the nodes on which the job must not be placed.
func (a Avoidance) InForce() []string {
	if a.Until.IsZero() {
		return nil
	}
	return a.Nodes
}
