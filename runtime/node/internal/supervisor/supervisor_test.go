package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/node/internal/pool"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// TestMain lets the test program stand in for torsion-node, of which the pool starts copies.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == pool.SupervisorCommand:
		err = Serve()
	case len(os.Args) > 1 && os.Args[1] == process.LimitCommand:
		err = process.ExecLimited(os.Args[2:])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// part is a job under a real supervisor, for which the test is the mom.
type part struct {
	*testing.T
	order *runfolder.Order
	pool  *pool.Pool
	pid   int // of the supervisor
	conn  *link.Conn
}

func newPart(t *testing.T, script string) *part {
	t.Parallel()
	dir := t.TempDir()
	j := &job.Job{ID: job.NewID(7), WorkDir: dir}
	j.Name, j.Owner, j.Group, j.Queue = "a job", "alice", "lab", "batch"
	j.Stdout, j.Stderr = job.Path{Path: "out"}, job.Path{Path: "err"}
	j.Attempt = &job.Attempt{Number: 1, Parts: []job.Part{{Share: job.Share{Node: "n1", Slots: idset.Of(0, 1)}}}}
	o := &runfolder.Order{
		Version: runfolder.Version, Server: "head", Cookie: "cookie", TmpDir: filepath.Join(dir, "tmp"),
		Start: link.Start{Job: j, Payload: job.Payload{Script: []byte("#!/bin/sh\n" + script + "\n")}},
		User:  asuser.Identity{User: account.User{Name: "alice", UID: uint32(os.Getuid()), Home: dir, Shell: "/bin/sh"}, GID: uint32(os.Getgid())},
	}
	o.Folder = runfolder.In(dir, "store", o.Key())
	p := &part{T: t, order: o}
	p.pool = pool.New(func(pid int) error {
		p.pid = pid
		return nil
	})
	p.pool.Close() // so that it keeps no idle supervisor
	return p
}

func (p *part) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *part) start() {
	conn, err := p.pool.Hand(p.Context(), p.order, func() {})
	p.check(err)
	p.follow(conn)
}

func (p *part) follow(conn *link.Conn) {
	p.conn = conn
	p.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	p.Cleanup(func() {
		conn.Close()
		p.request(runfolder.Request{Kill: true})
		p.until(func() bool { return !p.order.Folder.Live() })
	})
}

func (p *part) request(r runfolder.Request) {
	if c, err := p.order.Folder.Dial(r); err == nil {
		c.Close()
	}
}

func (p *part) until(done func() bool) {
	p.Helper()
	for began := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			p.Fatal("waited in vain")
		}
	}
}

func (p *part) await(stage job.Stage) link.Progress {
	p.Helper()
	for {
		progress, err := link.Receive[link.Progress](p.conn, link.MaxReport)
		p.check(err)
		if progress.Stage >= stage {
			return progress
		}
	}
}

func (p *part) ends(cause job.Cause, exit job.Exit) {
	p.Helper()
	if r := p.await(job.Exited).Result; r.Cause != cause || r.Exit != exit {
		p.Fatalf("the result is %+v, want %s with %+v; stderr: %s", r, cause, exit, p.output(runfolder.Stderr))
	}
}

func (p *part) output(stream string) string {
	text, _ := os.ReadFile(p.order.Folder.File(stream)) // it is not there before the start
	return string(text)
}

func (p *part) wrote(stream, want string) {
	p.Helper()
	if got := p.output(stream); got != want {
		p.Errorf("%s is %q, want %q", stream, got, want)
	}
}

// printedPID waits for the script to print a pid on its first line.
func (p *part) printedPID() int {
	p.until(func() bool { return strings.Contains(p.output(runfolder.Stdout), "\n") })
	var pid int
	_, err := fmt.Sscan(p.output(runfolder.Stdout), &pid)
	p.check(err)
	return pid
}

func (p *part) isGone(pid int) {
	p.Helper()
	if left, ok := proc.Read(pid); ok && !left.Zombie {
		p.Errorf("process %d is left", pid)
	}
}

func (p *part) task(cookie, line string) (status int, output string) {
	task := &api.Task{ID: cookie + line, Cookie: cookie, Shell: true, Words: [][]byte{[]byte(line)}, Variables: p.order.Environment().Variables()}
	var out strings.Builder
	dial := func(context.Context) (net.Conn, error) { return p.order.Folder.Dial(runfolder.Request{Task: task}) }
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	defer cancel()
	status, err := channel.Client{Dial: dial, Stdout: &out, Stderr: &out}.Run(ctx, channel.New())
	p.check(err)
	return status, out.String()
}

func hookOf(script string) *spec.Hook {
	return &spec.Hook{Script: "#!/bin/sh\n" + script + "\n", Timeout: 60}
}

func TestScriptRunsOnceAndItsEndIsRecorded(t *testing.T) {
	p := newPart(t, `echo $PBS_JOBID $(cat $PBS_NODEFILE); touch $TMPDIR/x; echo trouble >/dev/stderr; exit 3`)
	p.start()
	p.ends(job.ScriptEnded, job.Exit{Code: 3})
	if end, ok := p.order.Folder.End(); !ok || end.Result.Exit.Code != 3 || !end.HasFiles {
		t.Errorf("the record has %+v", end)
	}
	if _, err := os.Stat(p.order.TmpDir); err == nil {
		t.Error("TMPDIR is left")
	}
	p.start()
	if progress, err := link.Receive[link.Progress](p.conn, link.MaxReport); !errors.Is(err, io.EOF) {
		t.Errorf("a second order gets %+v, %v", progress, err)
	}
	p.wrote(runfolder.Stdout, "7.head n1 n1\n")
	p.wrote(runfolder.Stderr, "trouble\n")
}

func TestScriptTaskAndOwnersHookAreConfinedAlike(t *testing.T) {
	const show = `echo $(umask) $(ulimit -t) $(cat /proc/self/oom_score_adj)`
	const confined = "0027 500 1000\n"
	p := newPart(t, show+`; while test ! -e done; do sleep 0.02; done`)
	p.order.Job.Umask = new(0o027)
	p.order.Job.Resources.PCPUTime = 500
	p.order.Site.Prologue = hookOf(show)
	p.order.Site.PrologueUser = hookOf(show)
	p.start()
	p.await(job.Running)
	if status, output := p.task("cookie", show+"; echo $PBS_TASKNUM; exit 4"); status != 4 || output != confined+"2\n" {
		t.Errorf("the task ends with %d after %q", status, output)
	}
	if status, output := p.task("stale", "echo ran"); status != 254 || !strings.Contains(output, "not part of the job's current run") {
		t.Errorf("a task of another run ends with %d after %q", status, output)
	}
	p.check(os.WriteFile(filepath.Join(p.order.User.Home, "done"), nil, 0o600))
	p.ends(job.ScriptEnded, job.Exit{})
	site, owners, _ := strings.Cut(p.output(runfolder.Stdout), "\n")
	if !strings.HasPrefix(site, "0022 ") || strings.Contains(site, " 500 ") || owners != confined+confined {
		t.Errorf("the site's hook has %q, and the owner's hook and the script %q", site, owners)
	}
}

func TestWalltimeHoldsWithoutAMom(t *testing.T) {
	p := newPart(t, `printf 'half a line' >&2; exec sleep 600`)
	p.order.Job.Resources.Walltime = 600
	p.start()
	p.until(func() bool { return p.output(runfolder.Stderr) != "" })
	p.conn.Close()
	p.request(runfolder.Request{Amend: &link.Amend{Walltime: time.Nanosecond}})
	p.until(func() bool { return !p.order.Folder.Live() })
	if end, ok := p.order.Folder.End(); !ok || end.Result.Exit.Kind != job.ExitOverWalltime {
		t.Errorf("the record has %+v", end)
	}
	if text := p.output(runfolder.Stderr); !strings.HasPrefix(text, "half a line\n=>> PBS: job killed: walltime ") {
		t.Errorf("stderr is %q", text)
	}
}

func TestStopKillsWhatIgnoresTermOrHasLeftTheSession(t *testing.T) {
	p := newPart(t, `trap '' TERM; (setsid sleep 600 & echo $!); exec sleep 600`)
	p.start()
	daemon := p.printedPID()
	p.request(runfolder.Request{Amend: &link.Amend{Stop: &job.Stop{Reason: "deleted", Grace: 1}}})
	p.ends(job.Stopped, job.Exit{Kind: job.ExitStopped, Signal: job.SignalKill})
	p.isGone(daemon)
	p.wrote(runfolder.Stderr, "=>> PBS: job killed: deleted\n")
}

func TestEpilogueFollowsAPrologueThatRefuses(t *testing.T) {
	p := newPart(t, `echo the script`)
	p.order.Site.Prologue = hookOf(`echo "$1|$2|$3|$4|$6"; echo no licence >&2; exit 1`)
	p.order.Site.Epilogue = hookOf(`echo "$8|${10}"`)
	p.start()
	p.ends(job.Rejected, job.ExitPrologueRefused.Exit())
	p.wrote(runfolder.Stdout, "7.head|alice|lab|a job|batch\nbatch|-2\n")
	p.wrote(runfolder.Stderr, "no licence\n=>> PBS: job not started: prologue on n1 exited with status 1: no licence\n")
}

func TestMissingHomeAndHook(t *testing.T) {
	for name, c := range map[string]struct {
		options runfolder.JobOptions
		cause   job.Cause
		exit    job.Exit
	}{
		"a missing hook is the node's fault": {runfolder.JobOptions{HomeOptional: true}, job.NodeFault, job.ExitNotStarted.Exit()},
		"a missing home is waited for":       {runfolder.JobOptions{SkipMissingHooks: true}, job.Postponed, job.ExitNotStarted.Exit()},
		"both may be allowed":                {runfolder.JobOptions{SkipMissingHooks: true, HomeOptional: true}, job.ScriptEnded, job.Exit{}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPart(t, `test . -ef "$TMPDIR"`)
			p.order.JobOptions = c.options
			p.order.User.Home += "/missing"
			p.order.Site.Prologue = &spec.Hook{Path: p.order.User.Home, Timeout: 60}
			p.start()
			p.ends(c.cause, c.exit)
		})
	}
}

func TestSuccessorEndsWhatAKilledSupervisorLeft(t *testing.T) {
	p := newPart(t, `echo $$; exec sleep 600`)
	p.order.Site.Epilogue = hookOf(`echo epilogue "${10}"`)
	p.start()
	script := p.printedPID()
	p.killSupervisor()
	p.startSuccessor()
	p.ends(job.Lost, job.ExitLost.Exit())
	p.isGone(script)
	p.wrote(runfolder.Stdout, fmt.Sprintf("%d\nepilogue -4\n", script))
}

func TestResultOutlivesASupervisorKilledInAnEpilogue(t *testing.T) {
	for name, c := range map[string]struct {
		script   string
		powerCut bool
		cause    job.Cause
		exit     job.Exit
		stdout   string
	}{
		"success":     {script: "echo done", cause: job.ScriptEnded, stdout: "done\nfirst\nsecond 0\n"},
		"failure":     {script: "exit 3", cause: job.ScriptEnded, exit: job.Exit{Code: 3}, stdout: "first\nsecond 3\n"},
		"output gone": {script: "echo done", powerCut: true, cause: job.Lost, exit: job.ExitLost.Exit(), stdout: "second -4\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPart(t, c.script)
			release := filepath.Join(p.order.User.Home, "release")
			p.order.Site.EpilogueUser = hookOf(`echo first; until test -e ` + release + `; do sleep 0.02; done`)
			p.order.Site.Epilogue = hookOf(`echo second "${10}"`)
			p.start()
			p.until(func() bool { return strings.Contains(p.output(runfolder.Stdout), "first") })
			p.killSupervisor()
			p.check(os.WriteFile(release, nil, 0o600))
			if c.powerCut {
				p.check(os.Truncate(p.order.Folder.File(runfolder.Stdout), 0))
			}
			p.startSuccessor()
			p.ends(c.cause, c.exit)
			p.wrote(runfolder.Stdout, c.stdout)
			if !c.powerCut {
				p.wrote(runfolder.Stderr, "")
			}
		})
	}
}

func (p *part) killSupervisor() {
	p.check(syscall.Kill(p.pid, syscall.SIGKILL))
	p.until(func() bool { return !p.order.Folder.Live() })
}

func (p *part) startSuccessor() {
	conn, err := p.pool.Spawn()
	p.check(err)
	p.follow(conn)
	lost := link.Progress{Key: p.order.Key(), Result: &job.Result{Cause: job.Lost, Exit: job.ExitLost.Exit(), Message: "lost"}}
	p.check(p.order.SendLost(conn, lost, true))
}
