package library

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// The status of drmaa_wait, as cmd/libs/drmaa_status.c reads it: the exit code, the signal in the next byte, and these.
const (
	statusExited   = 1 << 16
	statusSignaled = 1 << 17
	statusAborted  = 1 << 18
	// statusUnknown stands for a job of which the server says nothing.
	statusUnknown = -1
)

// outage is how long a wait outlasts a server that is away, as qsub -W block=true does.
const outage = time.Hour

// wait takes "any" or "all", seconds (negative for ever) and jobs. For each job that has ended by the
// time that it is done, it returns the id, the status, and either the usage a line each or why the job is unknown.
func (c *call) wait(ctx context.Context, args []string) (words []string, err error) {
	all, ids := args[0] == "all", args[2:]
	seconds, err := strconv.ParseInt(args[1], 10, 32)
	if err != nil {
		return nil, invalidArgument.errorf("%v", err)
	}
	limit := time.Duration(seconds) * time.Second
	if seconds < 0 {
		limit = 100 * 365 * 24 * time.Hour
	}
	if os.Getenv(api.RetryVariable) == "" {
		c.client.Patience = max(c.client.Patience, min(limit, outage))
	}
	deadline := time.Now().Add(limit)
	for {
		patience := max(0, time.Until(deadline).Round(time.Second))
		ends, err := c.awaitRound(ctx, ids, all, patience)
		if err != nil {
			return nil, err
		}
		ended := map[string]bool{}
		for _, end := range ends {
			ended[end.ID] = true
			words = append(words, describeEnd(end)...)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return ended[id] })
		if len(ids) == 0 || len(ends) > 0 && !all || !time.Now().Before(deadline) {
			return words, nil
		}
		if patience == 0 { // the server counts in seconds
			time.Sleep(time.Until(deadline))
		}
	}
}

// awaitRound is one request, unless there are more jobs than that can name.
func (c *call) awaitRound(ctx context.Context, ids []string, all bool, patience time.Duration) (ends []api.JobEnd, err error) {
	if len(ids) > api.MaxAwaited && !all {
		patience = min(patience, 2*time.Second) // an end in a later part must not go unnoticed for long
	}
	for part := range slices.Chunk(ids, api.MaxAwaited) {
		answer, err := c.client.AwaitEnds(ctx, api.EndQuery{IDs: part, All: all, Wait: resource.Seconds(min(patience, time.Minute))})
		if err != nil {
			return nil, err
		}
		ends = append(ends, answer.Jobs...)
		patience = 0
	}
	return ends, nil
}

func describeEnd(end api.JobEnd) []string {
	if end.Refusal != nil {
		return []string{end.ID, strconv.Itoa(statusUnknown), end.Refusal.Error()}
	}
	usage := []string{
		fmt.Sprintf("cpu=%d", resource.Seconds(end.Usage.CPU)),
		fmt.Sprintf("walltime=%d", resource.Seconds(end.Usage.Wall)),
		fmt.Sprintf("mem=%d", end.Usage.Mem),
		fmt.Sprintf("vmem=%d", end.Usage.VMem),
		fmt.Sprintf("submission_time=%d", end.Created.Unix()),
		fmt.Sprintf("end_time=%d", end.Ended.Unix()),
	}
	if !end.Started.IsZero() {
		usage = append(usage, fmt.Sprintf("start_time=%d", end.Started.Unix()))
	}
	if end.Exit != nil {
		usage = append(usage, fmt.Sprintf("exit_status=%d", pbs.ExitStatus(*end.Exit)))
	}
	return []string{end.ID, strconv.Itoa(statusOf(end.Exit)), strings.Join(usage, "\n")}
}

// statusOf has an exit code of 0 only for success, because many programs look at nothing else.
func statusOf(exit *job.Exit) int {
	const failed = 255
	signaled := func(signal int) int { return statusSignaled | signal<<8 | (128 + signal) }
	if exit == nil {
		return statusAborted | failed
	}
	switch exit.Kind {
	case job.ExitNormal, job.ExitOutputLost:
		return statusExited | pbs.ExitStatus(*exit)&0xff
	case job.ExitSignalled, job.ExitSignalSent, job.ExitStopped, job.ExitDeleted, job.ExitPreempted:
		return signaled(exit.Signal)
	case job.ExitOverWalltime, job.ExitOverMemory, job.ExitOverCPUTime:
		return signaled(job.SignalKill)
	case job.ExitOverFileSize:
		return signaled(int(syscall.SIGXFSZ))
	case job.ExitStartFailed, job.ExitNoShell, job.ExitPrologueRefused, job.ExitNotStarted:
		return statusAborted | failed
	}
	return failed // it may have run, and nobody knows how it ended
}
