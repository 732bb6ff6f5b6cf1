package packed

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Listings and the dashboard read every job in this way.
func TestUnpackingIntoScratchAllocatesNothing(t *testing.T) {
	p, _ := new(Kinds).Pack(&job.Job{Phase: job.Waiting, Options: job.Options{Name: "job"}, Events: []job.Event{{Queue: "batch"}}})
	scratch := new(job.Job)
	if n := testing.AllocsPerRun(10, func() { p.UnpackInto(scratch) }); n != 0 || scratch.Name != "job" {
		t.Errorf("%v allocations for job %q", n, scratch.Name)
	}
}
