package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hook"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// hookFailure is a hook's exit status, which is not 0.
type hookFailure int

func (f hookFailure) Error() string { return "exited with status " + strconv.Itoa(int(f)) }

func (a *attempt) prologues() {
	for _, h := range a.Prologues {
		if a.verdict != nil {
			return
		}
		err := a.runHook(h, false, a.Requested, a.Queue, a.Account, a.Folder.File(runfolder.Script))
		switch {
		case err == nil:
		case errors.Is(err, hookFailure(1)):
			a.decide(job.Rejected, job.ExitPrologueRefused, "%v", err)
		case h.AsUser && !errors.Is(err, hook.ErrUnusable): // what fails with one user's rights says nothing of the node
			a.decide(job.Postponed, job.ExitNotStarted, "%v", err)
		default:
			a.decide(job.NodeFault, job.ExitNotStarted, "%v", err)
		}
	}
}

// epilogues run after a failed prologue too, which may have left something to undo.
func (a *attempt) epilogues() {
	for _, h := range a.Epilogues {
		if a.abandoned && h.AsUser {
			continue
		}
		if _, err := os.Stat(a.Folder.File(startMark(h))); err == nil { // by a supervisor that has died
			continue
		}
		u := a.progress.Usage
		used := fmt.Sprintf("cput=%s,vmem=%dkb,walltime=%s,mem=%dkb,energy_used=0",
			resource.Seconds(u.CPU), u.VMem>>10, resource.Seconds(u.Wall), u.Mem>>10)
		err := a.runHook(h, true, strconv.Itoa(a.progress.Session), a.Requested, used,
			a.Queue, a.Account, strconv.Itoa(pbs.ExitStatus(a.verdict.Exit)), a.Folder.File(runfolder.Script))
		if err != nil {
			a.note("%v", err)
		}
		a.killAll()
	}
}

// runHook gives the hook TORQUE's first four arguments, then more. Its output joins the job's.
func (a *attempt) runHook(h runfolder.Hook, epilogue bool, more ...string) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	args, err := hook.Command(h.Hook, a.Folder.File(h.Name), a.Local)
	if args == nil && err == nil {
		return nil
	}
	if err == nil && h.AsUser && h.Path == "" {
		err = os.Chmod(a.Folder.File(h.Name), 0o755) // the job's owner has to read it
	}
	from := source{name: h.Name}
	if h.AsUser {
		from.limit = a.FileSize.Bytes()
	}
	if a.terminal != nil {
		from.held = new(heldOutput)
	}
	markStart := func(pid string) {
		_ = a.Folder.Write(startMark(h), []byte(pid), 0o600) // on a full disk, twice is better than never
	}
	var c *child
	if err == nil {
		markStart("")
		args = slices.Concat(args, a.Names, more)
		c, err = a.spawnPiped(command{path: args[0], args: args, env: h.Environment, dir: "/", files: [3]*os.File{null}, site: !h.AsUser}, from)
	}
	if err == nil {
		markStart(strconv.Itoa(c.pid))
		err = a.awaitHook(c, h.Timeout.Std(), func() bool { return !epilogue && a.verdict != nil })
	}
	if c.done() {
		a.awaitHookOutput(from, epilogue)
	}
	lastWords := a.settleHookOutput(from)
	if err != nil {
		return fmt.Errorf("%s on %s %w%s", h.Name, a.Share.Node, err, lastWords)
	}
	return nil
}

func (a *attempt) awaitHook(c *child, limit time.Duration, interrupted func() bool) error {
	a.inHook = true
	defer func() { a.inHook = false }()
	a.await(limit, func() bool { return c.ended || interrupted() })
	switch status := c.exitStatus(); {
	case !c.ended:
		_ = syscall.Kill(-c.pid, syscall.SIGKILL) // it may have just ended
		a.await(time.Second, c.done)
		return fmt.Errorf("did not finish in %s", limit)
	case status == hook.StatusUnusable:
		return hook.ErrUnusable
	case status != 0:
		return hookFailure(status)
	}
	return nil
}
