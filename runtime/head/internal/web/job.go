package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxForEstimate is the longest line that is played forward for a start time. That can take seconds, and a page updates itself.
const maxForEstimate = 1000

type jobPage struct {
	*job.Job
	FullID, Status, Class string
	// Outlook is set while it waits.
	Outlook *api.Outlook
	Facts   []fact
	Stages  []stage
	Gauges  []gauge
	Story   []job.Event
}

type fact struct{ Name, Value string }

// stage is a part of a job's life, as a part of one bar.
type stage struct {
	Class, Name string
	Length      time.Duration
	At, Width   percent
}

// gauge is usage against request. Asked is "" if there was none.
type gauge struct {
	Name, Used, Asked string
	Share             percent
}

func (s *Site) job(v visit) (*jobPage, error) {
	if v.private {
		return nil, problem{http.StatusForbidden, "This site shows users only their own jobs, so the dashboard shows none. Ask qstat -f or checkjob."}
	}
	j, err := s.findJob(v)
	if err != nil {
		return nil, err
	}
	p := &jobPage{Job: j, FullID: j.ID.On(v.view.Name()), Facts: factsOf(j), Stages: stagesOf(j, v.now), Gauges: gaugesOf(j, v.now)}
	p.Story = slices.DeleteFunc(wording.Events(j.Events), func(e job.Event) bool { return e.Private() })
	switch {
	case j.Phase == job.Complete:
		p.Status, p.Class = ending(j), "finished"
	case j.Phase == job.Active || j.Array != nil && j.Array.Pending.IsZero():
		p.Class = "active"
		p.Status = cmp.Or(map[job.State]string{job.StateSuspended: "suspended", job.StateExiting: "exiting"}[j.State(v.now)], "running")
	default:
		outlook, err := s.outlook(v, j)
		if err != nil {
			return nil, err
		}
		if p.Outlook, p.Class = &outlook, "eligible"; outlook.Reason.Blocks() {
			p.Class = "blocked"
		}
		p.Status = p.Class
	}
	return p, nil
}

func (s *Site) outlook(v visit, j *job.Job) (api.Outlook, error) {
	described := query.Describe(v.view, v.now, j)[0]
	if !described.Reserved && len(s.summary().Eligible) > maxForEstimate {
		return api.Outlook{ScheduledJob: described}, nil
	}
	return query.Outlook(v.view, anyone, j.ID, v.now)
}

func (s *Site) findJob(v visit) (*job.Job, error) {
	unknown := problem{http.StatusNotFound, fmt.Sprintf("There is no job %.80s. A finished job is kept for %s.", v.PathValue("id"), span(v.view.Settings.KeepHistory()))}
	id, err := v.view.ParseID(v.PathValue("id"))
	if err != nil {
		return nil, unknown
	}
	if j := v.view.Job(id); j != nil {
		return j, nil
	}
	j, err := records.Finished(s.store, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, unknown
	}
	return j, err
}

func ending(j *job.Job) string {
	switch {
	case j.Exit == nil:
		return "deleted"
	case j.Succeeded():
		return "succeeded"
	}
	return fmt.Sprint("failed, exit status ", *wording.ExitStatus(j.Exit))
}

func factsOf(j *job.Job) []fact {
	var asked []string
	for name, text := range j.Resources.All() {
		asked = append(asked, name+"="+text)
	}
	facts := []fact{{"User", j.Owner}, {"Group", j.Group}, {"Account", j.Account}, {"Queue", j.Queue}, {"QOS", j.QOS}, {"Request", strings.Join(asked, ", ")}}
	if a := j.Array; a != nil {
		facts = append(facts, fact{"Elements", fmt.Sprintf("%s: %s waiting, %s running, %s succeeded, %s failed", number(a.Indices.Len()),
			number(a.Pending.Len()+a.Unfinished-a.Running), number(a.Running), number(a.Succeeded), number(a.Failed))})
	}
	if a := j.Attempt; a != nil && j.Phase != job.Waiting {
		var names []string
		for _, p := range a.Parts {
			names = append(names, p.Node)
		}
		facts = append(facts, fact{"Nodes", hosts(names)}, fact{"Processors", number(a.Procs())})
	}
	if a := j.Attempt; a != nil && a.Number > 1 {
		facts = append(facts, fact{"Starts", number(a.Number)})
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

// stagesOf divides the time since submission. An array has no one start, so it has none.
func stagesOf(j *job.Job, now time.Time) (stages []stage) {
	if j.Array != nil {
		return nil
	}
	life := axis{j.Created, cmp.Or(j.Ended, now)}
	started := life.to
	if j.Attempt != nil && j.Phase != job.Waiting {
		started = j.Attempt.Started
	}
	edges := []time.Time{life.from, cmp.Or(j.Eligible, started), started, life.to}
	for i, s := range []stage{{Class: "blocked", Name: "held"}, {Class: "eligible", Name: "queued"}, {Class: "active", Name: "ran"}} {
		if s.Length = edges[i+1].Sub(edges[i]); s.Length > 0 {
			s.At, s.Width = life.at(edges[i]), life.at(edges[i+1])-life.at(edges[i])
			stages = append(stages, s)
		}
	}
	return stages
}

func gaugesOf(j *job.Job, now time.Time) []gauge {
	a := j.Attempt
	if a == nil || j.Phase == job.Waiting {
		return nil
	}
	used, elapsed := a.Usage(), a.Elapsed(now)
	var mem int64
	for _, p := range a.Parts {
		mem += p.Mem
	}
	gauges := []gauge{measured("Walltime", elapsed, j.Resources.Walltime.Std(), span), measured("Memory, peak", used.Mem, mem, size)}
	if limit := j.Resources.CPUTime.Std(); limit > 0 {
		return append(gauges, measured("CPU time", used.CPU, limit, span))
	}
	// Against the walltime that the node measured with it, since both are as old as its last report.
	return append(gauges, measured("CPU time, of all that its processors had", used.CPU, time.Duration(a.Procs())*used.Wall, span))
}

func measured[N ~int64](name string, used, asked N, format func(N) string) gauge {
	g := gauge{Name: name, Used: format(used), Share: percentOf(used, asked)}
	if asked > 0 {
		g.Asked = format(asked)
	}
	return g
}
