package loader

import (
	"fmt"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// budget is what one evaluation may use. It counts processor time, so a busy machine refuses nothing.
type budget struct {
	cpu  time.Duration
	heap int64
}

var limits = budget{15 * time.Second, 1 << 30}

// LimitProcess makes a process that is there for one Compile die rather than fill the machine's memory.
// While a huge text is being copied, the runtime may not let the check of the budget run.
func LimitProcess() {
	most := uint64(2 * limits.heap)
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) == nil && limit.Cur > most {
		limit.Cur = most
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &limit) // without it, the budget still holds
	}
}

func used() budget {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	return budget{time.Duration(usage.Utime.Nano()), int64(heap[0].Value.Uint64())}
}

// within gives up on an evaluation that passes the budget. CUE cannot be
// interrupted, so that one goes on until it ends or the program does.
func (b budget) within(files spec.Files, evaluate func() (*spec.Spec, Findings)) (*spec.Spec, Findings) {
	type result struct {
		spec     *spec.Spec
		findings Findings
	}
	done, start := make(chan result, 1), used()
	go func() {
		s, findings := evaluate()
		done <- result{s, findings}
	}()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case r := <-done:
			return r.spec, r.findings
		case <-tick:
			if now := used(); now.cpu-start.cpu > b.cpu || now.heap-start.heap > b.heap {
				message := fmt.Sprintf("evaluating the files takes more than %v or %d MiB: look for a loop that is too long, and write like nodes as ranges", b.cpu, b.heap>>20)
				return nil, Findings{{File: append(files.Names(), "cluster.cue")[0], Line: 1, Column: 1, Severity: spec.Error, Message: message}}
			}
		}
	}
}
