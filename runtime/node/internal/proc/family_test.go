package proc

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// startPair starts a shell with one child, and gives their pids.
func startPair(t *testing.T) (shell, child int) {
	cmd := exec.Command("/bin/sh", "-c", "sleep 600 & echo $!; wait")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	if _, err := fmt.Fscan(out, &child); err != nil {
		t.Fatal(err)
	}
	return cmd.Process.Pid, child
}

func pids(list []Process) (pids []int) {
	for _, p := range list {
		pids = append(pids, p.PID)
	}
	return pids
}

func TestDescendantsAreNoOthers(t *testing.T) {
	a, b := startPair(t)
	c, d := startPair(t)
	for name, list := range map[string]func(int) []Process{"all": Descendants, "sample": SampleDescendants} {
		for root, want := range map[int][]int{os.Getpid(): {a, b, c, d}, a: {b}, b: nil} {
			got := pids(list(root))
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s below %d: %v, want %v", name, root, got, want)
			}
		}
	}
}

func TestParentsComeFirstAfterPidsWrapAround(t *testing.T) {
	all := []Process{{PID: 5, Parent: 10}, {PID: 10, Parent: 800}, {PID: 20, Parent: 900}, {PID: 800, Parent: 900}}
	if got := pids(below(all, 800)); !slices.Equal(got, []int{10, 5}) {
		t.Errorf("found %v", got)
	}
}
