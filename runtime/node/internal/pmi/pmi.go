// Package pmi serves version 1 of the wire protocol by which MPICH and its relatives find each other.
// A node answers its own tasks, and talks to the others only once for each barrier.
package pmi

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/node/step"
)

const (
	maxLine = 16 << 10
	// maxPairs bounds what a world may publish.
	maxPairs = 4 << 20
)

// Server is one node's part of a world.
type Server struct {
	world  step.World
	tasks  int
	report func(step.Report)

	mu sync.Mutex
	// known has every pair that the node has seen, and fresh those that the others have not.
	known, fresh map[string]string
	// waiting are in the barrier.
	waiting []io.Writer
	// active ranks have joined and not finalized.
	active map[int]bool
	// ended is the ranks that can enter no barrier.
	ended []int
}

// NewServer serves so many tasks. It reports barriers and aborts.
func NewServer(world step.World, tasks int, report func(step.Report)) *Server {
	s := &Server{world: world, tasks: tasks, report: report, known: map[string]string{}, fresh: map[string]string{}, active: map[int]bool{}}
	if world.Mapping != "" {
		s.known["PMI_process_mapping"] = world.Mapping
	}
	return s
}

// Open MPI speaks only PMIx. Version 4 fails without it, but 5 runs each task as a world of its own.
// So it is asked for a component that does not exist, whose name it prints as it fails.
const (
	openMPIVariable = "OMPI_MCA_pml"
	openMPIRefusal  = "no_PMIx_here_so_start_Open_MPI_programs_with_mpirun"
)

// Variables tell a task its place, and the descriptor on which it is served.
func (s *Server) Variables(rank, fd int) map[string]string {
	return map[string]string{
		"PMI_FD": strconv.Itoa(fd), "PMI_RANK": strconv.Itoa(rank), "PMI_SIZE": strconv.Itoa(s.world.Size),
		openMPIVariable: openMPIRefusal,
	}
}

// IsOwn reports whether a variable is one of Variables, which a task must not inherit from another world.
func IsOwn(name, value string) bool {
	return name == "PMI_FD" || name == "PMI_RANK" || name == "PMI_SIZE" || name == openMPIVariable && value == openMPIRefusal
}

// Serve answers a task until it hangs up.
func (s *Server) Serve(rank int, conn io.ReadWriter) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 256), maxLine)
	for lines.Scan() {
		answer, report := s.answer(rank, conn, parse(lines.Text()))
		if answer != "" {
			_, _ = io.WriteString(conn, answer+"\n") // the next read tells of a task that has gone
		}
		if report != nil {
			s.report(*report)
		}
	}
}

// request has the fields of a line that any command needs.
type request struct{ command, version, key, value, exitCode string }

// parse takes a value to the end of the line, since it may have blanks.
func parse(line string) (r request) {
	line, r.value, _ = strings.Cut(line, " value=")
	for word := range strings.FieldsSeq(line) {
		switch name, text, _ := strings.Cut(word, "="); name {
		case "cmd", "mcmd":
			r.command = text
		case "pmi_version":
			r.version = text
		case "key":
			r.key = text
		case "exitcode":
			r.exitCode = text
		}
	}
	return r
}

func abort(code int, format string, args ...any) *step.Report {
	return &step.Report{Abort: &step.Abort{Code: code, Reason: fmt.Sprintf(format, args...)}}
}

func (s *Server) answer(rank int, conn io.Writer, r request) (string, *step.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.command {
	case "init":
		if r.version != "1" {
			return "", abort(1, "task %d speaks version %.10s of PMI, and only version 1 is served: start the program with mpirun", rank, r.version)
		}
		s.active[rank] = true
		return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0", nil
	case "get_maxes":
		return fmt.Sprintf("cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=%d", step.MaxValue), nil
	case "get_appnum":
		return "cmd=appnum rc=0 appnum=0", nil
	case "get_my_kvsname":
		return "cmd=my_kvsname rc=0 kvsname=" + s.world.Name, nil
	case "get_universe_size":
		return "cmd=universe_size rc=0 size=" + strconv.Itoa(s.world.Size), nil
	case "put":
		if len(s.known) >= maxPairs {
			return "cmd=put_result rc=-1 msg=too_many_keys", nil
		}
		s.known[r.key] = r.value
		s.fresh[r.key] = r.value
		return "cmd=put_result rc=0 msg=success", nil
	case "get":
		value, found := s.known[r.key]
		if !found {
			return "cmd=get_result rc=-1 msg=key_not_found value=unknown", nil
		}
		return "cmd=get_result rc=0 msg=success value=" + value, nil
	case "barrier_in":
		s.waiting = append(s.waiting, conn)
		return "", s.checkBarrier()
	case "finalize":
		delete(s.active, rank)
		return "cmd=finalize_ack rc=0", nil
	case "abort":
		code, _ := strconv.Atoi(r.exitCode) // none is 0
		return "", abort(code, "task %d called MPI_Abort", rank)
	case "publish_name", "unpublish_name", "lookup_name":
		return "cmd=" + strings.TrimSuffix(r.command, "_name") + "_result rc=-1 msg=unsupported", nil
	}
	return "", abort(1, "task %d asked for %.40q, which is not served: start the program with mpirun", rank, r.command)
}

func (s *Server) checkBarrier() *step.Report {
	switch {
	case len(s.waiting) > 0 && len(s.ended) > 0:
		return abort(1, "task %d has ended, and the others wait for it", s.ended[0])
	case len(s.waiting) < s.tasks:
		return nil
	}
	report := &step.Report{Barrier: &step.Barrier{Pairs: s.fresh}}
	s.fresh = map[string]string{}
	return report
}

// Release ends the barrier, with the pairs of all nodes.
func (s *Server) Release(b step.Barrier) {
	s.mu.Lock()
	maps.Copy(s.known, b.Pairs)
	waiting := s.waiting
	s.waiting = nil
	s.mu.Unlock()
	for _, conn := range waiting {
		_, _ = io.WriteString(conn, "cmd=barrier_out rc=0\n") // its end is reported otherwise
	}
}

// Ended notes the end of a task, and returns an abort if the others would wait for it for ever.
// A task that exits with 0 and without finalizing may have done its part, as many programs do.
func (s *Server) Ended(e step.Exit) *step.Abort {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = append(s.ended, e.Rank)
	switch {
	case s.active[e.Rank] && !e.Succeeded():
		return abort(1, "task %d has failed before MPI_Finalize", e.Rank).Abort
	case len(s.waiting) > 0:
		return s.checkBarrier().Abort
	}
	return nil
}
