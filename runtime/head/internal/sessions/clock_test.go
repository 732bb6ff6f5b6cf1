package sessions

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

func TestNodeClockIsNeverAheadAndIgnoresSlowReports(t *testing.T) {
	var c nodeClock
	boot := time.Unix(1_800_000_000, 0)
	c.observe(0, boot)
	if got := c.atLeast(boot.Add(time.Hour)); got != 0 {
		t.Errorf("a node that has not told its time shows %d", got)
	}
	c.observe(link.Uptime(time.Minute), boot.Add(time.Minute+time.Millisecond))
	c.observe(link.Uptime(65*time.Second), boot.Add(68*time.Second))
	behind := 70*time.Second - time.Duration(c.atLeast(boot.Add(70*time.Second)))
	if behind < 0 || behind > 10*time.Millisecond {
		t.Errorf("the bound is %s behind the node's clock", behind)
	}
}
