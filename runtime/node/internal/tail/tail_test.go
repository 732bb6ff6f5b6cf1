package tail

import (
	"net"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func TestAMissingFileIsAFailureOnlyOnceItCannotBeMoving(t *testing.T) {
	for _, kept := range []bool{false, true} {
		order := &runfolder.Order{Folder: runfolder.Folder(t.TempDir())}
		order.Job = &job.Job{Attempt: &job.Attempt{Number: 1}}
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			(&Reader{Order: order, Kept: kept}).Serve(link.NewConn(theirs))
		}()
		last, err := link.Receive[api.OutputPiece](link.NewConn(ours), link.MaxReport)
		ours.Close()
		if failed := err == nil && last.Failure != ""; failed != kept || !kept && err == nil {
			t.Errorf("kept %t: the last piece is %+v (%v)", kept, last, err)
		}
	}
}
