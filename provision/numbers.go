package provision

import (
	"context"
	_ "embed" // the script
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed numbers.sh
var numbersScript string

// firstNumberFile has the job number with which the last empty server began.
const firstNumberFile = stateDir + "/first-job-number"

// UsedNumber is the highest job number of which the host has a trace, or 0.
func UsedNumber(ctx context.Context, c *remote.Conn) (int64, error) {
	output, err := c.Script(ctx, numbersScript, momState, firstNumberFile)
	if err != nil {
		return 0, err
	}
	used, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("read the job numbers in %s: %w", momState, err)
	}
	return used, nil
}

// SaveFirstNumber leaves a trace of a number, for the case that its server is lost before any job has run.
func SaveFirstNumber(ctx context.Context, c *remote.Conn, number int64) error {
	return withFiles(ctx, c, func(f files) error { return f.write(firstNumberFile, fmt.Appendln(nil, number)) })
}
