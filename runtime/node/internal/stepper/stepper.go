// Package stepper is one node's part of a step. It is a task of the job, with the owner's rights, and
// the parent of the step's tasks there. So a file or a program that hangs stops nothing but this step.
package stepper

import (
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// Command is the first argument with which a supervisor starts a stepper.
const Command = "step"

// Notice is a line from the supervisor, which hears the orders Reserve and Finish. One field is set.
type Notice struct {
	// Report is for the step's caller.
	Report *step.Report     `json:"report,omitempty"`
	Signal *api.AimedSignal `json:"signal,omitempty"`
}

// echoWithin is how long after a signal to the whole job the caller's copy of it may arrive.
const echoWithin = 2 * time.Second

type stepper struct {
	caller     *step.Sender[step.Report]
	supervisor *step.Sender[step.Order]
	tasks      atomic.Pointer[taskSet]

	mu sync.Mutex
	// number is nil until the step has one.
	number *int
	// received is when the stepper itself last had each signal, as the tasks then did.
	received map[syscall.Signal]time.Time
}

// Run serves the caller on the standard streams, and leaves no process behind.
func Run() error {
	_ = os.WriteFile("/proc/self/comm", []byte("torsion-step"), 0) // only for ps
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	syscall.CloseOnExec(process.ExtraFD)
	control := os.NewFile(process.ExtraFD, "supervisor")
	s := &stepper{
		caller:     step.NewSender[step.Report](os.Stdout),
		supervisor: step.NewSender[step.Order](control),
		received:   map[syscall.Signal]time.Time{},
	}
	own := make(chan os.Signal, 64)
	signal.Notify(own)
	go s.noteSignals(own)

	over := make(chan struct{})
	end := sync.OnceFunc(func() { close(over) })
	go func() {
		defer end() // the supervisor hangs up once it has recorded the step
		for n := range step.Receive[Notice](control) {
			s.heed(n)
		}
	}()
	go func() {
		defer end()
		for o := range step.Receive[step.Order](os.Stdin) {
			s.obey(o, end)
		}
	}()
	<-over
	killDescendants()
	if tasks := s.tasks.Load(); tasks != nil {
		tasks.awaitFiles()
	}
	return nil
}

func (s *stepper) obey(o step.Order, end func()) {
	tasks := s.tasks.Load()
	switch {
	case o.Reserve != nil, o.Used != nil, o.Finish != nil:
		s.supervisor.Send(o)
	case o.Leave:
		end()
	case o.Signal != 0:
		s.relay(syscall.Signal(o.Signal))
	case o.Launch != nil && tasks == nil:
		s.setNumber(o.Launch.Number)
		tasks = launch(o.Launch, s.caller)
		s.tasks.Store(tasks)
		go tasks.await()
	case tasks == nil:
	case o.Input != nil:
		tasks.feed(o.Input)
	case o.EndInput:
		tasks.endInput()
	case o.Resize != nil:
		tasks.resize(*o.Resize)
	case o.Barrier != nil && tasks.world != nil:
		tasks.world.Release(*o.Barrier)
	}
}

func (s *stepper) setNumber(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.number = &number
}

func (s *stepper) heed(n Notice) {
	if n.Report != nil {
		if n.Report.Grant != nil {
			s.setNumber(n.Report.Grant.Number)
		}
		s.caller.Send(*n.Report)
		return
	}
	s.mu.Lock()
	number := s.number
	s.mu.Unlock()
	aimed := n.Signal
	if aimed == nil || number == nil || aimed.Step != nil && *aimed.Step != *number {
		return
	}
	if syscall.Signal(aimed.Number) == syscall.SIGKILL {
		// The caller should hear why before it hears of the exits, but it may not be listening.
		told := make(chan struct{})
		go func() {
			s.caller.Send(step.Report{Cancelled: true})
			close(told)
		}()
		select {
		case <-told:
		case <-time.After(time.Second):
		}
	}
	signalDescendants(syscall.Signal(aimed.Number))
}

// noteSignals outlives those that are sent to all of the job's processes.
func (s *stepper) noteSignals(own <-chan os.Signal) {
	for received := range own {
		number := received.(syscall.Signal)
		if number == syscall.SIGURG || number == syscall.SIGCHLD {
			continue
		}
		s.mu.Lock()
		s.received[number] = time.Now()
		s.mu.Unlock()
		if number != syscall.SIGTERM {
			continue
		}
		go s.caller.Send(step.Report{Ending: true})
		if tasks := s.tasks.Load(); tasks != nil {
			tasks.hangUp()
		}
	}
}

// relay passes on the caller's signal, unless the caller had it as one of the job's processes, and so the tasks too.
func (s *stepper) relay(number syscall.Signal) {
	s.mu.Lock()
	echo := time.Since(s.received[number]) < echoWithin
	s.mu.Unlock()
	if !echo {
		signalDescendants(number)
	}
}

func signalDescendants(number syscall.Signal) (found int) {
	for _, p := range proc.Descendants(os.Getpid()) {
		if !p.Zombie {
			found++
			_ = syscall.Kill(p.PID, number) // it may have just ended
		}
	}
	return found
}

// killDescendants gives up on a process that cannot be killed, which is left to the supervisor.
func killDescendants() {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return // no child: spare reading the table of processes
	}
	for pause := time.Millisecond; pause < 4*time.Second && signalDescendants(syscall.SIGKILL) > 0; pause *= 2 {
		time.Sleep(pause)
	}
}
