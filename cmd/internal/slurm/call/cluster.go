package call

import (
	"context"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// Cluster checks a value of --clusters, which may be empty, and gives this cluster's name if it is not.
func Cluster(ctx context.Context, c *cli.Call, client *api.Client, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	identity, err := client.Identity(ctx)
	if err != nil {
		return "", Refused(c, "Problem talking to the cluster", err)
	}
	for name := range strings.SplitSeq(typed, ",") {
		if name != "all" && !identity.AnswersTo(name) {
			return "", Errorf(c, 1, "No cluster '%.80s' known by database: this one is %s", name, identity.Server)
		}
	}
	return identity.Server, nil
}
