package state

import (
	"maps"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// The job of the backup may have run and been forgotten, wherever the restored server crashes on hearing from its node.
func TestCrashAfterARestoreStartsNothingTwice(t *testing.T) {
	for committed := 0; ; committed++ {
		r := newCrashRig(t, api.Submission{Options: job.Options{NoRerun: new(true)}})
		r.restore(maps.Clone(r.disk), r.now)
		r.finish(false)
		r.server.Connect("n1", link.Hello{Spool: "spool"})
		batch, _ := r.server.Finish()
		if committed > len(batch.Groups) {
			return
		}
		r.disk.commit(batch.Groups[:committed])
		r.restart()
		r.server.Connect("n1", link.Hello{Spool: "spool"})
		batch, _ = r.server.Finish()
		for _, o := range batch.Orders {
			if o.Start != nil {
				t.Fatalf("after a crash that kept %d groups, the attempt is sent again", committed)
			}
		}
	}
}
