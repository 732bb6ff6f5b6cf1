package mom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// stage copies one pair's files, in or out. A relative path on the node is below the folder that the job starts in.
func (c *courier) stage(s job.Staging, in bool) (copied transfer.Copied, err error) {
	o := c.order
	local := o.Expand(s.Local, cmp.Or(o.Job.InitDir, o.User.Home))
	remote, _ := c.route(job.Path{Host: cmp.Or(s.Remote.Host, o.Job.SubmitHost), Path: o.Expand(s.Remote.Path, o.Job.WorkDir)})
	err = c.at(remote.Host, func(far *transfer.Peer) (err error) {
		near := transfer.Local(o.User)
		defer near.Close()
		defer context.AfterFunc(c.ctx, near.Close)()
		if in {
			copied, err = transfer.Copy(far, remote.Path, near, local)
		} else {
			copied, err = transfer.Copy(near, local, far, remote.Path)
		}
		return err
	})
	return copied, err
}

func (m *mom) stageIn(ctx context.Context, o *runfolder.Order) error {
	c := m.courier(ctx, o)
	defer c.close()
	for _, s := range o.Job.StageIn {
		copied, err := c.stage(s, true)
		if o.Staged = slices.Concat(o.Staged, copied.Made); err != nil {
			return fmt.Errorf("stage-in of %s failed: %w", s.Remote, err)
		}
	}
	return nil
}

// stageOut removes nothing, since a file may have several destinations, and the next mom may
// have to begin again. spare is the node's files that have reached all of theirs.
func (c *courier) stageOut() (spare [][]byte, failures []error) {
	needed := map[string]bool{}
	for _, s := range c.order.Job.StageOut {
		copied, err := c.stage(s, false)
		if err != nil {
			failures = append(failures, fmt.Errorf("stage-out of %s failed, and it stays on the node: %w", s.Local, err))
		}
		for _, path := range copied.Sources {
			needed[string(path)] = needed[string(path)] || err != nil || copied.Shared
		}
		spare = append(spare, copied.Sources...)
	}
	return slices.DeleteFunc(spare, func(path []byte) bool { return needed[string(path)] }), failures
}

// unstage removes the files that stage-in made, but none that was there before it, and the spare ones.
func (m *mom) unstage(o *runfolder.Order, spare ...[]byte) {
	if len(o.Staged)+len(spare) == 0 {
		return
	}
	p := transfer.Local(o.User)
	defer p.Close()
	if err := errors.Join(p.Remove(spare), p.Remove(o.Staged)); err != nil {
		m.Log.Warn().Err(err).Stringer("job", o.Job.ID).Msg("cannot remove the staged files")
	}
}
