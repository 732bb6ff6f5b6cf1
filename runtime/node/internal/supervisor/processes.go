package supervisor

import (
	"os"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
)

// processSet is the job's processes on this node.
type processSet struct {
	children *process.Children
	group    cgroup.Group
	// script is nil until it has started, and on all nodes but the first.
	script      *process.Child
	scriptInput proc.Pipe
}

// list has zombies too. Without a cgroup the processes are still all found,
// because the orphans of a subreaper's descendants become its children.
func (s *processSet) list() []proc.Process {
	if s.group.IsZero() {
		if s.children.NoneLeft() {
			return nil
		}
		return proc.Descendants(os.Getpid())
	}
	var list []proc.Process
	for _, pid := range s.group.PIDs() {
		if p, ok := proc.Read(pid); ok {
			list = append(list, p)
		}
	}
	return list
}

// sample is list for measurements, which are frequent and may miss a process now and then.
func (s *processSet) sample() []proc.Process {
	if s.group.IsZero() && !s.children.NoneLeft() {
		return proc.SampleDescendants(os.Getpid())
	}
	return s.list()
}

func (s *processSet) isScript(pid int) bool { return s.script != nil && s.script.PID == pid }

func (s *processSet) has(pid int) bool {
	return s.isScript(pid) || slices.ContainsFunc(s.list(), func(p proc.Process) bool { return p.PID == pid })
}

func (s *processSet) empty() bool {
	s.children.Reap()
	if s.group.IsZero() {
		return s.children.NoneLeft()
	}
	return len(s.group.PIDs()) == 0 && !s.script.Running()
}

func (s *processSet) anyBusy() bool {
	return slices.ContainsFunc(s.list(), func(p proc.Process) bool { return p.Busy })
}

// onlyLeft reports whether there is no live process but those.
func (s *processSet) onlyLeft(those map[int]bool) bool {
	return !slices.ContainsFunc(s.list(), func(p proc.Process) bool { return !p.Zombie && !those[p.PID] })
}

func (s *processSet) signal(signal syscall.Signal) { s.signalExcept(signal, nil) }

// signalExcept reaches the script first, so that its trap is due before it sees a command die.
func (s *processSet) signalExcept(signal syscall.Signal, spared map[int]bool) {
	list := s.list()
	if i := slices.IndexFunc(list, func(p proc.Process) bool { return s.isScript(p.PID) }); i > 0 {
		list[0], list[i] = list[i], list[0]
	}
	for _, p := range list {
		if !spared[p.PID] {
			_ = syscall.Kill(p.PID, signal) // it may have just ended
		}
	}
}

// freeze stops the processes, or lets them go on.
func (s *processSet) freeze(frozen bool) {
	err := s.group.Freeze(frozen)
	if err == nil {
		return
	}
	if frozen {
		s.signal(syscall.SIGSTOP)
		s.signal(syscall.SIGSTOP) // for those born meanwhile
	} else {
		s.signal(syscall.SIGCONT)
	}
}

// kill has to be called until the set is empty.
func (s *processSet) kill() {
	if !s.group.IsZero() {
		s.group.Kill()
		return
	}
	s.signal(syscall.SIGSTOP) // a stopped process cannot fork
	s.signal(syscall.SIGKILL)
}

// filters is the processes that end by themselves when their input does, and would lose data if they were ended first.
// While the script runs, those are the ones that its own output passes through. Afterwards it is all that read a pipe.
func (s *processSet) filters() map[int]bool {
	if s.script == nil {
		return nil
	}
	readers := map[proc.Pipe][]int{}
	for _, p := range s.list() {
		pipe, ok := proc.PipeAt(p.PID, 0)
		if ok && pipe != s.scriptInput {
			readers[pipe] = append(readers[pipe], p.PID)
		}
	}
	filters := map[int]bool{}
	if s.script.Ended() {
		for _, pids := range readers {
			for _, pid := range pids {
				filters[pid] = true
			}
		}
		return filters
	}
	for writers := []int{s.script.PID}; len(writers) > 0; writers = writers[1:] {
		for fd := 1; fd <= 2; fd++ {
			pipe, _ := proc.PipeAt(writers[0], fd)
			for _, pid := range readers[pipe] {
				filters[pid] = true
				writers = append(writers, pid)
			}
			delete(readers, pipe)
		}
	}
	delete(filters, s.script.PID)
	return filters
}
