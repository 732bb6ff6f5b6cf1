package delivery

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// ended is a job that has spooled "out" and "err", and whose output file holds "earlier".
type ended struct {
	*testing.T
	service *Service
	order   *runfolder.Order
	file    string
	// end and contested are what the delivery is told.
	end       *job.Result
	contested []link.FileID
}

func newEnded(t *testing.T, stderr string, waited time.Duration) *ended {
	dir := t.TempDir()
	e := &ended{T: t, service: &Service{Node: "n1", Usecp: func() []spec.Usecp { return nil }, ServerUpSince: func(link.Uptime) bool { return true }}, file: filepath.Join(dir, "out")}
	serverNow := time.Now().Add(-48 * time.Hour) // the server's clock is wrong
	j := &job.Job{WorkDir: dir, Created: serverNow.Add(-waited), Attempt: &job.Attempt{Number: 2, Started: serverNow, Parts: make([]job.Part, 1)}}
	j.Stdout, j.Stderr = job.Path{Host: "n1", Path: e.file}, job.Path{Host: "n1", Path: dir + "/" + stderr}
	e.order = &runfolder.Order{Start: link.Start{Job: j}, Folder: runfolder.Folder(t.TempDir())}
	e.check(os.WriteFile(e.order.Folder.File(runfolder.Stdout), []byte("out\n"), 0o600))
	e.check(os.WriteFile(e.order.Folder.File(runfolder.Stderr), []byte("err\n"), 0o600))
	e.check(os.WriteFile(e.file, []byte("earlier\n"), 0o600))
	e.order.Submitted = time.Now().Add(-waited)
	return e
}

func (e *ended) check(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// deliver does so three times, as after the death of two moms that had not recorded it yet.
func (e *ended) deliver(add bool, want string) {
	e.Helper()
	for try := range 3 {
		p := e.service.Deliver(e.Context(), e.order, link.Progress{HasFiles: true, Result: e.end},
			link.Deliver{Stdout: e.order.Job.Stdout, Stderr: e.order.Job.Stderr, Append: add, Contested: e.contested})
		got, err := os.ReadFile(e.file)
		e.check(err)
		if string(got) != want || p.Undelivered != "" {
			e.Fatalf("try %d left %q, want %q (undelivered: %q)", try, got, want, p.Undelivered)
		}
	}
}

func TestDeliveryReplacesOnlyWhatPredatesTheJob(t *testing.T) {
	for name, c := range map[string]struct {
		stderr, written string
		waited          time.Duration
		rerun           bool
		want            string
	}{
		"first run":                 {stderr: "err", want: "out\n"},
		"rerun":                     {stderr: "err", rerun: true, want: "earlier\nout\n"},
		"first run, one file":       {stderr: "./out", want: "out\nerr\n"},
		"rerun, one file":           {stderr: "./out", rerun: true, want: "earlier\nout\nerr\n"},
		"written by the job":        {stderr: "err", written: "its own\n", want: "its own\nout\n"},
		"written again, unchanged":  {stderr: "err", written: "earlier\n", want: "earlier\nout\n"},
		"written while it was idle": {stderr: "err", waited: time.Minute, want: "earlier\nout\n"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnded(t, c.stderr, c.waited)
			e.service.LookAtOutput(t.Context(), e.order)
			if c.written != "" {
				e.check(os.WriteFile(e.file, []byte(c.written), 0o600))
				e.check(os.Chtimes(e.file, time.Time{}, time.Unix(0, 0)))
			}
			e.deliver(c.rerun, c.want)
		})
	}
}

func TestWithoutALookAgesDecide(t *testing.T) {
	e := newEnded(t, "err", time.Minute)
	e.deliver(false, "earlier\nout\n")

	isOutdated := outdated(e.order, link.Progress{}, runfolder.Stdout, job.Path{}, nil)
	if isOutdated(transfer.Found{Age: time.Minute + time.Second/2}) || !isOutdated(transfer.Found{Age: time.Hour}) {
		t.Error("a file of whole seconds is outdated only if it is more than a second older than the job")
	}
	e.order.Submitted = time.Now().Add(time.Hour) // the node's clock has stepped back
	if outdated(e.order, link.Progress{Usage: job.Usage{Wall: time.Hour}}, runfolder.Stdout, job.Path{}, nil)(transfer.Found{Age: time.Hour}) {
		t.Error("a file that was written during the run is outdated")
	}
}

func TestPredatesWithCoarseTimes(t *testing.T) {
	for _, c := range []struct {
		file, job time.Duration
		want      bool
	}{
		{0, 20 * time.Millisecond, true}, {time.Second, 20 * time.Millisecond, true},
		{5 * time.Second, 4500 * time.Millisecond, false}, {7 * time.Second, 4500 * time.Millisecond, true}, {0, time.Minute, false},
	} {
		if got := predates(transfer.Found{Age: c.file}, c.job); got != c.want {
			t.Errorf("a file of %s predates a job of %s: %v", c.file, c.job, got)
		}
	}
}

func TestContestedTextIsKeptUnlessProvenOlder(t *testing.T) {
	e := newEnded(t, "err", 0)
	e.order.Transit = time.Minute // the clocks prove nothing
	e.service.LookAtOutput(t.Context(), e.order)
	file := Outputs(e.order, job.Exited)[0]
	if file.Seen < time.Minute {
		t.Errorf("the server is told %+v", file)
	}
	e.contested = []link.FileID{file.ID}
	e.deliver(false, "earlier\nout\n")

	e = newEnded(t, "err", -time.Minute)
	e.service.LookAtOutput(t.Context(), e.order)
	if file := Outputs(e.order, job.Exited)[0]; file.Seen != 0 {
		t.Errorf("of a file that is a minute older than the job, the server is told %+v", file)
	}
}

func TestAFileHasOneIDUnderAllItsNames(t *testing.T) {
	e := newEnded(t, "here/link", 0)
	dir := filepath.Dir(e.file)
	e.check(os.Symlink(dir, dir+"/here"))
	e.check(os.Symlink("here/out", dir+"/link"))
	e.check(os.Remove(e.file))
	e.service.LookAtOutput(t.Context(), e.order)
	if files := Outputs(e.order, job.Exited); len(files) != 2 || files[0] != files[1] {
		t.Errorf("the server is told %+v", files)
	}
}

func TestTextWrittenWhileTheStartLayUnreadIsKept(t *testing.T) {
	e := newEnded(t, "err", 0)
	e.order.Sent = link.Now() - link.Uptime(3*time.Second)
	DateSubmission(e.order)
	e.service.LookAtOutput(t.Context(), e.order)
	e.deliver(false, "earlier\nout\n")
}

// The first release left no note for a first run. Times are relative to the last change of the file.
func TestDeliveryOfTheFirstReleasesJob(t *testing.T) {
	const before, after = -10 * time.Second, 10 * time.Second
	for name, c := range map[string]struct {
		present           string
		ended, momStarted time.Duration
		want              string
	}{
		"cut short":                 {"head\nou", before, after, "head\nout\n"},
		"whole, but not recorded":   {"head\nout\n", before, after, "head\nout\n"},
		"another's that is alike":   {"head\nx\n", before, after, "head\nx\nhead\nout\n"},
		"there before the end":      {"head\n", after, 2 * after, "head\nhead\nout\n"},
		"delivered under this mom":  {"head\nout\n", 2 * before, before, "head\nout\nhead\nout\n"},
		"ended after the mom began": {"head\n", after, before, "head\nhead\nout\n"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnded(t, "err", time.Minute)
			e.order.Submitted = time.Time{}
			e.check(os.WriteFile(e.order.Folder.File(runfolder.Stdout), []byte("head\nout\n"), 0o600))
			e.check(os.WriteFile(e.file, []byte(c.present), 0o600))
			e.end = &job.Result{Time: time.Now().Add(c.ended)}
			e.service.Started = time.Now().Add(c.momStarted)
			e.deliver(false, c.want)
		})
	}
}

// For a rerun it left a bare number.
func TestRerunThatTheFirstReleaseBeganToDeliver(t *testing.T) {
	e := newEnded(t, "err", time.Minute)
	e.order.Submitted = time.Time{}
	e.check(os.WriteFile(e.file, []byte("earlier\nou"), 0o600))
	e.check(os.WriteFile(e.order.Folder.File("stdout.offset"), []byte("8"), 0o600))
	e.deliver(true, "earlier\nout\n")
}
