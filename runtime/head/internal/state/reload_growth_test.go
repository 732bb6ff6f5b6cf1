package state

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// BenchmarkGrowthReloadOfNodes is the processor time of a reload's first batch, which goes over every node.
func BenchmarkGrowthReloadOfNodes(b *testing.B) {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w, nodes := newWorld(), fmt.Sprintf("n[1-%d]", n)
			revise(w.server, modelCluster(nodes))
			for i := range n {
				w.server.Connect(fmt.Sprint("n", i+1), link.Hello{})
				w.server.Beat(fmt.Sprint("n", i+1), link.Beat{})
			}
			w.finish()
			before := used()
			for b.Loop() {
				revise(w.server, modelCluster(nodes))
				w.finish()
			}
			b.ReportMetric((used()-before).Seconds()*1000/float64(b.N), "cpu-ms")
		})
	}
}
