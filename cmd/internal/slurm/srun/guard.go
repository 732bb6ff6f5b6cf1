package srun

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A node cannot tell an srun that was killed from a server that is away, during which steps must go on.
// So srun leaves a shell waiting on a pipe, which abandons the step when the pipe closes.
const (
	guardLine      = `trap '' HUP INT TERM USR1 USR2; read -r _ <&3; exec "$0" "$@"`
	abandonCommand = "abandon-step"
)

// Abandon is the command that the guard runs.
func Abandon() cli.Command {
	return cli.Command{Name: abandonCommand, Usage: "JOB CALL", Internal: true, Run: runAbandon,
		Help: "Ends the step of an srun that was killed."}
}

func runAbandon(ctx context.Context, c *cli.Call) error {
	operands, err := c.Parse()
	if err != nil {
		return err
	}
	if len(operands) != 2 {
		return c.Misuse("name a job and a call")
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	client.Patience = time.Hour
	return client.SignalSome(ctx, operands[0], api.AimedSignal{Number: job.SignalKill, To: job.ToTasks, Call: operands[1], Abandon: true})
}

// startGuard returns how to send it away. Unless the step is over by then, the guard abandons it.
func startGuard(jobID, call string) (dismiss func(over bool), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	guard := exec.Command("/bin/sh", "-c", guardLine, program, abandonCommand, jobID, call)
	guard.Env = append(os.Environ(), "BASH_ENV=")
	guard.ExtraFiles = []*os.File{r}
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := guard.Start(); err != nil {
		w.Close()
		return nil, err
	}
	return func(over bool) {
		defer w.Close()
		if over {
			_ = guard.Process.Kill() // it may have been killed with the job
			_ = guard.Wait()
		}
	}, nil
}
