package faults

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// The model cluster's nodeDownAfter and nodeLostAfter.
const downAfter, lostAfter = 20 * time.Second, 60 * time.Second

// unnoticed is the longest pause that the server may take for time in which it listened.
const unnoticed = 2 * time.Second

// listen lets time pass while the server's loop turns as often as it asks to.
func (w *world) listen(d time.Duration) {
	for ; d > 0; d -= time.Second {
		step := min(d, time.Second)
		w.now = w.now.Add(step)
		w.elapse(step, step)
		w.advance()
		for _, m := range w.moms {
			if m.unheard >= downAfter {
				m.hangUp()
				w.server.Disconnect(m.name)
			}
		}
	}
}

func (w *world) elapse(d, listened time.Duration) {
	w.uptime += link.Uptime(d)
	for _, m := range w.moms {
		m.unheard += listened
	}
}

// stepClock sets the server's clock, either way.
func (w *world) stepClock() {
	w.now = w.now.Add(time.Duration(w.IntN(400)-100) * time.Second)
	w.elapse(unnoticed, unnoticed)
	w.advance()
}

// pauseServer stops the server, while the nodes carry on. On waking it finds that they have hung up.
func (w *world) pauseServer() {
	pause := time.Duration(1+w.IntN(200)) * time.Second
	w.elapse(pause, min(pause, unnoticed))
	for _, m := range w.moms {
		for _, p := range m.parts {
			m.work(p)
		}
	}
	if w.flaw == countsPauses {
		for range pause / time.Second {
			w.now = w.now.Add(time.Second)
			w.advance()
		}
	} else {
		w.now = w.now.Add(pause)
		w.advance()
	}
	if pause > downAfter {
		w.seen["a long pause of the server"] = true
		for _, m := range w.moms {
			m.hangUp()
			w.server.Disconnect(m.name)
		}
	}
}

// advance tells the server the time, and checks that it gives up only parts whose node it has listened for in vain.
func (w *world) advance() {
	var before []*job.Job
	for h := range w.server.Hosts() {
		for _, t := range h.Tenants {
			before = append(before, w.server.Job(t.ID))
		}
	}
	w.server.Advance(w.now)
	for _, j := range before {
		if after := w.server.Job(j.ID); after != nil && slices.Equal(stages(j), stages(after)) {
			continue
		}
		patience := downAfter
		if running(j) && j.Attempt.Launched {
			patience += lostAfter
		}
		silent := func(p job.Part) bool { return p.Stage != job.Finished && w.mom(p.Node).unheard >= patience }
		if !slices.ContainsFunc(j.Attempt.Parts, silent) {
			w.fail("%s was given up, though none of its nodes was silent for %s while the server listened", j.ID, patience)
		}
		w.seen["a job given up"] = true
	}
}

func stages(j *job.Job) (stages []job.Stage) {
	for _, p := range j.Attempt.Parts {
		stages = append(stages, p.Stage)
	}
	return stages
}

// checkBegin holds when a script begins.
func (w *world) checkBegin(m *modelMom, p *process) {
	if w.restored || w.purged[p.Job] { // neither waits for the node
		return
	}
	j, rank := w.server.Current(m.name, p.Key)
	if j == nil || j.Attempt.Parts[rank].Stage == job.Finished {
		w.fail("attempt %d of %s began on %s after the server had given it up", p.Attempt, p.Job, m.name)
	}
}

// running reports whether the job has an attempt that nothing has yet begun to end.
func running(j *job.Job) bool {
	return j.Phase == job.Active && j.Attempt.Stop == nil && j.Attempt.Result == nil
}
