package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode"

	"github.com/cenkalti/backoff/v5"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	// deliveryTimeout is how long the last jobs get to end and deliver their output.
	deliveryTimeout = 10 * time.Second
	resumeTimeout   = 2 * time.Second
)

// windDown stops the moms. It first ends the running jobs through the server,
// because a job that is killed behind its mom's back delivers no output.
func (c *cluster) windDown() {
	ctx, cancel := context.WithTimeout(context.Background(), deliveryTimeout)
	defer cancel()
	paused := c.pause(ctx)
	settled := c.endJobs(ctx)
	if settled && c.stateIsTemporary {
		c.tellDropped(ctx)
		settled = c.awaitClearedRuns(ctx)
	}
	c.stopMoms()
	if paused {
		c.resume()
	}
	if c.stateIsTemporary && c.holdsOutput(settled) {
		c.keepState()
		c.say("some output was not delivered, so the state folder stays: %s", c.state)
	}
}

// pause keeps further jobs from starting, and reports whether that has to be undone.
func (c *cluster) pause(ctx context.Context) bool {
	scheduler, err := c.client.Scheduler(ctx)
	return err == nil && scheduler.Paused == "" && c.client.Pause(ctx, api.Pause{Paused: true}) == nil
}

func (c *cluster) resume() {
	ctx, cancel := context.WithTimeout(context.Background(), resumeTimeout)
	defer cancel()
	if err := c.client.Pause(ctx, api.Pause{}); err != nil && !c.stateIsTemporary {
		c.say("scheduling stays paused in this state folder until schedctl -r: %v", err)
	}
}

// endJobs reports whether every job that had started has ended and settled its output.
func (c *cluster) endJobs(ctx context.Context) bool {
	told := map[job.ID]bool{}
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: followEvery}
	for {
		active, err := c.client.JobRows(ctx, api.JobQuery{States: "RSE", Elements: true})
		if err != nil {
			return false
		}
		if len(active.Jobs) == 0 {
			return true
		}
		for _, row := range active.Jobs {
			if row.State != job.StateExiting && !told[row.ID] {
				told[row.ID] = true
				c.endJob(ctx, row.ID.String())
			}
		}
		time.Sleep(pauses.NextBackOff())
	}
}

// endJob requeues a job if it may run again and the state folder is kept for that, and otherwise deletes it.
func (c *cluster) endJob(ctx context.Context, id string) {
	if !c.stateIsTemporary && c.client.Rerun(ctx, id) == nil {
		c.say("job %s was still running, and is requeued", id)
		return
	}
	if c.client.Delete(ctx, id, api.Deletion{Grace: new(resource.Duration(0))}) == nil { // else it has just ended
		c.say("job %s was still running, and is killed", id)
	}
}

func (c *cluster) tellDropped(ctx context.Context) {
	waiting, err := c.client.JobRows(ctx, api.JobQuery{States: "QHW"})
	if err == nil && len(waiting.Jobs) > 0 {
		c.say("waiting jobs are dropped (%d); --state would keep them", len(waiting.Jobs))
	}
}

// awaitClearedRuns reports whether the moms have cleared away every run's folder. They do so only after
// its job is complete, and until then nothing shows that its output is to be kept.
func (c *cluster) awaitClearedRuns(ctx context.Context) bool {
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: followEvery}
	for name := range c.moms {
		for hasRun(filepath.Join(c.momState(name), "runs")) {
			if ctx.Err() != nil {
				return false
			}
			time.Sleep(pauses.NextBackOff())
		}
	}
	return true
}

// hasRun passes over the spares. A run's folder begins with its job's number.
func hasRun(dir string) bool {
	entries, _ := os.ReadDir(dir) // one that is missing holds nothing
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return unicode.IsDigit(rune(e.Name()[0])) })
}

// holdsOutput reports whether a mom's folder has output that reached nobody.
func (c *cluster) holdsOutput(settled bool) bool {
	folders := []string{"kept"}
	if !settled {
		folders = append(folders, "runs")
	}
	for name := range c.moms {
		for _, folder := range folders {
			if !isEmpty(filepath.Join(c.momState(name), folder)) {
				return true
			}
		}
	}
	return false
}

func isEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir) // one that is missing holds nothing
	return len(entries) == 0
}
