package whatif

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// replay shows its progress, and warns of jobs that the figures leave out.
func replay(ctx context.Context, name string, workload *sim.Workload, config *spec.Spec) (*sim.Result, error) {
	progress, finish := startProgress(name, len(workload.Jobs))
	result, err := sim.Replay(ctx, workload, config, progress)
	if finish(); err == nil && result.Refused > 0 {
		i := slices.IndexFunc(result.Fates, func(f sim.Fate) bool { return f.Refusal != "" })
		fmt.Fprintf(os.Stderr, "torsion: warning: under %s, %d of %s never ran; job %s, for one: %s\n",
			name, result.Refused, countJobs(len(workload.Jobs)), workload.Jobs[i].ID, printable(result.Fates[i].Refusal))
	}
	if err == nil && result.Cut > 0 {
		fmt.Fprintf(os.Stderr, "torsion: warning: under %s, a default walltime cuts %d of %s short\n", name, result.Cut, countJobs(len(workload.Jobs)))
	}
	return result, err
}

// startProgress draws a bar on a terminal, and otherwise prints a line now and then.
func startProgress(name string, jobs int) (progress func(ended int), finish func()) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		bar := bars.AddBar(int64(jobs), mpb.BarRemoveOnComplete(), mpb.AppendDecorators(decor.CountersNoUnit("%d of %d jobs")))
		return func(ended int) { bar.SetCurrent(int64(ended)) }, func() { bar.Abort(true); bars.Wait() }
	}
	tick := time.NewTicker(10 * time.Second)
	return func(ended int) {
		select {
		case <-tick.C:
			fmt.Fprintf(os.Stderr, "torsion: replaying under %s: %d of %d jobs\n", name, ended, jobs)
		default:
		}
	}, tick.Stop
}
