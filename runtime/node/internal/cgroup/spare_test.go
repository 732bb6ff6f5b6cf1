package cgroup

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

func TestASpareStartsAfresh(t *testing.T) {
	own, _ := Of(os.Getpid())
	tree, err := Probe(own, "torsion-test"+strconv.Itoa(os.Getpid())+"-")
	if err != nil || !tree.Memory || tree.Base.Legacy["cpuacct"] == "" {
		t.Skip("version 1 cgroups cannot be had here: ", err)
	}
	spare, limits := Spare{}, Limits{Mem: 1 << 30}
	defer func() { _ = spare.Remove() }()
	for i, mem := range []int64{1 << 30, 1 << 30, 1 << 29} {
		last := spare
		limits.Mem = mem
		g, err := tree.Reuse(last, strconv.Itoa(i), limits)
		if spare = (Spare{g, mem}); err != nil {
			t.Fatal(err)
		}
		if limit := number(g.Legacy["memory"], "memory.limit_in_bytes"); limit != mem || g.CPU() != 0 || g.Peak() > 8<<20 {
			t.Errorf("job %d begins with a limit of %d, a peak of %d and %s of processor time", i, limit, g.Peak(), g.CPU())
		}
		for _, dir := range last.dirs() {
			if _, err := os.Stat(dir); err == nil {
				t.Errorf("%s is left", dir)
			}
		}
		cmd := exec.Command("/bin/sh", "-c", "head -c 16000000 /dev/zero | tail")
		cmd.SysProcAttr = new(syscall.SysProcAttr)
		if err := g.Spawn(cmd.SysProcAttr, cmd.Start); err != nil || cmd.Wait() != nil || g.CPU() == 0 || g.Peak() < 15<<20 {
			t.Fatalf("job %d: %v, with a peak of %d and %s of processor time", i, err, g.Peak(), g.CPU())
		}
	}
}
