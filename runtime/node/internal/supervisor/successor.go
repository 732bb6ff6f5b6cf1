package supervisor

import (
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// succeed finishes an attempt whose supervisor has died. It saves what is in the pipes,
// ends the job's processes, and runs the epilogues that have not been started.
func (a *attempt) succeed() {
	a.progress = *a.Lost
	a.progress.Result = nil
	a.Interactive = false // the terminal went with the supervisor
	a.reopenOutput()
	a.verdict = a.Lost.Result
	a.adoptPipes(source{name: runfolder.Script, limit: a.FileSize.Bytes()})
	for _, h := range slices.Concat(a.Prologues, a.Epilogues) {
		a.adoptPipes(source{name: h.Name})
		a.awaitOrphan(h)
	}
	a.Folder.EndRemains(a.Cgroups)
	a.flush(a.pipes)
	a.settleOutput()
	a.say("=>> PBS: job killed: %s; the end of its output may be missing", a.verdict.Message)

	if len(a.Epilogues) > 0 {
		if err := a.confine(); err != nil {
			a.note("the epilogues run without the job's limits: %v", err)
		}
	}
	a.madeTmp = !a.StagesInTmpDir
	a.epilogues()
}

// reopenOutput discards the output if its files cannot be had, because the epilogues must run all the same.
func (a *attempt) reopenOutput() {
	err := a.openOutput()
	if a.stdout != nil {
		return
	}
	if err != nil {
		a.note("cannot add to the output: %v", err)
	} else {
		a.note("%s", a.verdict.Message)
	}
	null, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0) // without it each write fails, to the same effect
	a.stdout = &sink{name: a.Stdout.Name, file: null}
	a.stderr = a.stdout
}

// adoptPipes takes up a source's pipes, which keep their content for as long as a process has them open.
func (a *attempt) adoptPipes(from source) {
	for _, to := range a.sinks() {
		reader, err := openReader(a.pipePath(from.name, to))
		if err == nil {
			a.startPipe(from, reader, to)
		}
	}
}

// awaitOrphan lets a hook that the dead supervisor had started run to its end, or to its timeout.
func (a *attempt) awaitOrphan(h runfolder.Hook) {
	text, _ := os.ReadFile(a.Folder.File(startMark(h))) // the hook may not have started
	pid, err := strconv.Atoi(string(text))
	if err != nil || !slices.Contains(a.Folder.Marked(), pid) {
		return
	}
	gone := func() bool {
		p, ok := proc.Read(pid)
		return !ok || p.Zombie
	}
	if !a.poll(h.Timeout.Std, time.Now(), gone) {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // it may have just ended
		a.note("%s on %s did not finish in %s", h.Name, a.Share.Node, h.Timeout.Std())
	}
}

// startMark names a file of the run folder that exists once a hook may have started, and then holds its pid.
func startMark(h runfolder.Hook) string { return h.Name + ".started" }
