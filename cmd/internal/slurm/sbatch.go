package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/submit"
	"github.com/torsion-hpc/torsion/runtime/api"
	pbsrequest "github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// badOption is sbatch's exit status for an option that it cannot read.
const badOption = 255

func sbatch() cli.Command {
	return cli.Command{Name: "sbatch", Usage: "[options] [SCRIPT [ARGUMENT...]]", Run: runSbatch,
		Help: `Submit a job as Slurm does, and print its id. Without SCRIPT it is read from standard input.
Lines of the form "#SBATCH OPTIONS" above the first command count too. SBATCH_* variables win over
them, and the command line over both.

  sbatch -N 2 --ntasks-per-node=8 -t 4:00:00 job.sh
  sbatch --array=1-1000%50 sweep.sh           an array, 50 elements at a time
  sbatch --dependency=afterok:41 next.sh      only if job 41 succeeds
  sbatch --wait --wrap make                   wait, and exit with the job's status`}
}

// batch is one run of sbatch.
type batch struct {
	*cli.Call
	client *api.Client
	caller request.Caller
	// source names the script in messages, and name is the job's by default.
	source, name string
	script       []byte
	arguments    []string
	// identity is zero until the job or the site's filter needs it.
	identity       api.Identity
	filterAddedPBS bool
}

func runSbatch(ctx context.Context, c *cli.Call) error {
	b := &batch{Call: c}
	if err := b.load(); err != nil {
		return err
	}
	var err error
	if b.client, err = api.FromEnvironment(); err != nil {
		return err
	}
	if b.caller, err = submit.Caller(ctx, b.client); err != nil {
		return err
	}
	r, receipt, err := b.submit(ctx)
	if err != nil {
		return call.Refused(c, "Batch job submission failed", err)
	}
	if r.TestOnly {
		submit.PrintTrial(c, receipt)
		return nil
	}
	b.announce(r, receipt)
	if r.Wait {
		return b.wait(ctx, receipt.ID)
	}
	return nil
}

// load reads the command line far enough to find the script.
func (b *batch) load() error {
	r := request.New(time.Now())
	uses, operands, err := call.Scan(b.Call, r.BatchOptions(), getopt.BeforeOperands)
	if err == nil {
		err = r.Apply(uses)
	}
	switch {
	case err != nil:
		return call.Misuse(b.Call, badOption, err)
	case len(operands) > 0 && operands[0] == ":":
		return call.Errorf(b.Call, 1, "heterogeneous jobs (:) are not supported")
	case r.Wrap != nil && len(operands) > 0:
		return call.Errorf(b.Call, 1, "Script arguments not permitted with --wrap option")
	case r.Wrap != nil:
		b.name = "wrap"
		b.script = []byte("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + *r.Wrap + "\n")
		return nil
	case len(operands) == 0:
		b.source, b.name = "stdin", "sbatch"
		b.script, err = pbsrequest.ReadScript(os.Stdin)
	default:
		b.source, b.name, b.arguments = operands[0], filepath.Base(operands[0]), operands[1:]
		b.script, err = readScript(operands[0])
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return call.Errorf(b.Call, 1, "Unable to open file %s: %v", b.source, failure.Err)
	}
	switch {
	case err != nil:
		return call.Errorf(b.Call, 1, "%s: %s", b.source, strings.TrimSpace(err.Error()))
	case len(bytes.TrimSpace(b.script)) == 0:
		return call.Errorf(b.Call, 1, "Batch script is empty!")
	case !bytes.HasPrefix(b.script, []byte("#!")) && !bytes.HasPrefix(b.script, []byte("#PBS")):
		return call.Errorf(b.Call, 1, "This does not look like a batch script.  The first\n"+
			"line must start with #! followed by the path to an interpreter.\nFor instance: #!/bin/sh")
	}
	return nil
}

// readScript also looks on PATH, as Slurm does.
func readScript(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		if found, missing := exec.LookPath(path); missing == nil {
			f, err = os.Open(found)
		}
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return pbsrequest.ReadScript(f)
}

// errNeedsIdentity is from a job that cannot be made without knowing who the caller and the server are.
var errNeedsIdentity = errors.New("the caller is not known yet")

// submit makes one call for most jobs. A mistake in the script is reported only once the site's filter has had its turn.
func (b *batch) submit(ctx context.Context) (*request.Request, api.Receipt, error) {
	r, isPBS, err := b.compose(ctx)
	if err == nil {
		r.Given.Unfiltered = true
		receipt, err := b.send(ctx, r, isPBS)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != api.FilterFirst {
			return r, receipt, err
		}
	}
	if b.identity, err = b.client.Identity(ctx); err != nil {
		return nil, api.Receipt{}, err
	}
	if filter := b.identity.SubmitFilter; filter != "" {
		before := bytes.Count(b.script, []byte("#PBS"))
		if b.script, err = submit.Filter(ctx, b.Call, filter, b.script); err != nil {
			return nil, api.Receipt{}, err
		}
		b.filterAddedPBS = bytes.Count(b.script, []byte("#PBS")) > before
	}
	if r, isPBS, err = b.compose(ctx); err != nil {
		return nil, api.Receipt{}, call.Misuse(b.Call, badOption, err)
	}
	receipt, err := b.send(ctx, r, isPBS)
	return r, receipt, err
}

// compose gathers the options from the script, the environment and the command line.
// isPBS reports a script that has #PBS lines and no #SBATCH.
func (b *batch) compose(ctx context.Context) (r *request.Request, isPBS bool, err error) {
	r = request.New(time.Now())
	options, script := r.BatchOptions(), string(b.script)
	if err := r.ApplyDirectives(options, b.source, script); err != nil {
		return nil, false, err
	}
	if err := r.Apply(getopt.FromEnvironment(options, request.Variables("SBATCH_"), os.LookupEnv)); err != nil {
		return nil, false, fmt.Errorf("%w (from an SBATCH_ variable)", err)
	}
	uses, _, err := getopt.Scan(options, b.Args, getopt.BeforeOperands)
	if err := cmp.Or(err, r.Apply(uses)); err != nil {
		return nil, false, err
	}
	if r.IgnorePBS && !b.filterAddedPBS || !strings.Contains(script, "#PBS") {
		return r, false, b.checkForeign(r)
	}
	// A script that has lines of both kinds was written for either, unless the site's filter has added the #PBS.
	hasOwn := request.HasDirectives(script)
	if hasOwn && !b.filterAddedPBS {
		return r, false, nil
	}
	found, err := b.readPBS(ctx, r)
	if err == nil && !found {
		err = b.checkForeign(r)
	}
	return r, found && !hasOwn, err
}

// checkForeign refuses a script that has only another scheduler's directives, because it would run on one processor whatever they ask for.
func (b *batch) checkForeign(r *request.Request) error {
	script := string(b.script)
	if r.IgnorePBS || r.Wrap != nil || r.AsksForResources() || request.HasDirectives(script) {
		return nil
	}
	found := pbsrequest.FindForeign(b.source, script, "#SBATCH")
	if found == "" {
		return nil
	}
	return fmt.Errorf("%s: write them as #SBATCH lines, or ask for resources on the command line", found)
}

// readPBS lays the script's #PBS lines below the request, and reports whether there are any.
func (b *batch) readPBS(ctx context.Context, r *request.Request) (bool, error) {
	p := pbsrequest.New(b.identity, time.Now())
	p.Hosts = func() ([]string, error) { return submit.Hosts(ctx, b.client) }
	p.Site = func() (spec.Spec, error) { return b.client.Settings(ctx) }
	if err := p.ApplyDirectives(b.source, string(b.script), "#PBS"); err != nil || !p.HasDirectives() {
		return false, err
	}
	if p.Interactive {
		return false, errors.New("#PBS -I is not supported by sbatch: use qsub -I or salloc")
	}
	p.Export(b.caller.Environ)
	if err := p.Locate(b.caller.Dir); err != nil {
		return false, err
	}
	if p.InitDir == job.InTmpDir {
		return false, errors.New("#PBS -W sandbox=PRIVATE is not supported by sbatch: use qsub")
	}
	if b.identity.Server == "" && (p.UsesIdentity || p.As != "") {
		return false, errNeedsIdentity
	}
	r.Below = p.Submission
	r.Wait = r.Wait || p.Block
	return true, nil
}

// send tries the partitions in turn.
func (b *batch) send(ctx context.Context, r *request.Request, isPBS bool) (api.Receipt, error) {
	return submit.FirstThatTakes(r.Partitions, func(queue string) (api.Receipt, error) {
		s, err := r.Submission(b.caller, queue, b.name)
		if err != nil {
			return api.Receipt{}, err
		}
		if isPBS {
			s.Dialect = job.PBSInSlurm
			s.Variables = slices.DeleteFunc(s.Variables, func(v []byte) bool {
				name, _, _ := bytes.Cut(v, []byte("="))
				return slurm.DescribesJob(string(name))
			})
		}
		s.Script = b.script
		s.SubmitArgs = shellquote.Join(b.Args...)
		if len(b.arguments) > 0 {
			s.Arguments = []byte(shellquote.Join(b.arguments...))
		}
		if err := s.Payload.Check(); err != nil {
			return api.Receipt{}, err
		}
		return submit.Send(ctx, b.client, r, s)
	})
}

func (b *batch) announce(r *request.Request, receipt api.Receipt) {
	if r.Quiet && !r.Parsable {
		return
	}
	for _, warning := range r.Warnings() {
		fmt.Fprintln(b.Stderr, "sbatch: Warning:", warning)
	}
	line, cluster := "Submitted batch job "+slurm.FormatID(receipt.ID), " on cluster "+receipt.Server
	if r.Parsable {
		line, cluster = slurm.FormatID(receipt.ID), ";"+receipt.Server
	}
	if r.NamesCluster {
		line += cluster
	}
	fmt.Fprintln(b.Stdout, line)
}

// wait ends with the script's status, or with 1 if it did not exit by itself.
func (b *batch) wait(ctx context.Context, id job.ID) error {
	if err := b.Stdout.Flush(); err != nil {
		return err
	}
	if os.Getenv(api.RetryVariable) == "" {
		b.client.Patience = max(b.client.Patience, time.Hour) // the job outlives the server's maintenance
	}
	j, err := b.client.Await(ctx, id)
	switch {
	case err != nil:
		return call.Refused(b.Call, "Unable to wait for job "+slurm.FormatID(id), err)
	case j.Exit != nil && j.Exit.Kind == job.ExitNormal:
		return &cli.Exit{Status: b.highestCode(ctx, &j.Job)}
	case j.Exit != nil && (j.Exit.Kind == job.ExitSignalled || j.Exit.Kind == job.ExitSignalSent):
		return call.Errorf(b.Call, 1, "job %s: ended by signal %d", slurm.FormatID(id), j.Exit.Signal)
	}
	failed := b.failedElement(ctx, &j.Job)
	return call.Errorf(b.Call, 1, "job %s: %s", slurm.FormatID(failed.ID), cmp.Or(failed.Comment, "it did not end by itself"))
}

// failedElement is the first element that ended as its array did and says why. If there is none, it is the job itself.
func (b *batch) failedElement(ctx context.Context, j *job.Job) *job.Job {
	if j.Array == nil || j.Exit == nil {
		return j
	}
	elements, _ := b.client.Jobs(ctx, api.JobQuery{ID: j.ID.String(), Elements: true}) // else the array will do
	for _, e := range elements.Jobs {
		if e.Exit != nil && e.Exit.Kind == j.Exit.Kind && e.Comment != "" {
			return &e.Job
		}
	}
	return j
}

// highestCode is a job's exit code, or the highest among those of an array's elements that are still listed.
func (b *batch) highestCode(ctx context.Context, j *job.Job) int {
	code := j.Exit.Code
	if code == 0 || j.Array == nil {
		return code
	}
	elements, _ := b.client.Jobs(ctx, api.JobQuery{ID: j.ID.String(), Elements: true}) // else the first failure will do
	for _, e := range elements.Jobs {
		if e.Exit != nil {
			code = max(code, e.Exit.Code)
		}
	}
	return code
}
