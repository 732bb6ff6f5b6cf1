package supervisor

import (
	"os"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
)

// finishLost finishes an attempt whose supervisor has died. It saves what is in the pipes,
// ends the job's processes, and runs the epilogues that have not been started.
// If the attempt had its result before then, that stands.
func (a *attempt) finishLost() {
	outcome, decided := a.Folder.Outcome()
	if decided {
		a.Lost = &outcome
	}
	a.progress = *a.Lost
	a.progress.Result = nil
	a.Interactive = false // the terminal went with the supervisor
	a.reopenOutput()
	a.verdict = a.Lost.Result
	a.output.Adopt(a.scriptSource())
	for _, h := range slices.Concat(a.Prologues, a.Epilogues) {
		a.output.Adopt(capture.Source{Name: h.Name})
		a.hooks.awaitOrphan(h)
	}
	a.Folder.EndRemains(a.Cgroups)
	a.output.Flush(a.output.Pipes())
	a.flushScriptOutput()
	if decided {
		a.note("%s restarted, or the job's supervisor there was killed, during the epilogues; some of their output may be missing", a.Share.Node)
	} else {
		a.output.AddLine(a.Wording.Killed(a.verdict.Message + "; the end of its output may be missing"))
	}

	if len(a.Epilogues) > 0 {
		if err := a.makeCgroup(); err != nil {
			a.addEvent(job.Event{Kind: job.EventUnlimitedEpilogues, Detail: err.Error()})
		}
		if err := a.makeSurroundings(); err != nil {
			a.note("%v", err)
		}
	}
	a.madeTmp = !a.StagesInTmpDir
	a.epilogues()
}

// reopenOutput discards the output if its files cannot be had, because the epilogues must run all the same.
func (a *attempt) reopenOutput() {
	err := a.openOutput()
	if a.output.Stdout != nil {
		return
	}
	if err != nil {
		a.addEvent(job.Event{Kind: job.EventAppendFailed, Detail: err.Error()})
	} else {
		a.note("%s", a.verdict.Message)
	}
	null, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0) // without it each write fails, to the same effect
	a.output.UseDevice(a.Stdout.Name, null)
}
