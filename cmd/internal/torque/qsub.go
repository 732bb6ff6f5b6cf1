package torque

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/submit"
	"github.com/torsion-hpc/torsion/cmd/internal/terminal"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const stdinName = "STDIN"

func qsub() cli.Command {
	return cli.Command{Name: "qsub", Usage: "[options] [SCRIPT | -- COMMAND...]", Run: runQsub,
		Help: `Submit a job and print its id. Without SCRIPT it is read from standard input.
Lines of the form "#PBS OPTIONS" above the first command count too; the command line wins.

  qsub -l nodes=2:ppn=8,walltime=4:00:00 job.pbs
  qsub -t 1-1000%50 sweep.pbs                 an array, 50 elements at a time
  qsub -W depend=afterok:41 next.pbs          only if job 41 succeeds
  echo make | qsub -d . -W block=true         wait, and exit with the job's status
  qsub -l select=2:ncpus=8:mpiprocs=2 -- ./run    a command, without a script
  qsub -I                                     a shell on a node`}
}

func runQsub(ctx context.Context, c *cli.Call) error {
	settings := request.DeclareSubmit(c.Flags)
	s, err := open(c, 0)
	if err != nil {
		return err
	}
	r, receipt, err := s.submit(ctx, *settings)
	if err != nil {
		return s.submitError(r, err)
	}
	// Workflow tools take whatever comes on either stream for the id.
	if term.IsTerminal(int(os.Stderr.Fd())) {
		for _, advice := range r.Advice {
			fmt.Fprintln(s.Stderr, "qsub:", advice)
		}
	}
	if r.Interactive {
		return s.attach(ctx, receipt, r)
	}
	if !r.Quiet {
		fmt.Fprintln(s.Stdout, receipt.ID.On(receipt.Server))
	}
	if r.Block {
		return s.block(ctx, receipt)
	}
	return nil
}

// submit makes one call for most jobs. It asks who the caller is only if the job or the site's filter needs that.
func (s *session) submit(ctx context.Context, settings []request.Setting) (r *request.Request, receipt api.Receipt, err error) {
	name, script, err := s.loadScript(settings)
	if err != nil {
		return nil, receipt, err
	}
	if text, given := request.Last(settings, "b"); given {
		if seconds, err := request.ParsePatience(text); err == nil { // Apply reports a bad one
			s.client.Patience = seconds
		}
	}
	forSlurm := writtenForSlurm(script, settings) // whatever lines the filter may add
	// A mistake is not reported yet, since the filter may mend it.
	r, err = s.compose(ctx, api.Identity{}, name, script, settings, forSlurm)
	if err == nil && !r.UsesIdentity && r.As == "" {
		r.Unfiltered = true
		receipt, err = s.client.Submit(ctx, &r.Submission)
		if !refused(err, api.FilterFirst) {
			return r, receipt, err
		}
	}
	identity, err := s.client.Identity(ctx)
	if err == nil && identity.SubmitFilter != "" {
		script, err = submit.Filter(ctx, s.Call, identity.SubmitFilter, script)
	}
	if err == nil {
		r, err = s.compose(ctx, identity, name, script, settings, forSlurm)
	}
	if err == nil {
		receipt, err = s.client.Submit(ctx, &r.Submission)
	}
	return r, receipt, err
}

func (s *session) newRequest(ctx context.Context, identity api.Identity) *request.Request {
	r := request.New(identity, time.Now())
	r.Site = sync.OnceValues(func() (spec.Spec, error) { return s.client.Settings(ctx) })
	r.Hosts = func() ([]string, error) { return submit.Hosts(ctx, s.client) }
	return r
}

// compose gathers the job from the command line, the script and the environment.
func (s *session) compose(ctx context.Context, identity api.Identity, name string, script []byte, settings []request.Setting, forSlurm bool) (*request.Request, error) {
	prefix, given := request.Last(settings, "C")
	if !given {
		prefix = cmp.Or(os.Getenv("PBS_DPREFIX"), "#PBS")
	}
	r := s.newRequest(ctx, identity)
	if err := r.ApplyDirectives(name, string(script), prefix); err != nil {
		return nil, err
	}
	if err := r.Apply(settings); err != nil {
		return nil, err
	}
	if !forSlurm {
		if err := r.CheckForeign(name, string(script), prefix, settings); err != nil {
			return nil, err
		}
	}
	if r.Patience != nil {
		s.client.Patience = *r.Patience
	}
	r.Script, r.SubmitArgs = script, strings.Join(s.Args, " ")
	if err := s.checkInteractive(r, name); err != nil {
		return nil, err
	}
	if forSlurm {
		return r, s.underSlurm(ctx, r, name, script)
	}
	return r, complete(r, name)
}

func complete(r *request.Request, scriptName string) error {
	if r.Name == "" {
		r.Name = filepath.Base(scriptName)
		if err := (job.Options{Name: r.Name}).Check(); err != nil {
			return &request.Misuse{Status: 2, Lead: "cannot form a valid job name from the script name", Cause: err.Error() + "; give one with -N"}
		}
	}
	if r.SlotLimit != nil && r.Indices.IsZero() {
		return &request.Misuse{Status: 2, Lead: "illegal -W value", Cause: "max_run_subjobs is for an array: give -J too"}
	}
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	r.Export(os.Environ())
	if err := r.Locate(cwd); err != nil {
		return err
	}
	r.NoteEarlierOutput()
	return r.Payload.Check()
}

// loadScript reads the operand or standard input. An interactive job needs neither.
func (s *session) loadScript(settings []request.Setting) (name string, script []byte, err error) {
	_, interactive := request.Last(settings, "I")
	_, command := request.Last(settings, "x")
	if command && (len(s.operands) != 1 || !isScript(s.operands[0])) {
		return stdinName, nil, nil
	}
	switch {
	case s.runsCommand():
		return stdinName, []byte("#!/bin/sh\nexec " + request.CommandLine(s.operands) + ` "$@"` + "\n"), nil
	case len(s.operands) > 1:
		return "", nil, s.Misuse("%q is a second operand: give the script's arguments with -F", s.operands[1])
	case len(s.operands) == 1 && s.operands[0] != "-":
		script, err = readScriptFile(s.operands[0])
		return s.operands[0], script, err
	case !interactive:
		script, err = request.ReadScript(os.Stdin)
	}
	return stdinName, script, err
}

// runsCommand reports whether the operands are PBS Pro's "-- COMMAND". One script there stays a script, as in TORQUE.
func (s *session) runsCommand() bool {
	if s.Flags.ArgsLenAtDash() != 0 || len(s.operands) == 0 {
		return false
	}
	return len(s.operands) > 1 || s.operands[0] != "-" && !isScript(s.operands[0])
}

func isScript(path string) bool {
	_, err := readScriptFile(path)
	return err == nil
}

func readScriptFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		cause := failure.Err.Error()
		return nil, fmt.Errorf("script file '%s' cannot be loaded - %s", request.Printable(path), strings.ToUpper(cause[:1])+cause[1:])
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("script not a file: %s is a folder", request.Printable(path))
	}
	return request.ReadScript(f)
}

// checkInteractive also replaces the script, of which an interactive job takes only the directives.
func (s *session) checkInteractive(r *request.Request, name string) error {
	switch {
	case r.Command && (!r.Interactive || len(s.operands) == 0):
		return s.Misuse("-x needs -I and a command")
	case r.X11 && !r.Interactive:
		return s.Misuse("-X needs -I: only a qsub that stays can forward X11")
	case !r.Interactive:
		return nil
	case !r.Indices.IsZero():
		return s.Misuse("an interactive job cannot be an array")
	case !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())):
		return s.Failf(1, "standard input and output must be a terminal for interactive job submission")
	}
	if r.X11 {
		if err := terminal.CheckDisplay(); err != nil {
			return err
		}
	}
	switch {
	case !r.Command && s.runsCommand():
		r.Script = []byte(request.CommandLine(s.operands))
	case !r.Command:
		r.Script = nil
	case name != stdinName:
		path, err := filepath.Abs(name)
		r.Script = []byte(shellquote.Join(path))
		return err
	case len(s.operands) == 1:
		r.Script = []byte(s.operands[0])
	default:
		r.Script = []byte(shellquote.Join(s.operands...))
	}
	return nil
}

// attach ends with 0 whatever the job's status, as TORQUE does, unless block=true asks for that.
func (s *session) attach(ctx context.Context, receipt api.Receipt, r *request.Request) error {
	status, err := terminal.Attach(ctx, s.client, receipt, r.X11)
	if err != nil || !r.Block || status == 0 {
		return err
	}
	return &cli.Exit{Status: cmp.Or(status&255, 1)}
}

// refusal is what a server's refusal and one made on its behalf have in common.
type refusal interface {
	error
	ExitStatus() int
}

func (s *session) submitError(asked *request.Request, err error) error {
	// The server decides whether root may submit, but TORQUE's qsub says it without a number.
	if r, ok := errors.AsType[*api.Error](err); ok && r.Code == api.BadUser && asked != nil && isRootsOwn(asked) {
		return &cli.Exit{Status: 1, Message: r.Cause}
	}
	if r, ok := errors.AsType[refusal](err); ok && !refused(err, api.Unreachable) {
		return s.Failf(r.ExitStatus(), "submit error (%v)", r)
	}
	return s.misuse(err)
}

// isRootsOwn reports whether root submits for itself. With -P it does unless the name is a user's, who is not refused.
func isRootsOwn(r *request.Request) bool {
	return os.Geteuid() == 0 && (r.As == "" || r.As == "root" || r.OrAccount)
}

// block waits for the job and ends with its status, modulo 256.
func (s *session) block(ctx context.Context, receipt api.Receipt) error {
	if err := s.Stdout.Flush(); err != nil {
		return err
	}
	if os.Getenv(api.RetryVariable) == "" {
		s.client.Patience = max(s.client.Patience, time.Hour) // the job outlives the server's maintenance
	}
	j, err := s.client.Await(ctx, receipt.ID)
	id := receipt.ID.On(receipt.Server)
	switch {
	case err != nil:
		return err
	case j.ExitStatus == nil:
		return s.Failf(1, "job %s was deleted before it ran", id)
	case *j.ExitStatus >= 0 && *j.ExitStatus <= 255:
		if j.Attempt != nil && j.Attempt.Undelivered != "" {
			return s.Failf(*j.ExitStatus, "job %s: %s", id, request.Printable(j.Comment))
		}
		return &cli.Exit{Status: *j.ExitStatus}
	}
	return s.Failf(cmp.Or(*j.ExitStatus&255, 1), "job %s ended with exit_status %d: %s", id, *j.ExitStatus, request.Printable(j.Comment))
}
