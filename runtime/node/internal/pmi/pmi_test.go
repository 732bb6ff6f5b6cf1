package pmi

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// join serves one of two ranks, alone on its node.
func join(t *testing.T, rank int) (s *Server, reports chan step.Report, ask func(line string) string) {
	reports = make(chan step.Report, 4)
	s = NewServer(step.World{Name: "w", Size: 2, Mapping: step.Mapping([]int{0, 1})}, 1, func(r step.Report) { reports <- r })
	own, far := net.Pipe()
	t.Cleanup(func() { own.Close() })
	go s.Serve(rank, far)
	answers := bufio.NewReader(own)
	return s, reports, func(line string) string {
		fmt.Fprintln(own, line)
		answer, _ := answers.ReadString('\n')
		return strings.TrimSpace(answer)
	}
}

func TestABarrierCarriesValuesBetweenNodes(t *testing.T) {
	s, reports, ask := join(t, 0)
	ask("cmd=put kvsname=w key=mine value=a b")
	go func() {
		pairs := (<-reports).Barrier.Pairs
		s.Release(step.Barrier{Pairs: map[string]string{"theirs": pairs["mine"] + " too"}})
	}()
	for _, exchange := range [][2]string{
		{"cmd=barrier_in", "cmd=barrier_out rc=0"},
		{"cmd=get kvsname=w key=theirs", "value=a b too"},
		{"cmd=get kvsname=w key=PMI_process_mapping", "value=(vector,(0,2,1))"},
		{"cmd=get kvsname=w key=none", "rc=-1 msg=key_not_found value=unknown"},
	} {
		if got := ask(exchange[0]); !strings.HasSuffix(got, exchange[1]) {
			t.Errorf("%s is answered with %s", exchange[0], got)
		}
	}
}

func TestAFailureAbortsOnlyBeforeFinalize(t *testing.T) {
	s, _, ask := join(t, 1)
	failure := step.Exit{Rank: 1, Exit: job.Exit{Code: 3}}
	ask("cmd=init pmi_version=1 pmi_subversion=1")
	if s.Ended(failure) == nil {
		t.Error("the others are left waiting")
	}
	ask("cmd=finalize")
	if abort := s.Ended(failure); abort != nil {
		t.Errorf("the others are ended: %+v", abort)
	}
}

func TestMapping(t *testing.T) {
	for want, nodeOf := range map[string][]int{
		"(vector,(0,2,2),(2,1,1))": {0, 0, 1, 1, 2},
		"(vector,(0,3,1))":         {0, 1, 2, 0, 1, 2, 0},
		"(vector,(1,1,1),(0,1,1))": {1, 0, 1},
	} {
		if got := step.Mapping(nodeOf); got != want {
			t.Errorf("%v gives %s", nodeOf, got)
		}
	}
}

func FuzzServe(f *testing.F) {
	f.Add("cmd=init pmi_version=1\ncmd=put key=a value=b\ncmd=get key=a\ncmd=barrier_in\nmcmd=spawn\n")
	f.Fuzz(func(t *testing.T, text string) {
		var answers strings.Builder
		NewServer(step.World{Size: 2}, 1, func(step.Report) {}).Serve(0, struct {
			io.Reader
			io.Writer
		}{strings.NewReader(text), &answers})
		if strings.Count(answers.String(), "\n") > strings.Count(text, "\n")+1 {
			t.Errorf("more answers than questions: %q", answers.String())
		}
	})
}
