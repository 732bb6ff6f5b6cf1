package pbs

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestExitStatusesAreTORQUEs(t *testing.T) {
	for want, exits := range map[int][]job.Exit{
		0:   {{}},
		7:   {{Code: 7}},
		74:  {job.ExitOutputLost.Exit()},
		139: {{Kind: job.ExitSignalled, Signal: 11}},
		153: {job.ExitOverFileSize.Exit()},
		254: {job.ExitNoShell.Exit()},
		265: {{Kind: job.ExitDeleted, Signal: job.SignalKill}},
		266: {{Kind: job.ExitSignalSent, Signal: 10}},
		271: {job.ExitStopped.Exit(), job.ExitDeleted.Exit(), job.ExitPreempted.Exit()},
		-1:  {job.ExitStartFailed.Exit()},
		-2:  {job.ExitPrologueRefused.Exit()},
		-3:  {job.ExitNotStarted.Exit()},
		-4:  {job.ExitLost.Exit(), {Kind: "of a later release"}},
		-10: {job.ExitOverMemory.Exit()},
		-11: {job.ExitOverWalltime.Exit()},
		-12: {job.ExitOverCPUTime.Exit()},
	} {
		for _, e := range exits {
			if got := ExitStatus(e); got != want {
				t.Errorf("%+v has status %d, want %d", e, got, want)
			}
		}
	}
}

func TestEveryStatusReadsBackAsItself(t *testing.T) {
	for _, cause := range []job.Cause{"", job.ScriptEnded, job.Stopped, job.OverLimit, job.Rejected, job.Lost} {
		for status := -30; status < 400; status++ {
			e := ParseExitStatus(status, cause)
			if ExitStatus(e) != status || e.Succeeded() != (status == 0) {
				t.Errorf("status %d with cause %q is read as %+v", status, cause, e)
			}
		}
	}
	if e := ParseExitStatus(74, job.ScriptEnded); e != (job.Exit{Code: 74}) {
		t.Errorf("a script's own 74 is read as %+v", e)
	}
}
