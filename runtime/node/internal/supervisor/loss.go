package supervisor

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// mostLost is how much of a stream may be lost before the job is ended. A disk
// that is full for a moment should not cost a long job more than some lines of its log.
const mostLost = 1 << 20

// writeFailed ends the job at once if the script's output has met a limit, or much of it is lost.
func (a *attempt) writeFailed(p *pipe, lost int, err error) {
	p.lost += int64(lost)
	overLimit := errors.Is(err, errFileLimit) || errors.As(err, new(*floodError))
	if p.failure == nil || overLimit {
		p.failure = err
	}
	if p.ofScript() && (overLimit || p.lost > mostLost) {
		a.reportLoss(p)
	}
}

// loss says what a pipe with a failure has lost, and why.
func (p *pipe) loss() string {
	cause := p.failure
	var ofFile *fs.PathError
	if p.to.spooled && errors.As(cause, &ofFile) {
		cause = fmt.Errorf("write to the node's spool: %w", ofFile.Err)
	}
	if p.lost == 0 {
		return fmt.Sprintf("the end of %s was lost: %v", p.to.name, cause)
	}
	return fmt.Sprintf("%d bytes of %s were lost: %v", p.lost, p.to.name, cause)
}

func (a *attempt) reportLoss(p *pipe) {
	if p.failure == nil || p.reported {
		return
	}
	p.reported = true
	var flood *floodError
	switch {
	case errors.Is(p.failure, errFileLimit):
		a.failOutput(job.ExitOverFileSize, a.overFileText())
	case !errors.As(p.failure, &flood):
		a.failOutput(job.ExitOutputLost, p.loss())
	case a.flood == nil: // the other stream may meet the guard too
		a.flood = flood
		a.failOutput(job.ExitOverFileSize, flood.Error())
	}
}

// failOutput makes the job fail for output that it has lost. If it has failed already, it adds to the reason.
func (a *attempt) failOutput(kind job.ExitKind, text string) {
	if a.verdict == nil || a.verdict.Cause == job.ScriptEnded {
		a.overLimit(kind, "%s", text)
		return
	}
	a.note("%s", text)
	if a.verdict.Message != "" {
		text = a.verdict.Message + "; " + text
	}
	a.verdict.Message = text
}

// settleOutput writes the last of the script's output once its processes are gone, and accounts for any that is missing.
func (a *attempt) settleOutput() {
	pipes := a.pipesOf(runfolder.Script)
	a.flush(pipes)
	for _, p := range pipes {
		a.reportLoss(p)
	}
	if a.flood == nil || a.flood.keep == 0 {
		return
	}
	keep := a.flood.keep
	for _, s := range a.sinks() {
		wasCut := make(chan bool, 1)
		if a.inBackground(transfer.Stall, func() { wasCut <- s.cut(keep) }) && <-wasCut {
			a.verdict.Message += fmt.Sprintf("; only the first %d kb of %s are kept", keep>>10, s.name)
		}
	}
}
