package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// startWithoutLogin runs the script itself. No shell comes between, since sh would drop
// the functions that bash exports, such as module.
func (a *attempt) startWithoutLogin(spec process.Spec, arguments []string) (*process.Child, error) {
	stdin, err := a.openStdin()
	if err != nil {
		a.failOnPath(fmt.Errorf("cannot read the input: %w", err))
		return nil, err
	}
	defer stdin.Close()
	spec.Streams, err = a.output.Connect(a.scriptSource())
	if err != nil {
		return nil, err
	}
	defer spec.Streams.Close()
	spec.Streams.Stdin = stdin
	spec.Env = a.Environment.List()
	spec.Path = a.Folder.File(runfolder.Script)
	spec.Args = append([]string{spec.Path}, arguments...)
	script, err := a.processes.children.Start(spec)
	if errors.Is(err, syscall.ENOEXEC) { // it has no #! line
		spec.Path = a.Shell
		spec.Args = append([]string{a.Shell}, spec.Args...)
		return a.processes.children.Start(spec)
	}
	if unusable(err) {
		a.decide(job.Rejected, job.ExitNoShell, "cannot run the interpreter that the script's #! line names: %v", err)
	}
	return script, err
}

func (a *attempt) openStdin() (*os.File, error) {
	path := a.Launch.Stdin
	if path == "" || path == os.DevNull {
		return os.Open(os.DevNull)
	}
	var file *os.File
	err := a.asUser(func() (err error) {
		file, _, err = transfer.OpenRegular(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// sayKilled is in the words of the job's dialect.
func (a *attempt) sayKilled(reason string) {
	lines := a.LastLines.For(a.verdict.Exit.Kind, reason, time.Now())
	if lines == nil {
		lines = []string{a.Wording.Killed(reason)}
	}
	for _, line := range lines {
		a.output.AddLine(line)
	}
}
