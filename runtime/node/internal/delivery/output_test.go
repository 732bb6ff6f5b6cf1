package delivery

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/filestate"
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
	// warnings counts those of all deliveries.
	warnings int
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
	if waited == 0 {
		e.order.Payload.EarlierOutput = filestate.Recent([]string{e.file})
	}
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
		p := e.service.Deliver(e.Context(), e.order, link.Progress{HasFiles: true},
			link.Deliver{Stdout: e.order.Job.Stdout, Stderr: e.order.Job.Stderr, Append: add})
		for _, event := range p.Events {
			if event.Kind == job.EventNodeWarning {
				e.warnings++
			}
		}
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

	isOutdated := outdated(e.order, link.Progress{}, runfolder.Stdout, job.Path{})
	if isOutdated(transfer.Found{Mark: transfer.Mark{Size: 1}, Age: time.Minute + time.Second/2}) || !isOutdated(transfer.Found{Mark: transfer.Mark{Size: 1}, Age: time.Hour}) {
		t.Error("a file of whole seconds is outdated only if it is more than a second older than the job")
	}
	e.order.Submitted = time.Now().Add(time.Hour) // the node's clock has stepped back
	if outdated(e.order, link.Progress{Usage: job.Usage{Wall: time.Hour}}, runfolder.Stdout, job.Path{})(transfer.Found{Mark: transfer.Mark{Size: 1}, Age: time.Hour}) {
		t.Error("a file that was written during the run is outdated")
	}
}

func TestTextOfTheMomentOfSubmission(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*ended)
		want   string
	}{
		"seen by qsub, behind a paused mom": {func(e *ended) { e.order.Submitted = time.Now().Add(-time.Hour) }, "out\n"},
		"written just after":                {func(e *ended) { e.check(os.WriteFile(e.file, []byte("later\n"), 0o600)) }, "later\nout\n"},
		"not seen by qsub":                  {func(e *ended) { e.order.Payload.EarlierOutput = nil }, "earlier\nout\n"},
		"not seen, but proven older": {func(e *ended) {
			e.order.Payload.EarlierOutput = nil
			e.order.Submitted = time.Now().Add(time.Minute)
		}, "out\n"},
		"written with the same size and ctime": {func(e *ended) {
			e.check(os.WriteFile(e.file, []byte("another\n"), 0o600))
			e.order.Payload.EarlierOutput[0].Changed = filestate.Recent([]string{e.file})[0].Changed
		}, "another\nout\n"},
	} {
		for way, inPlace := range map[string]bool{"spooled": false, "in place": true} {
			t.Run(name+", "+way, func(t *testing.T) {
				e := newEnded(t, "err", 0)
				e.order.Submitted = time.Now().Add(-time.Millisecond)
				c.change(e)
				if inPlace {
					e.order.Job.Attempt.Number = 1
					e.service.PlaceOutput(t.Context(), e.order)
				}
				e.service.LookAtOutput(t.Context(), e.order)
				if inPlace {
					f, err := transfer.OpenInPlace(e.file, 0o600, e.order.Outdated[runfolder.Stdout])
					e.check(err)
					_, err = f.WriteString("out\n")
					e.check(errors.Join(err, f.Close()))
				}
				e.deliver(false, c.want)
			})
		}
	}
}

// The mom died between its note and its write, and another job has since printed the same.
func TestLinesThatMayBeAnothersAreRepeatedWithAWarning(t *testing.T) {
	e := newEnded(t, "err", time.Minute)
	e.check(notePosition(e.order.Folder.File("stdout.offset"), transfer.Position{File: 8}))
	e.check(os.WriteFile(e.file, []byte("earlier\nout\n"), 0o600))
	e.deliver(false, "earlier\nout\nout\n")
	if e.warnings != 1 {
		t.Errorf("%d warnings", e.warnings)
	}
}

func TestTextWrittenWhileTheStartLayUnreadIsKept(t *testing.T) {
	e := newEnded(t, "err", 0)
	e.order.Payload.EarlierOutput = nil
	e.order.Sent = link.Now() - link.Uptime(3*time.Second)
	DateSubmission(e.order)
	e.service.LookAtOutput(t.Context(), e.order)
	e.deliver(false, "earlier\nout\n")
}

// The first release left no note for a first run.
func TestDeliveryOfTheFirstReleasesJob(t *testing.T) {
	for name, c := range map[string]struct {
		present, want string
		ownName       bool
	}{
		"cut short":               {present: "head\nou", want: "head\nout\n"},
		"whole, in its own file":  {present: "head\nout\n", want: "head\nout\n", ownName: true},
		"whole, or another's":     {present: "head\nout\n", want: "head\nout\nhead\nout\n"},
		"a line, or another's":    {present: "head\n", want: "head\nhead\nout\n"},
		"another's that is alike": {present: "head\nx\n", want: "head\nx\nhead\nout\n"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnded(t, "err", time.Minute)
			e.order.Submitted = time.Time{}
			if c.ownName {
				e.file = filepath.Join(filepath.Dir(e.file), e.order.DefaultName(runfolder.Stdout))
				e.order.Job.Stdout.Path = e.file
			}
			e.check(os.WriteFile(e.order.Folder.File(runfolder.Stdout), []byte("head\nout\n"), 0o600))
			e.check(os.WriteFile(e.file, []byte(c.present), 0o600))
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
