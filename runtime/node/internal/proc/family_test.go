package proc

import (
	"fmt"
	"maps"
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

func TestFamilyRemembersStrangersAfterPidsWrapAround(t *testing.T) {
	const root = 800
	parents := map[int]int{1: 0, 900: 1, 20: 900, 30: 20, root: 900, 10: root, 5: 10}
	var table []entry
	for _, pid := range slices.Sorted(maps.Keys(parents)) {
		table = append(table, entry{int32(pid), uint32(pid)})
	}
	var f Family
	for _, want := range [][]int{{1, 5, 10, 20, 30, root, 900}, {5, 10, root}} {
		var read []int
		found := f.below(root, slices.Values(table), func(pid int) (Process, bool) {
			read = append(read, pid)
			return Process{PID: pid, Parent: parents[pid]}, true
		})
		if !slices.Equal(read, want) || !slices.Equal(found, []Process{{PID: 10, Parent: root}, {PID: 5, Parent: 10}}) {
			t.Errorf("read %v and found %v, want to read %v and find 10 and 5", read, found, want)
		}
	}
}
