package submit

import (
	"context"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Send submits the job of a request, or with --test-only tries it.
func Send(ctx context.Context, client *api.Client, r *request.Request, s *api.Submission) (api.Receipt, error) {
	if r.TestOnly {
		return client.Try(ctx, s)
	}
	return client.Submit(ctx, s)
}

// PrintTrial is the answer to --test-only.
func PrintTrial(c *cli.Call, receipt api.Receipt) {
	t, id := receipt.Trial, slurm.FormatID(receipt.ID)
	if t.Start.IsZero() {
		fmt.Fprintf(c.Stderr, "%s: Job %s to start at Unknown using %d processors in partition %s: %s\n", c.Name, id, t.Procs, t.Queue, t.Basis)
		return
	}
	where := ""
	if len(t.Nodes) > 0 {
		names := make([]string, len(t.Nodes))
		for i, n := range t.Nodes {
			names[i] = n.Node
		}
		where = " on nodes " + strings.Join(hostlist.Fold(names), ",")
	}
	fmt.Fprintf(c.Stderr, "%s: Job %s to start at %s using %d processors%s in partition %s\n",
		c.Name, id, t.Start.Local().Format(slurm.TimeLayout), t.Procs, where, t.Queue)
}
