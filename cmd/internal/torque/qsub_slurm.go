package torque

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/submit"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	slurmrequest "github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
)

// writtenForSlurm reports whether a script has #SBATCH lines and none for qsub. -C, which names those, turns them off.
func writtenForSlurm(script []byte, settings []request.Setting) bool {
	if _, named := request.Last(settings, "C"); named || !bytes.Contains(script, []byte("#SBATCH")) {
		return false
	}
	own := request.New(api.Identity{}, time.Now())
	err := own.ApplyDirectives("", string(script), cmp.Or(os.Getenv("PBS_DPREFIX"), "#PBS"))
	return err == nil && !own.HasDirectives() && slurmrequest.HasDirectives(string(script))
}

// underSlurm makes a Slurm job of a script that was written for Slurm. What qsub has gathered
// in r comes over the script's lines. Of several partitions it takes the first.
func (s *session) underSlurm(ctx context.Context, r *request.Request, name string, script []byte) error {
	written := slurmrequest.New(time.Now())
	if err := written.ApplyDirectives(written.BatchOptions(), request.Printable(name), string(script)); err != nil {
		return &request.Misuse{Status: 2, Lead: "illegal directive", Cause: request.Printable(err.Error())}
	}
	caller, err := submit.Caller(ctx, s.client)
	if err != nil {
		return err
	}
	r.Export(caller.Environ)
	if err := r.Locate(caller.Dir); err != nil {
		return err
	}
	written.Above = r.Submission
	queue := cmp.Or(written.Partitions...)
	job, err := written.Submission(caller, queue, filepath.Base(name))
	if err != nil {
		return err
	}
	r.Submission = *job
	r.Advice = append(r.Advice, "the script has only #SBATCH lines, so it runs as under Slurm, with SLURM_* variables instead of PBS_*")
	r.Block = r.Block || written.Wait
	return r.Payload.Check()
}
