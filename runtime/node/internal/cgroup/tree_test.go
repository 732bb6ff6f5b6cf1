package cgroup

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLocate(t *testing.T) {
	const mounts = `30 25 0:26 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw
31 25 0:27 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
32 25 0:28 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
33 25 0:29 /other /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids
`
	got := locate("5:freezer:/\n4:pids:/box\n3:memory:/box/a:b\n2:cpu,cpuacct:/c\n0::/u.service\n", mounts)
	want := Group{Unified: "/sys/fs/cgroup/unified/u.service", Legacy: map[string]string{
		"memory": "/sys/fs/cgroup/memory/a:b", "cpu": "/sys/fs/cgroup/cpu,cpuacct/c", "cpuacct": "/sys/fs/cgroup/cpu,cpuacct/c",
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkStart shows what containment adds to a process's life, from making its cgroup to removing it.
func BenchmarkStart(b *testing.B) {
	own, err := Of(os.Getpid())
	if err != nil {
		b.Skip(err)
	}
	tree, err := Probe(own, "torsion-bench"+strconv.Itoa(os.Getpid())+"-")
	if err != nil || !tree.Memory || !tree.Cpuset || !tree.Devices {
		b.Skip("not every controller can be had here: ", err)
	}
	run := func(b *testing.B, g Group) {
		cmd := exec.Command("/bin/true")
		cmd.SysProcAttr = new(syscall.SysProcAttr)
		if err := g.Spawn(cmd.SysProcAttr, cmd.Start); err != nil {
			b.Fatal(err)
		}
		if err := cmd.Wait(); err != nil || g.Remove() != nil {
			b.Fatal(err, g.Remove())
		}
	}
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			run(b, Group{})
		}
	})
	b.Run("contained", func(b *testing.B) {
		for b.Loop() {
			g, err := tree.Create("job", Limits{Mem: 1 << 30, CPUs: tree.CPUs()[:1], Deny: []Device{{1, 7}}})
			if err != nil {
				b.Fatal(err)
			}
			run(b, g)
		}
	})
}
