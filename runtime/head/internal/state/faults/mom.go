package faults

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// process is a part of an attempt, as its node's disk has it.
type process struct {
	link.Progress
	start   *link.Start
	stopped bool
	lease   link.Lease
	expired bool // it has had to wait for its lease
	// status is the script's own, if it ended by itself.
	status *int
}

// modelMom keeps the mom's side of the protocol. Its link delivers in order, late, or not at all.
type modelMom struct {
	w           *world
	name, spool string
	parts       []*process
	ledger      []*job.Job

	connected bool
	away      int // steps until it dials again
	orders    []link.Order
	reports   []link.Progress

	pulse   *link.Pulse
	greeted bool // it has had the session's first Config
	// wakes is when its pause ends. With frozen the whole machine is paused, and not just the mom.
	wakes  link.Uptime
	frozen bool
	// unheard is how long the server has listened without a word from it.
	unheard time.Duration
}

// hangUp ends the session. Orders that were sent may still arrive.
func (m *modelMom) hangUp() { m.connected, m.reports = false, nil }

func (m *modelMom) pause() {
	m.wakes = m.w.uptime + link.Uptime(time.Duration(m.w.IntN(150))*time.Second)
	m.frozen = m.w.IntN(2) == 0
}

func (m *modelMom) paused() bool { return m.w.uptime < m.wakes }

func (m *modelMom) part(key link.Key) *process {
	if i := slices.IndexFunc(m.parts, func(p *process) bool { return p.Key == key }); i >= 0 {
		return m.parts[i]
	}
	return nil
}

func (m *modelMom) report(p *process) {
	if m.connected {
		m.reports = append(m.reports, p.Progress)
	}
}

func (m *modelMom) exit(p *process, cause job.Cause, exit job.Exit) {
	p.Stage, p.HasFiles = job.Exited, m.w.IntN(2) == 0
	p.Result = &job.Result{Cause: cause, Exit: exit, Message: string(cause)}
	m.report(p)
}

func (m *modelMom) step() {
	w := m.w
	switch n := w.IntN(4); {
	case n == 0 && len(m.parts) > 0:
		m.work(m.parts[w.IntN(len(m.parts))])
	case m.paused():
	case len(m.orders) > 0 && (n == 1 || len(m.reports) == 0):
		for range 1 + w.IntN(len(m.orders)) {
			o := m.orders[0]
			m.orders = m.orders[1:]
			m.obey(o)
		}
	case !m.connected:
		m.dial()
	case m.greeted:
		for _, p := range m.reports {
			w.server.Progress(m.name, p)
		}
		if w.IntN(10) > 0 { // else they are repeated
			m.reports = nil
		}
		if w.server.Host(m.name) != nil {
			w.server.Beat(m.name, link.Beat{})
		}
		m.pulse.Sending(w.uptime)
		m.orders, m.unheard = append(m.orders, link.Order{Beat: true}), 0
	}
}

func (m *modelMom) dial() {
	if m.away = max(0, m.away-1); m.away > 0 || m.w.server.Host(m.name) == nil {
		return
	}
	if !m.w.server.RecallSince(m.name).IsZero() {
		for _, j := range m.ledger {
			m.w.server.Recall(m.name, link.Recalled{Job: j}, m.w.fetch(j.ID, j.ID.Array()))
		}
		for _, p := range m.parts {
			m.w.server.Recall(m.name, link.Recalled{Job: p.start.Job, Payload: &job.Payload{}}, m.w.fetch(p.Job, p.Job.Array()))
		}
	}
	hello := link.Hello{Spool: m.spool, Facts: api.Facts{CPUs: 2, Mem: 1 << 30}}
	for _, p := range m.parts {
		hello.Attempts = append(hello.Attempts, p.Progress)
	}
	m.connected, m.orders, m.reports = true, nil, nil
	m.pulse, m.greeted, m.unheard = new(link.Pulse), false, 0
	m.pulse.Sending(m.w.uptime)
	m.w.server.Connect(m.name, hello)
}

func (m *modelMom) work(p *process) {
	switch w := m.w; {
	case p.Stage >= job.Exited, m.frozen && m.paused():
	case p.stopped:
		m.exit(p, job.Stopped, job.ExitStopped.Exit())
	case p.Stage == job.Claimed && !p.lease.Valid(w.uptime) && w.flaw != ignoresLease:
		p.expired = true
	case p.Stage == job.Claimed && w.IntN(15) == 0:
		m.exit(p, job.NodeFault, job.ExitNotStarted.Exit())
	case p.Stage == job.Claimed:
		m.begin(p)
	case p.start.Rank == 0:
		p.status = new(w.IntN(2) * 7)
		m.exit(p, job.ScriptEnded, job.Exit{Code: *p.status})
	}
}

func (m *modelMom) begin(p *process) {
	w := m.w
	p.Stage = job.Running
	m.report(p)
	if p.expired {
		w.seen["an expired start that ran later"] = true
	}
	if p.start.Rank == 0 {
		w.runs[p.Job] = append(w.runs[p.Job], p)
		w.checkBegin(m, p)
	}
}

func (m *modelMom) obey(o link.Order) {
	switch {
	case o.Config != nil && !m.greeted:
		m.pulse.Answered(m.w.uptime, downAfter)
		m.greeted = true
	case o.Beat:
		m.pulse.Answered(m.w.uptime, downAfter)
		for _, p := range m.parts {
			p.lease = m.pulse.Lease()
		}
	case o.Start != nil && m.part(keyOf(o.Start.Job)) == nil:
		claimed := link.Progress{Key: keyOf(o.Start.Job), Stage: job.Claimed}
		m.parts = append(m.parts, &process{Progress: claimed, start: o.Start, lease: m.pulse.Lease()})
	case o.Amend != nil && o.Amend.Stop != nil && m.part(o.Amend.Key) != nil:
		m.part(o.Amend.Key).stopped = true
	case o.Deliver != nil && m.part(o.Deliver.Key) != nil:
		p := m.part(o.Deliver.Key)
		p.Stage = job.Finished
		m.report(p)
	case o.Forget != nil && m.part(*o.Forget) != nil:
		if start := m.part(*o.Forget).start; start.Rank == 0 {
			m.ledger = append(m.ledger, cmp.Or(o.Keep, start.Job))
		}
		m.parts = slices.DeleteFunc(m.parts, func(p *process) bool { return p.Key == *o.Forget })
	}
}

// suffer cuts the link, and may also reboot the node or wipe its disk.
func (m *modelMom) suffer() {
	w := m.w
	if w.IntN(3) > 0 { // else the server learns of it only from the next hello
		w.server.Disconnect(m.name)
	}
	m.connected, m.orders, m.reports, m.away = false, nil, nil, w.IntN(3)*w.IntN(40)
	switch w.IntN(6) {
	case 0:
		for _, p := range m.parts {
			if p.Stage < job.Exited {
				m.exit(p, job.Lost, job.ExitLost.Exit())
			}
		}
	case 1:
		if !w.restores { // with the server's disk and a node's both gone, nobody can know what ran
			m.parts, m.spool = nil, fmt.Sprint(w.Uint64())
		}
	}
}

func keyOf(j *job.Job) link.Key { return link.Key{Job: j.ID, Attempt: j.Attempt.Number} }
