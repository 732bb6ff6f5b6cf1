// Package srun holds srun and salloc.
package srun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
)

// badOption is the exit status for an option that cannot be read.
const badOption = 255

// Srun is the command.
func Srun() cli.Command {
	return cli.Command{Name: "srun", Usage: "[options] PROGRAM [ARGUMENT...]", Run: runSrun,
		Help: `Runs tasks side by side, and exits with the worst of their statuses. Inside a job, of sbatch, salloc or qsub,
they are a step of that job. Elsewhere srun waits for a job of its own.

  srun ./solver                               a task for each that the job has asked for
  srun --exact -n 1 ./work 7 &                one of several steps that share the job
  srun -l -o out.%t hostname                  labels, and a file for each task
  srun -t 30 --pty bash                       a shell on a node`}
}

// target is the job in which a step runs.
type target struct {
	// id is as the server reads it. attempt is 0 until the step is granted.
	id      string
	attempt int
	// cookie is set if srun is one of the job's processes.
	cookie string
	// inherits is set if srun's variables describe the job, and isPBS if they are those of PBS alone.
	inherits, isPBS bool
}

// findJob returns nil if srun is in none.
func findJob(named string) (*target, error) {
	own, pbs := cmp.Or(os.Getenv(slurm.JobVariable), os.Getenv("SLURM_JOBID")), os.Getenv("PBS_JOBID")
	if named == "" && own == "" {
		if pbs == "" {
			return nil, nil
		}
		return &target{id: pbs, cookie: os.Getenv("PBS_JOBCOOKIE"), inherits: true, isPBS: true}, nil
	}
	id, err := slurm.ParseID(cmp.Or(named, own))
	if err != nil {
		return nil, err
	}
	t := &target{id: id.String()}
	if ownID, err := slurm.ParseID(own); err == nil && ownID == id {
		t.inherits = true
		t.cookie = cmp.Or(os.Getenv(api.CookieVariable), os.Getenv("PBS_JOBCOOKIE")) // salloc's command has none
	}
	return t, nil
}

func runSrun(ctx context.Context, c *cli.Call) error {
	o, err := readOptions(c)
	if err != nil {
		return err
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	signals := catchSignals()
	r := &run{options: o, Call: c, client: client, signals: signals}
	if o.job != nil && !o.TestOnly {
		return r.do(ctx)
	}
	for _, warning := range o.Warnings() {
		r.sayf("Warning: %s", warning)
	}
	held := &allocation{Call: c, client: client, request: o.Request, uses: o.uses, patience: o.immediate, signals: signals}
	if err := held.obtain(ctx, filepath.Base(o.words[0])); err != nil {
		return call.Refused(c, "Unable to allocate resources", err)
	}
	o.adopt(held)
	err = r.do(ctx)
	status := 1
	if exit, ok := errors.AsType[*cli.Exit](err); ok {
		status = exit.Status
	}
	held.release(ctx, status)
	return err
}

// sayf prints what --quiet leaves out.
func (r *run) sayf(format string, args ...any) {
	if !r.Quiet {
		fmt.Fprintf(r.Stderr, "srun: "+format+"\n", args...)
	}
}

func (r *run) errorf(format string, args ...any) {
	fmt.Fprintln(r.Stderr, call.Errorf(r.Call, 1, format, args...).Message)
}
