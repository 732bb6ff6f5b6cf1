package supervisor

import (
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// mostLost is how much of a stream may be lost before the job is ended. A disk
// that is full for a moment should not cost a long job more than some lines of its log.
const mostLost = 1 << 20

func (a *attempt) scriptSource() capture.Source {
	return capture.Source{Name: runfolder.Script, AsOwner: true, Limit: a.FileSize.Bytes()}
}

func (a *attempt) openOutput() error {
	if a.Rank == 0 && a.Interactive {
		return a.openTerminal()
	}
	stdout, err := a.openSink(a.Stdout)
	if stdout == nil {
		return err
	}
	stderr := stdout
	if a.Stderr != a.Stdout {
		stderr, err = a.openSink(a.Stderr)
	}
	if stderr == nil {
		_ = a.output.CloseSink(stdout) // nothing has been written
		return err
	}
	a.output.Stdout = stdout
	a.output.Stderr = stderr
	return nil
}

// openSink returns neither sink nor error if it has reached a verdict.
func (a *attempt) openSink(stream runfolder.Output) (*capture.Sink, error) {
	if stream.Direct == "" {
		return a.output.OpenSpooled(stream.Name)
	}
	var sink *capture.Sink
	afresh := stream.Afresh && a.Lost == nil
	err := a.asUser(func() (err error) {
		sink, err = capture.OpenDirect(stream, a.OutputMode, afresh)
		return err
	})
	if err != nil {
		a.failOnPath(fmt.Errorf("cannot keep the output: %w", err))
		return nil, nil
	}
	a.output.GuardSpool(sink)
	return sink, nil
}

// writeFailed ends the job at once if the script's output has met a limit, or much of it is lost.
func (a *attempt) writeFailed(p *capture.Pipe) {
	if p.Name == runfolder.Script && (p.OverLimit() || p.Lost > mostLost) {
		a.reportLoss(p)
	}
}

func (a *attempt) reportLoss(p *capture.Pipe) {
	if p.Failure == nil || p.Reported {
		return
	}
	p.Reported = true
	var flood *capture.FloodError
	switch {
	case errors.Is(p.Failure, capture.ErrFileLimit):
		a.failOutput(job.ExitOverFileSize, a.Wording.OverFileSize(a.FileSize.Bytes()))
	case !errors.As(p.Failure, &flood):
		a.failOutput(job.ExitOutputLost, p.Loss())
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

// flushScriptOutput writes the last of the script's output once its processes are gone, and accounts for any that is missing.
func (a *attempt) flushScriptOutput() {
	pipes := a.output.PipesOf(runfolder.Script)
	a.output.Flush(pipes)
	for _, p := range pipes {
		a.reportLoss(p)
	}
	if a.flood == nil || a.flood.Keep == 0 {
		return
	}
	keep := a.flood.Keep
	for _, s := range a.output.Sinks() {
		if a.output.Truncate(s, keep) {
			a.verdict.Message += fmt.Sprintf("; only the first %d kb of %s are kept", keep>>10, s.Name)
		}
	}
}

// syncOutput sees that what is written in place has arrived, which otherwise only closing the files tells.
func (a *attempt) syncOutput() {
	for _, s := range a.output.Sinks() {
		if err := a.output.SyncSink(s); err != nil {
			a.failOutput(job.ExitOutputLost, fmt.Sprintf("the end of %s may be lost: %v", s.Name, err))
			a.output.AddLine(a.Wording.Failed(a.verdict.Message))
		}
	}
}

// closeOutput ends the pipes and closes the files.
func (a *attempt) closeOutput() {
	for _, p := range a.output.Pipes() {
		err := p.Close(a.processes.children)
		if err != nil {
			a.note("cannot discard the output of what %s left running: %v", p.Name, err)
		}
	}
	for _, s := range a.output.Sinks() {
		err := a.output.CloseSink(s)
		if err == nil {
			continue
		}
		text := fmt.Sprintf("the end of %s may be lost: %v", s.Name, err)
		a.failOutput(job.ExitOutputLost, text)
		if s != a.output.Stderr {
			a.output.AddLine(a.Wording.Notice(text))
		}
	}
}
