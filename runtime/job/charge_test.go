package job

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func TestWhatARunCosts(t *testing.T) {
	for name, c := range map[string]struct {
		attempt  Attempt
		worked   time.Duration
		walltime resource.Duration
		want     float64
	}{
		"its processors, without prices": {worked: time.Hour, want: 2},
		"its rate":                       {attempt: Attempt{Rate: new(33.0)}, worked: time.Hour / 2, walltime: 3600, want: 16.5},
		"nothing at a rate of 0":         {attempt: Attempt{Rate: new(0.0)}, worked: time.Hour},
		"nothing for the time to end it": {worked: time.Hour + 2*time.Second, walltime: 3600, want: 2},
		"all of a long kill delay":       {worked: 2 * time.Hour, walltime: 3600, want: 4},
		"all before a shorter walltime":  {attempt: Attempt{Granted: 3600}, worked: 45 * time.Second, walltime: 1, want: 0.025},
		"nothing if the node failed":     {attempt: Attempt{Result: &Result{Cause: NodeFault}}, worked: time.Hour},
	} {
		c.attempt.Parts = []Part{{Share: Share{Slots: idset.Range(0, 1)}, Usage: Usage{Wall: c.worked}}}
		j := Job{Attempt: &c.attempt, Options: Options{Resources: resource.List{Walltime: c.walltime}}}
		if got := j.Charge(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
