package tail

import (
	"net"
	"os"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func TestAnExcerptIsOneStretch(t *testing.T) {
	order := &runfolder.Order{Folder: runfolder.Folder(t.TempDir())}
	order.Job = &job.Job{Attempt: &job.Attempt{Number: 1}}
	if err := os.WriteFile(order.Folder.File(runfolder.Stdout), []byte("0123456789"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		link.ExcerptQuery
		from, offset int64
		data         string
	}{
		{link.ExcerptQuery{Length: 3, Last: true}, 0, 7, "789"},
		{link.ExcerptQuery{Length: 30, Last: true}, 0, 0, "0123456789"},
		{link.ExcerptQuery{Length: 3}, 2, 2, "234"},
		{link.ExcerptQuery{Length: 3}, 20, 10, ""},
	} {
		ours, theirs := net.Pipe()
		go (&Reader{Order: order, OutputQuery: api.OutputQuery{Offset: test.from}}).ServeExcerpt(link.NewConn(theirs), test.ExcerptQuery)
		e, err := link.Receive[link.Excerpt](link.NewConn(ours), link.MaxReport)
		ours.Close()
		if err != nil || e.Offset != test.offset || string(e.Data) != test.data || e.Size == nil || *e.Size != 10 {
			t.Errorf("%+v: got %+v, %v", test, e, err)
		}
	}
}
