package mom

import (
	"cmp"
	"context"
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
		} else if copied, err = transfer.Copy(near, local, far, remote.Path); err == nil {
			_ = near.Remove(copied.Spare) // the copy has arrived, which is what was asked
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

func (c *courier) stageOut() (failures []error) {
	for _, s := range c.order.Job.StageOut {
		if _, err := c.stage(s, false); err != nil {
			failures = append(failures, fmt.Errorf("stage-out of %s failed, and it stays on the node: %w", s.Local, err))
		}
	}
	return failures
}

// unstage removes the files that stage-in made, but none that was there before it.
func (m *mom) unstage(o *runfolder.Order) {
	if len(o.Staged) == 0 {
		return
	}
	p := transfer.Local(o.User)
	defer p.Close()
	if err := p.Remove(o.Staged); err != nil {
		m.Log.Warn().Err(err).Stringer("job", o.Job.ID).Msg("cannot remove the staged files")
	}
}
