package hosts

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func (t *target) limiting(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&t.Limit, "limit", nil, "contact only these `hosts`, such as 'n[01-04],login1', and the heads")
}

func printAway(out screen, nodes []reconcile.Away) {
	var alike groups
	for _, n := range nodes {
		alike.add(n.Name, n.Note)
	}
	for _, note := range alike.texts {
		out.line(yellow, "Away, and not contacted: %s: %s", ranges(alike.hosts[note]), note)
	}
}

// describeCommit is its short id and its subject.
func describeCommit(c *api.GitCommit) string {
	const short = 12
	subject, _, _ := strings.Cut(c.Message, "\n")
	id := c.Commit[:min(short, len(c.Commit))]
	if c.Dirty {
		id += " with uncommitted changes"
	}
	return id + ": " + subject
}
