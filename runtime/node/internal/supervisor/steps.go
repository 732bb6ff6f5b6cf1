package supervisor

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/stepper"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

const (
	// maxStepOrder bounds a line from a stepper, which the job's owner can make say anything.
	maxStepOrder = 1 << 20
	// maxNotices is how many a stepper may be behind before it misses one.
	maxNotices = 64
)

// stepPart is a step's stepper on this node.
type stepPart struct {
	notices chan stepper.Notice
	gone    bool
	// used is the caller's last word on the whole step's usage.
	used job.StepResult
	// claim is set on the job's first node, once the step has asked for room.
	claim *stepClaim
}

func (p *stepPart) tell(n stepper.Notice) {
	select {
	case p.notices <- n:
	default:
	}
}

func (p *stepPart) report(r step.Report) { p.tell(stepper.Notice{Report: &r}) }

func stepID(call string) hub.ID {
	sum := sha256.Sum256([]byte("step " + call))
	return hub.ID(sum[:])
}

func (a *attempt) attachStep(r runfolder.Step, conn *net.UnixConn) {
	a.needHub()
	id := stepID(r.ID)
	end := a.hub.Find(id)
	if end == nil && a.verdict == nil && a.whyClosed() != "" {
		conn.Close() // the caller tries again, until the job runs
		return
	}
	var err error
	if end == nil {
		end, err = a.startStepper(id, r)
	}
	if err != nil {
		hub.Refuse(conn, notAttached, fmt.Sprintf("%v\n", err))
		return
	}
	end.Carry(conn)
}

func (a *attempt) startStepper(id hub.ID, r runfolder.Step) (*hub.End, error) {
	switch {
	case r.Cookie != "" && r.Cookie != a.Cookie:
		return nil, errors.New("the caller is not part of the job's current run")
	case a.verdict != nil:
		return nil, errors.New("the job is ending")
	case a.hub.Len() >= maxTasks:
		return nil, fmt.Errorf("%d tasks and steps are there already", maxTasks)
	}
	err := a.Folder.ClaimTask(hex.EncodeToString(id[:]))
	if errors.Is(err, fs.ErrExist) {
		return nil, errors.New("the step has been tried before")
	}
	if err != nil {
		return nil, err
	}
	own, far, err := process.SocketPair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	end, child, err := a.startTask(id, process.Spec{
		Path: "/proc/self/exe", Args: []string{"torsion-node", stepper.Command},
		Env: r.Environment.List(), Dir: "/", Extra: far, Confinement: a.confinement(),
	})
	if err != nil {
		own.Close()
		return nil, err
	}
	if a.limits.firstTaskAt == nil {
		a.limits.firstTaskAt = new(a.meter.elapsed())
	}
	if a.steps == nil {
		a.steps = newStepBook(r.Job)
	}
	p := &stepPart{notices: make(chan stepper.Notice, maxNotices)}
	a.steps.parts[id] = p
	endTask := child.OnEnd
	child.OnEnd = func() {
		endTask()
		a.finishStep(p, job.StepResult{Exit: job.Exit{Kind: job.ExitStopped, Signal: job.SignalKill}, CPU: p.used.CPU, Mem: p.used.Mem})
		p.gone = true
		close(p.notices)
		delete(a.steps.parts, id)
	}
	go a.serveStepper(p, link.NewConn(own))
	return end, nil
}

// serveStepper hangs up once it has recorded the step's end, which the stepper waits for.
func (a *attempt) serveStepper(p *stepPart, c *link.Conn) {
	defer c.Close()
	go func() {
		for n := range p.notices {
			_ = link.Send(c, n) // the stepper's end is heard of otherwise
		}
	}()
	for {
		o, err := link.Receive[step.Order](c, maxStepOrder)
		switch {
		case err != nil:
			return
		case o.Reserve != nil:
			a.loop.Call(func() { a.reserveStep(p, *o.Reserve) })
		case o.Used != nil:
			a.loop.Call(func() { p.used = *o.Used })
		case o.Finish != nil:
			a.loop.Call(func() { a.finishStep(p, *o.Finish) })
			return
		}
	}
}

// signalSome reaches the script, or else the steps and tasks that the signal names.
func (a *attempt) signalSome(s api.AimedSignal) {
	number := syscall.Signal(s.Number)
	switch {
	case s.Call != "":
		a.signalCall(s)
	case s.To == job.ToScript:
		a.sent[number] = true
		if a.processes.script.Running() {
			_ = syscall.Kill(a.processes.script.PID, number) // it may have just ended
		}
	default:
		if a.steps != nil {
			for _, p := range a.steps.parts {
				p.tell(stepper.Notice{Signal: &s})
			}
		}
		if s.Step == nil {
			for _, task := range a.runningTasks() {
				_ = syscall.Kill(-task.PID, number) // it may have just ended
			}
		}
	}
}

func (a *attempt) signalCall(s api.AimedSignal) {
	id := stepID(s.Call)
	if s.Abandon {
		_ = a.Folder.ClaimTask(hex.EncodeToString(id[:])) // so that a call still on its way starts nothing
	}
	if a.steps != nil && a.steps.parts[id] != nil {
		a.steps.parts[id].tell(stepper.Notice{Signal: &s})
	}
	if s.Abandon && a.hub != nil {
		if end := a.hub.Find(id); end != nil {
			end.Close() // a stepper leaves when its input ends
		}
	}
}
