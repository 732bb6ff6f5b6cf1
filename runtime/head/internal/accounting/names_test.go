package accounting

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestDirectoryNamesAreReadBack(t *testing.T) {
	for user, group := range map[string]string{"alice@ad.example.org": "domain users@ad.example.org", `AD\al ice`: `AD\100% staff;x`} {
		j := &job.Job{
			Owner: user, SubmitHost: "login1", Options: job.Options{Queue: "batch", Group: group},
			Attempt: &job.Attempt{Parts: []job.Part{{}}, Result: &job.Result{}},
		}
		now := time.Unix(1_800_000_000, 0)
		j.Created, j.Queued, j.Eligible, j.Attempt.Started = now, now, now, now
		line := Book{Server: "lab", Now: now}.Ended(j).Line
		end, err := new(Reader).Parse(line)
		if err != nil || end.User != user || end.Group != group || end.SubmitHost != "login1" || strings.Count(line, ";") != 3 {
			t.Errorf("%s is read as %+v: %v", line, end, err)
		}
	}
}
