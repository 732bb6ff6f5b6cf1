package node

import (
	"context"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/node"
)

func runStep(_ context.Context, c *cli.Call) error {
	if _, err := c.Parse(); err != nil {
		return err
	}
	return node.RunStep()
}
