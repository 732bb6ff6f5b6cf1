package cgroup

import (
	"os"
	"strconv"
	"testing"
)

func TestAGroupTellsItsCPUsAndWhetherItIsFrozen(t *testing.T) {
	own, err := Of(os.Getpid())
	if err != nil {
		t.Skip(err)
	}
	tree, err := Probe(own, "torsion-test"+strconv.Itoa(os.Getpid())+"-")
	if err != nil || !tree.Cpuset {
		t.Skip("no cpuset can be made here: ", err)
	}
	cpu := tree.CPUs()[len(tree.CPUs())-1]
	made, err := tree.Create("job", Limits{CPUs: []int{cpu}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := made.Remove(); err != nil {
			t.Error(err)
		}
	})
	found := tree.Group("job")
	if got := found.Pinned().String(); got != strconv.Itoa(cpu) {
		t.Errorf("pinned to %q, want %d", got, cpu)
	}
	for _, frozen := range []bool{true, false} {
		if err := made.Freeze(frozen); err != nil || found.Frozen() != frozen {
			t.Errorf("Freeze(%v): %v, and then Frozen is %v", frozen, err, found.Frozen())
		}
	}
}
