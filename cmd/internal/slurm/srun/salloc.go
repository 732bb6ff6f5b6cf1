package srun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Salloc is the command.
func Salloc() cli.Command {
	return cli.Command{Name: "salloc", Usage: "[options] [COMMAND [ARGUMENT...]]", Run: runSalloc,
		Help: `Waits for a job, runs a command on this host, by default your shell, and ends the job when that exits.
Each srun of the command is a step on the job's nodes.

  salloc -N 2 -t 1:00:00                      a shell, from which srun reaches two nodes
  salloc -n 16 mpirun ./solver`}
}

func runSalloc(ctx context.Context, c *cli.Call) error {
	a := &allocation{Call: c, request: request.New(time.Now())}
	onRevoke := 0
	table := over([]getopt.Option{
		immediateOption(&a.patience),
		getopt.Flag("no-shell", "run nothing, and keep the job until it is cancelled", &a.detached),
		option("kill-command K", "[SIGNAL]", "signal the command if the job ends first (default TERM)", func(text string) error {
			var known bool
			if onRevoke, known = job.SignalNumber(cmp.Or(text, "TERM")); !known {
				return fmt.Errorf("%.40q is no signal", text)
			}
			return nil
		}),
		getopt.Implied("no-bell", ""), getopt.Absent("bell", "", ""), getopt.Absent("x11", "[WHICH]", "use qsub -I -X"),
	}, a.request.JobOptions())
	uses, words, err := call.Scan(c, table, getopt.BeforeOperands)
	if err == nil {
		a.uses = uses
		err = cmp.Or(a.request.Apply(getopt.FromEnvironment(table, request.Variables("SALLOC_"), os.LookupEnv)), a.request.Apply(uses))
	}
	if err != nil {
		return call.Misuse(c, badOption, err)
	}
	if a.client, err = api.FromEnvironment(); err != nil {
		return err
	}
	if len(words) == 0 {
		words = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
		onRevoke = cmp.Or(onRevoke, int(syscall.SIGHUP))
	}
	command := exec.Command(words[0], words[1:]...)
	if _, err := exec.LookPath(words[0]); err != nil && !a.detached {
		return call.Errorf(c, 1, "Unable to find command %q", words[0])
	}
	for _, warning := range a.request.Warnings() {
		a.sayf("Warning: %s", warning)
	}
	a.signals = catchSignals()
	if err := a.obtain(ctx, "interactive"); err != nil {
		return call.Refused(c, "Job submit/allocate failed", err)
	}
	a.sayf("Granted job allocation %s", a.id())
	if a.detached {
		return nil
	}
	status, err := a.runCommand(ctx, command, syscall.Signal(onRevoke))
	select {
	case <-a.ended:
	default:
		a.sayf("Relinquishing job allocation %s", a.id())
	}
	a.release(ctx, status)
	if err != nil {
		return call.Errorf(c, status, "%v", err)
	}
	return &cli.Exit{Status: status}
}

// runCommand gives the command the job's variables. Keys such as Ctrl-C reach it from the terminal.
func (a *allocation) runCommand(ctx context.Context, command *exec.Cmd, onRevoke syscall.Signal) (status int, err error) {
	j, err := a.record(ctx)
	if err != nil {
		return 1, err
	}
	if j.Attempt == nil {
		return 1, a.whyEnded(ctx)
	}
	command.Env = slices.Concat(withoutJob(os.Environ()), a.described, entries(jobVariables(&j.Job, a.receipt.Server)))
	// By this a node knows that the variables which qsub -V passes on are another job's.
	command.Env = append(command.Env, api.JobVariable+"="+a.receipt.ID.On(a.receipt.Server))
	command.Dir = a.request.Chdir
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 1, err
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // its state has the status
		close(exited)
	}()
	for revoked := a.ended; ; {
		select {
		case <-exited:
			if how := command.ProcessState.Sys().(syscall.WaitStatus); how.Signaled() {
				return 128 + int(how.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		case <-revoked:
			revoked = nil
			a.sayf("Job allocation %s has been revoked.", a.id())
			_ = command.Process.Signal(onRevoke) // it may have just ended
		case s := <-a.signals:
			if s != syscall.SIGINT && s != syscall.SIGQUIT && s != syscall.SIGWINCH {
				_ = command.Process.Signal(s)
			}
		}
	}
}
