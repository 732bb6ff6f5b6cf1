package recording

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/series"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// reportLag is how far apart the latest series of two healthy nodes may end, beyond a step.
const reportLag = 10 * time.Second

// Read is the series of a job's attempts, oldest first.
func Read(j *job.Job, now time.Time) []api.AttemptSeries {
	all := []api.AttemptSeries{}
	a := j.Attempt
	if a == nil || a.Recording == nil {
		return all
	}
	for _, run := range withParts(a.Recording.Runs, a, a.Recording.Running) {
		s := api.AttemptSeries{
			Attempt: run.Attempt, Started: run.Started, Seconds: run.Length.Seconds(),
			Nodes: run.Nodes, Procs: run.Procs, Mem: run.Mem, GPUs: run.GPUs,
			Running: j.Phase == job.Active && run.Attempt == a.Number && a.Result == nil,
		}
		sum, _ := series.Decode(run.Sum) // one that is damaged is all gap
		s.Points = points(sum)
		if s.Running {
			s.Seconds = max(run.Length, now.Sub(run.Started).Truncate(time.Millisecond)).Seconds()
			s.Points = withoutUnreported(s.Points, sum.Length-min(sum.Step(), time.Minute)-reportLag)
		}
		all = append(all, s)
	}
	return all
}

func points(s series.Series) []api.SeriesPoint {
	list := make([]api.SeriesPoint, 0, len(s.Points))
	step := s.Step()
	for i, p := range s.Points {
		if p.Mem.Nodes == 0 {
			continue
		}
		from := time.Duration(i) * step
		point := api.SeriesPoint{
			From: from.Seconds(), To: min(from+step, s.Length).Seconds(),
			Nodes: int(p.Mem.Nodes), Procs: atWork(p.CPU), Mem: p.Mem.Peak * series.KiB,
		}
		if p.GPU.Nodes > 0 {
			point.GPUs = new(atWork(p.GPU))
		}
		if p.GPUMem.Nodes > 0 {
			point.GPUMem = new(p.GPUMem.Peak * series.KiB)
		}
		list = append(list, point)
	}
	return list
}

func atWork(l series.Level) api.AtWork {
	return api.AtWork{Mean: float64(l.Mean) / series.Whole, Peak: float64(l.Peak) / series.Whole}
}

// withoutUnreported drops the points after a time that only some nodes have got to yet. They would look like a fall in use.
func withoutUnreported(points []api.SeriesPoint, after time.Duration) []api.SeriesPoint {
	settled := 0 // the nodes that were still reporting at that time
	for _, p := range points {
		if p.From <= max(0, after.Seconds()) {
			settled = p.Nodes
		}
	}
	for len(points) > 0 {
		last := points[len(points)-1]
		if last.From <= after.Seconds() || last.Nodes >= settled {
			break
		}
		points = points[:len(points)-1]
	}
	return points
}
