package mom

import (
	"encoding/json"
	"os"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/series"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// seriesFile, in a run folder, is where a later mom carries on from.
	seriesFile = "series"
	// A series is sent and saved once it is firstSeries long, and then about once a step, but at least every seriesEvery.
	firstSeries = 8 * time.Second
	seriesEvery = time.Minute
	// shortestRate is the least time over which the kernel's count of processor time gives a fair rate.
	shortestRate = time.Second
	// shortestSpan keeps a last reading, which may have the peak that ended the job, from being rounded away.
	shortestSpan = 2 * time.Millisecond
)

// runSeries is a part's use over time. Only its run's goroutine touches it.
type runSeries struct {
	// origin is the attempt's start by this node's clock.
	origin   time.Time
	recorder series.Recorder
	// sentAt is the length that the series had when it was last sent.
	sentAt time.Duration
	// cpu is the latest rate.
	cpu *float64
}

type savedSeries struct {
	Origin time.Time `json:"origin"`
	Series []byte    `json:"series"`
}

// takeReading moves a supervisor's reading from the progress to the run's series.
func (m *mom) takeReading(r *run, p *link.Progress) {
	reading := p.Reading
	p.Reading = nil
	if reading == nil || r.order == nil {
		return
	}
	if r.series == nil {
		r.series = &runSeries{origin: r.attemptStart(p.Usage.Wall)}
	}
	s := r.series
	if reading.Span >= shortestRate || s.cpu == nil {
		s.cpu = new(reading.CPU.Seconds() / max(reading.Span, shortestRate).Seconds())
	}
	sample := series.Sample{CPU: s.cpu, Mem: &reading.Mem}
	age := time.Duration(link.Now() - reading.At) // a mom that was paused finds many waiting
	if age < series.FirstStep {
		sample.GPU, sample.GPUMem = m.gpuUse.Latest(r.folder.Name())
	}
	to := time.Since(s.origin) - age
	s.recorder.Add(to-max(reading.Span, shortestSpan), to, sample)

	current := s.recorder.Series()
	if current.Length < firstSeries {
		return
	}
	encoded := current.Encode()
	due := reading.Last || current.Length-s.sentAt >= min(current.Step(), seriesEvery)*4/5
	m.mu.Lock()
	r.encodedSeries = encoded
	r.seriesDue = r.seriesDue || due
	m.mu.Unlock()
	if !due {
		return
	}
	s.sentAt = current.Length
	if err := r.saveSeries(encoded); err != nil {
		m.Log.Warn().Err(err).Stringer("job", r.key.Job).Msg("cannot save a job's use over time")
	}
}

// attemptStart is when the server started the attempt, whose first node hears of it only once the others are ready.
// It compares no two hosts' clocks. wall is how long the part has run, which counts if an earlier mom began it.
func (r *run) attemptStart(wall time.Duration) time.Time {
	heard := time.Now().Add(-wall)
	if r.added.Before(heard) {
		heard = r.added
	}
	j := r.order.Job
	return heard.Add(-max(0, j.Created.Add(r.order.Age).Sub(j.Attempt.Started)))
}

func (r *run) saveSeries(encoded []byte) error {
	text, err := json.Marshal(savedSeries{r.series.origin, encoded})
	if err != nil {
		return err
	}
	path := r.folder.File(seriesFile)
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// recoverSeries takes up an earlier mom's. The time between the two is a gap, as is all before it if the file is lost.
func (r *run) recoverSeries() {
	var saved savedSeries
	text, err := os.ReadFile(r.folder.File(seriesFile))
	if err != nil || json.Unmarshal(text, &saved) != nil {
		return
	}
	s, err := series.Decode(saved.Series)
	if err != nil {
		return
	}
	now := time.Now()
	r.series = &runSeries{origin: now.Add(-now.Sub(saved.Origin)), recorder: series.Resume(s)} // counted on the monotonic clock again
	r.encodedSeries = saved.Series
}

// report is the run's progress for the server. It has the series if that is due, or if the session is new. It needs the mom's lock.
func (r *run) report(newSession bool) link.Progress {
	p := r.progress
	if newSession || r.seriesDue || p.Stage >= job.Exited {
		p.Series = r.encodedSeries
	}
	r.seriesDue = false
	return p
}
