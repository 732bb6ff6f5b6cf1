package api

import (
	"cmp"
	"fmt"
	"strings"
)

// AccountLevel is where an account of a tree stands among those of the same parent.
type AccountLevel struct {
	// Account is empty for the jobs that belong directly to the parent, or to no declared account.
	Account string `json:"account,omitempty"`
	Parent  string `json:"parent,omitempty"`
	Depth   int    `json:"depth"` // 0 at the top
	// Target and Used are percentages of the parent, and ClusterTarget one of the cluster.
	Target        float64 `json:"target"`
	Used          float64 `json:"used"`
	ClusterTarget float64 `json:"clusterTarget"`
}

// accountOrder explains the turns of a job's accounts.
func accountOrder(levels []AccountLevel) string {
	clauses := make([]string, len(levels))
	for i, l := range levels {
		who := l.Account + " has"
		switch {
		case l.Account == "" && l.Parent == "":
			who = "jobs without a declared account have"
		case l.Account == "":
			who = "its direct jobs have"
		}
		clauses[i] = fmt.Sprintf("%s used %.1f%% of %s for a share of %.1f%%", who, l.Used, cmp.Or(l.Parent, "the cluster"), l.Target)
	}
	return "Accounts take turns, whichever has used least of its share first: " + strings.Join(clauses, "; ") + "."
}
