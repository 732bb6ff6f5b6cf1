package sharedmem

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

const mb = 1 << 20

func TestOverdrawn(t *testing.T) {
	for _, c := range []struct {
		promised, stranded, counted int64
		want                        bool
	}{
		{640, 9, 0, false}, {640, 10, 20, true}, {300, 335, 340, false}, {300, 341, 350, true}, {0, 700, 640, false},
	} {
		r := Reading{Capacity: 640 * mb, Promised: c.promised * mb, Stranded: c.stranded * mb}
		if r.Counted() != c.counted*mb || r.Overdrawn() != c.want {
			t.Errorf("%+v: %d MB count, and overdrawn is %v", c, r.Counted()/mb, r.Overdrawn())
		}
	}
}

func TestGuardEndsOnlyWhatGoesOnGrowing(t *testing.T) {
	for name, c := range map[string]struct {
		held, growth int64
		endedAt      int
	}{"filling": {0, 20 * mb, 3}, "creeping": {0, mb * 2 / 3, 4}, "holding": {300 * mb, 0, -1}} {
		var g growth
		endedAt := -1
		for i, stranded := range []int64{270, 290, 310, 420, 440, 100} {
			c.held += c.growth
			r := Reading{Capacity: 640 * mb, Promised: 300 * mb, Stranded: stranded * mb}
			if g.offends(r, func() int64 { return c.held }) && endedAt < 0 {
				endedAt = i
			}
		}
		if endedAt != c.endedAt {
			t.Errorf("%s is ended at reading %d, want %d", name, endedAt, c.endedAt)
		}
	}
}

// The tree is one of plain files, and there is no mom.
func TestGuardLearnsAllFromTheCgroups(t *testing.T) {
	tree := cgroup.Tree{Base: cgroup.Group{Unified: t.TempDir()}, Prefix: "job-", Memory: true}
	write := func(name, text string) {
		path := filepath.Join(tree.Base.Unified, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	var filled int64
	fill := func(bytes int64) {
		filled = bytes
		write("memory.stat", fmt.Sprintln("shmem", bytes))
		write("job-filler/memory.stat", fmt.Sprintln("shmem", bytes))
	}
	write("job-filler/memory.max", "max\n")
	write("other-mom/memory.max", fmt.Sprintln(600*mb))
	write("job-probe/memory.max", fmt.Sprintln(600*mb))
	g := newGuard(tree, tree.Group("filler"))
	g.meter.host = func() (total, shared int64) { return 640 * mb, filled }
	expect := func(when string, want bool) {
		t.Helper()
		if offends, _ := g.lookIfChanged(); offends != want {
			t.Fatalf("%s, the job offends: %v", when, offends)
		}
	}
	fill(400 * mb)
	expect("with nothing promised", false)
	write("job-honest/memory.max", fmt.Sprintln(300*mb))
	expect("while nothing grows", false)
	if len(g.limits) != 1 {
		t.Fatalf("the jobs were listed although nothing had grown: %v", g.limits)
	}
	g.Wake()
	expect("holding what it had", false)
	fill(410 * mb)
	expect("taking more", true)
	if err := os.RemoveAll(tree.Group("honest").Unified); err != nil {
		t.Fatal(err)
	}
	fill(420 * mb)
	expect("after the other's end", false)
}
