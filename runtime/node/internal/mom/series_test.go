package mom

import (
	"os"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/series"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func TestSeriesOutlivesTheMom(t *testing.T) {
	// The server's clock is a day ahead, and it waited a minute for the other nodes.
	started := time.Now().Add(24 * time.Hour)
	j := &job.Job{Created: started.Add(-time.Hour), Attempt: &job.Attempt{Number: 1, Started: started, Parts: make([]job.Part, 1)}}
	order := &runfolder.Order{Start: link.Start{Job: j, Age: time.Hour + time.Minute}}
	folder := runfolder.In(t.TempDir(), "tag", order.Key())
	if err := os.Mkdir(string(folder), 0o700); err != nil {
		t.Fatal(err)
	}
	newRun := func() (*mom, *run) {
		m := newMom(Options{State: t.TempDir()})
		r := m.add(folder)
		r.order = order
		r.recoverSeries()
		return m, r
	}
	read := func(m *mom, r *run, mem int64) {
		reading := &link.Reading{At: link.Now(), Span: 7 * time.Second, CPU: 14 * time.Second, Mem: mem}
		p := link.Progress{Usage: job.Usage{Wall: 7 * time.Second}, Reading: reading}
		m.takeReading(r, &p)
		if p.Reading != nil {
			t.Error("the reading would go to the server")
		}
	}

	m, r := newRun()
	m.takeReading(r, &link.Progress{Stage: job.Running})
	if r.report(true).Series != nil {
		t.Error("a supervisor without readings has a series")
	}
	read(m, r, 1<<20)
	first := must(series.Decode(r.report(false).Series))
	measured := series.Point{CPU: series.Level{Nodes: 1, Mean: 200, Peak: 200}, Mem: series.Level{Nodes: 1, Peak: 1024}}
	if len(first.Points) < 14 || first.Points[11] != (series.Point{}) || first.Points[13] != measured {
		t.Fatalf("the series is %+v", first)
	}
	if r.report(false).Series != nil {
		t.Error("it is sent again with the next report")
	}

	m, r = newRun()
	if again := must(series.Decode(r.report(true).Series)); again.Length != first.Length {
		t.Errorf("the next mom greets with %+v", again)
	}
	r.series.origin = r.series.origin.Add(-time.Minute) // it was away so long
	read(m, r, 2<<20)
	later := must(series.Decode(r.report(false).Series)).Points
	if later[13] != measured || later[20] != (series.Point{}) || later[len(later)-1].Mem.Peak != 2048 {
		t.Errorf("after the restart it is %+v", later)
	}
}
