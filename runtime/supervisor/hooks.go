package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/hook"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// siteHook is a hook with its name in the configuration.
type siteHook struct {
	name string
	*spec.Hook
}

func (h siteHook) asUser() bool { return strings.Contains(h.name, "User") }

// hookFailure is a hook's exit status, which is not 0.
type hookFailure int

func (f hookFailure) Error() string { return "exited with status " + strconv.Itoa(int(f)) }

func (a *attempt) prologues() {
	hooks := []siteHook{{"prologue", a.Site.Prologue}, {"prologueUser", a.Site.PrologueUser}}
	if a.Rank > 0 {
		hooks = []siteHook{{"prologueParallel", a.Site.PrologueParallel}, {"prologueUserParallel", a.Site.PrologueUserParallel}}
	}
	for _, h := range hooks {
		if h.Hook == nil || a.verdict != nil {
			continue
		}
		j := a.Job
		err := a.runHook(h, func() bool { return a.verdict != nil }, a.requested(), j.Queue, j.Account, a.Folder.File(runfolder.Script))
		switch {
		case err == nil:
		case errors.Is(err, hookFailure(1)):
			a.decide(job.Rejected, job.StatusPrologue, "%v", err)
		case h.asUser() && !errors.Is(err, hook.ErrUnusable): // what fails with one user's rights says nothing of the node
			a.decide(job.Postponed, job.StatusRetry, "%v", err)
		default:
			a.decide(job.NodeFault, job.StatusRetry, "%v", err)
		}
	}
}

// epilogues run after a failed prologue too, which may have left something to undo.
func (a *attempt) epilogues() {
	hooks := []siteHook{{"epilogueUser", a.Site.EpilogueUser}, {"epilogue", a.Site.Epilogue}}
	if a.Rank > 0 {
		hooks = []siteHook{{"epilogueUserParallel", a.Site.EpilogueUserParallel}, {"epilogueParallel", a.Site.EpilogueParallel}}
	}
	for _, h := range hooks {
		if h.Hook == nil || a.abandoned && h.asUser() {
			continue
		}
		j, u := a.Job, a.progress.Usage
		used := fmt.Sprintf("cput=%s,vmem=%dkb,walltime=%s,mem=%dkb,energy_used=0",
			resource.Seconds(u.CPU), u.VMem>>10, resource.Seconds(u.Wall), u.Mem>>10)
		err := a.runHook(h, func() bool { return false }, strconv.Itoa(a.progress.Session), a.requested(), used,
			j.Queue, j.Account, strconv.Itoa(a.verdict.Status), a.Folder.File(runfolder.Script))
		if err != nil {
			a.note("%v", err)
		}
		a.killAll()
	}
}

func (a *attempt) requested() string {
	var list []string
	for name, text := range a.Job.Resources.All() {
		list = append(list, name+"="+text)
	}
	if nodes := a.Job.Resources.Nodes; nodes != "" {
		list = append(list, "neednodes="+string(nodes))
	}
	return strings.Join(list, ",")
}

// runHook gives the hook TORQUE's first four arguments, then more. Its output joins the job's.
func (a *attempt) runHook(h siteHook, interrupted func() bool, more ...string) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	j := a.Job
	args, err := hook.Command(*h.Hook, a.Folder.File(h.name), a.Local)
	if args == nil && err == nil {
		return nil
	}
	env := runfolder.Environment{"PATH": runfolder.SystemPath, "LANG": "C"}
	maps.Copy(env, a.Site.Environment)
	maps.Copy(env, a.Allocation())
	env["PBS_MSHOST"], env["PBS_RESOURCE_NODES"], env["PBS_TMPDIR"] = j.Attempt.Parts[0].Node, string(j.Resources.Nodes), a.TmpDir
	if h.asUser() {
		env["HOME"], env["USER"], env["LOGNAME"], env["TMPDIR"] = a.User.Home, a.User.Name, a.User.Name, a.TmpDir
	}
	stdout, passOn := a.spoolFor(runfolder.Stdout, a.stdout)
	defer passOn()
	stderr := stdout
	if a.Joined(runfolder.Stdout) != a.Joined(runfolder.Stderr) {
		stderr, passOn = a.spoolFor(runfolder.Stderr, a.stderr)
		defer passOn()
	}
	var c *child
	said := a.lastWords()
	if err == nil {
		args = append(append(args, j.ID.On(a.Server), j.Owner, j.Group, j.Name), more...)
		c, err = a.spawn(command{path: args[0], args: args, env: env, dir: "/", files: [3]*os.File{null, stdout, stderr}, site: !h.asUser()})
	}
	if err == nil {
		err = a.awaitHook(c, h.Timeout.Std(), interrupted)
	}
	if err != nil {
		return fmt.Errorf("%s on %s %w%s", h.name, a.Share().Node, err, said())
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
