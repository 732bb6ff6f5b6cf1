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

func checkBelow(t *testing.T, f *Family, root int, want ...int) {
	t.Helper()
	var got []int
	for _, p := range f.Below(root) {
		got = append(got, p.PID)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("below %d are %v, want %v", root, got, want)
	}
}

func TestFamilyHasNewDescendantsAndNoStrangers(t *testing.T) {
	var ours, firsts Family
	checkBelow(t, &ours, os.Getpid())
	a, b := startPair(t)
	checkBelow(t, &ours, os.Getpid(), a, b)
	checkBelow(t, &firsts, a, b)
	c, d := startPair(t)
	checkBelow(t, &ours, os.Getpid(), a, b, c, d)
	checkBelow(t, &firsts, a, b)
}

func TestFamilyLooksAgainAtAPidThatIsReused(t *testing.T) {
	shell, child := startPair(t)
	var f Family
	for e := range entries {
		f.strangers = append(f.strangers, entry{e.pid, e.inode - 1})
	}
	checkBelow(t, &f, shell, child)
}
