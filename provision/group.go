package provision

import (
	"context"
	"fmt"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// KnowsGroup asks the host's name service for a group.
func KnowsGroup(ctx context.Context, c *remote.Conn, name string) (bool, error) {
	const notFound = 2
	_, err := c.Run(ctx, nil, "getent", "--", "group", name)
	if remote.HasStatus(err, notFound) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("look up group %q: %w", name, err)
	}
	return true, nil
}
