package node_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/frame"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/uplink"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// simulatedNode connects as a real mom does, and plays the supervisor and the stepper of its one job.
type simulatedNode struct {
	c      *wideCluster
	dialer *uplink.Dialer
	// start is still JSON, since only the first node needs the job, which lists every node.
	start json.RawMessage
}

func (c *wideCluster) connectNode(name string) error {
	err := c.enrol(name)
	if err != nil {
		return err
	}
	n := &simulatedNode{c: c, dialer: uplink.New([]string{c.address}, c.path(name))}
	conn, _, err := n.dialer.Ask(c.Context(), link.Greeting{Session: true})
	if err != nil {
		return err
	}
	c.Cleanup(func() { conn.Close() })
	go n.obey(conn)
	return link.Send(conn, link.Report{Hello: &link.Hello{Spool: name, Facts: api.Facts{CPUs: 1, Level: job.MomLevel}}})
}

func (n *simulatedNode) obey(conn *link.Conn) {
	type order struct {
		Config *struct{ BeatEvery time.Duration }
		Start  json.RawMessage
		Open   *struct{ Token string }
	}
	for {
		o, err := link.Receive[order](conn, link.MaxOrder)
		switch {
		case err != nil:
			return
		case o.Config != nil:
			go func() {
				for link.Send(conn, link.Report{Beat: &link.Beat{}}) == nil {
					time.Sleep(o.Config.BeatEvery)
				}
			}()
		case o.Start != nil:
			var start struct {
				Rank int
				Job  struct{ ID job.ID }
			}
			_ = json.Unmarshal(o.Start, &start) // or the job never runs
			if start.Rank == 0 {
				n.start = o.Start
			}
			running := link.Progress{Key: link.Key{Job: start.Job.ID, Attempt: 1}, Stage: job.Running}
			_ = link.Send(conn, link.Report{Progress: []link.Progress{running}}) // the read reports a broken connection
			n.c.running.Add(1)
		case o.Open != nil:
			go n.serveStep(o.Open.Token)
		}
	}
}

func (n *simulatedNode) serveStep(token string) {
	conn, err := n.dialer.Dial(context.Background(), link.Greeting{Stream: &link.Stream{Token: token}})
	if err != nil {
		return // srun calls again
	}
	defer conn.Close()
	_ = link.Send(conn, link.Welcome{Version: link.Version}) // the read reports a broken connection
	end := newFarEnd(conn)
	reports := step.NewSender[step.Report](end)
	for o := range step.Receive[step.Order](end.input) {
		switch {
		case o.Reserve != nil:
			reports.Send(step.Report{Grant: n.grant()})
		case o.Launch != nil:
			n.c.launched.Add(1)
			go n.runTask(o.Launch.Tasks[0].Rank, end, reports)
		case o.Leave, o.Finish != nil:
			end.exit()
		}
	}
}

func (n *simulatedNode) grant() *step.Grant {
	var start link.Start
	_ = json.Unmarshal(n.start, &start) // obey has read it
	g := &step.Grant{Job: start.Job}
	for part := range start.Job.Attempt.Parts {
		g.Shares = append(g.Shares, step.Share{Part: part, Tasks: 1, Procs: idset.Of(0)})
	}
	return g
}

var (
	floodPiece = bytes.Repeat([]byte("a line of output\n"), 1000)
	// floodReport is encoded once, since a real node does that on a processor of its own.
	floodReport, _ = json.Marshal(step.Report{Stdout: floodPiece})
	floodLine      = append(floodReport, '\n')
)

func (n *simulatedNode) runTask(rank int, end *farEnd, reports *step.Sender[step.Report]) {
	m := n.c.mood.Load()
	<-m.flood
	for {
		select {
		case <-m.end:
			reports.Send(step.Report{Exits: []step.Exit{{Rank: rank}}, Done: &job.StepResult{}})
			return
		default:
			_, _ = end.Write(floodLine) // srun notices a broken connection
			n.c.written.Add(int64(len(floodPiece)))
		}
	}
}

// farEnd is a supervisor's end of a channel, for one connection only.
type farEnd struct {
	conn  *link.Conn
	input *io.PipeReader

	mu          sync.Mutex
	changed     sync.Cond
	sent, taken uint64
	inputTaken  uint64
	broken      bool
}

func newFarEnd(conn *link.Conn) *farEnd {
	input, received := io.Pipe()
	e := &farEnd{conn: conn, input: input}
	e.changed.L = &e.mu
	go func() {
		for e.ping() {
			time.Sleep(frame.PingEvery)
		}
	}()
	go func() {
		received.CloseWithError(e.receive(received))
		e.update(func() { e.broken = true })
	}()
	return e
}

func (e *farEnd) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	e.changed.Broadcast()
}

func (e *farEnd) send(kind frame.Kind, number uint64, data []byte) error {
	head := frame.Head{Kind: kind, Number: number, Size: uint32(len(data))}
	_, err := e.conn.Write(append(head.AppendTo(nil), data...))
	return err
}

func (e *farEnd) ping() (ok bool) {
	e.mu.Lock()
	taken := e.inputTaken
	e.mu.Unlock()
	return e.send(frame.StdinTaken, taken, nil) == nil
}

func (e *farEnd) receive(input io.Writer) error {
	for {
		var wire [frame.HeadSize]byte
		_, err := io.ReadFull(e.conn, wire[:])
		if err != nil {
			return err
		}
		switch head := frame.ParseHead(wire); head.Kind {
		case frame.Stdin:
			_, _ = io.CopyN(input, e.conn, int64(head.Size)) // the next read reports a broken connection
			e.update(func() { e.inputTaken += uint64(head.Size) })
			e.ping()
		case frame.StdoutTaken:
			e.update(func() { e.taken = head.Number })
		case frame.Goodbye:
			return io.EOF
		}
	}
}

// Write keeps at most frame.MaxData on its way. One goroutine may use it at a time.
func (e *farEnd) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		e.mu.Lock()
		for e.sent-e.taken == frame.MaxData && !e.broken {
			e.changed.Wait()
		}
		offset := e.sent
		size := min(len(data)-written, frame.MaxData-int(e.sent-e.taken))
		e.sent += uint64(size)
		e.mu.Unlock()
		err = e.send(frame.Stdout, offset, data[written:written+size])
		written += size
	}
	return written, err
}

// exit answers an order that itself answers the last output, so all of that has arrived.
func (e *farEnd) exit() {
	_ = e.send(frame.Exit, 0, nil) // srun notices a broken connection
}
