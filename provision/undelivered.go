package provision

import (
	"context"
	_ "embed" // the script
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// UndeliveredDir is where a host that is uninstalled keeps the output that it has not delivered.
const UndeliveredDir = "/var/lib/torsion-undelivered"

//go:embed undelivered.sh
var undeliveredScript string

// keepUndelivered reports whether there is any such output.
func keepUndelivered(ctx context.Context, c *remote.Conn) (bool, error) {
	output, err := c.Script(ctx, undeliveredScript, momState, UndeliveredDir)
	if err != nil {
		return false, fmt.Errorf("move the undelivered output to %s: %w", UndeliveredDir, err)
	}
	files, err := strconv.Atoi(strings.TrimSpace(output))
	return files > 0, err
}
