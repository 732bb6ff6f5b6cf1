package delivery

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

func stageOf(o *runfolder.Order) *transfer.Stage {
	return &transfer.Stage{User: o.User, Job: o.Folder.Name()}
}

// jobPath takes a relative path as below the folder that the job starts in.
func jobPath(o *runfolder.Order, s job.Staging) string {
	return o.Expand(s.Local, cmp.Or(o.Job.StartDir(o.TmpDir), o.User.Home))
}

// nodePath is where the mom finds the job's path, which may be in the job's own /tmp.
func nodePath(o *runfolder.Order, s job.Staging) string {
	path, _ := o.PrivateTmp.Locate(jobPath(o, s))
	return path
}

// stage copies one pair's files: in, if there is a stage to put them on, or else out.
func (h *hosts) stage(s job.Staging, in *transfer.Stage) (copied transfer.Copied, err error) {
	o := h.order
	remote, _ := h.route(job.Path{Host: cmp.Or(s.Remote.Host, o.Job.SubmitHost), Path: o.Expand(s.Remote.Path, o.Job.WorkDir)})
	err = h.at(remote.Host, func(far *transfer.Peer) (err error) {
		var near *transfer.Peer
		if in != nil {
			near = in.Peer()
		} else {
			near = transfer.Local(o.User)
		}
		defer near.Close()
		defer context.AfterFunc(h.ctx, near.Close)()
		if in != nil {
			copied, err = transfer.Copy(far, remote.Path, near, nodePath(o, s))
		} else {
			copied, err = transfer.Copy(near, nodePath(o, s), far, remote.Path)
		}
		return err
	})
	return copied, err
}

// StageIn fetches the files that the job has asked for, and notes in the order which it must leave afterwards.
func (s *Service) StageIn(ctx context.Context, o *runfolder.Order) error {
	if err := makeTmpDir(o); err != nil {
		return fmt.Errorf("make the job's TMPDIR: %w", err)
	}
	if err := makePrivateTmp(o); err != nil {
		return fmt.Errorf("make the job's own /tmp: %w", err)
	}
	h, stage := s.hostsFor(ctx, o), stageOf(o)
	defer h.close()
	defer func() { o.Staged = stage.Joined() }()
	for _, in := range o.Job.StageIn {
		if _, err := h.stage(in, stage); err != nil {
			return fmt.Errorf("stage-in of %s failed: %w", in.Remote, err)
		}
	}
	for _, out := range o.Job.StageOut {
		if err := stage.Expect(ctx, nodePath(o, out)); err != nil {
			return fmt.Errorf("cannot prepare the stage-out of %s: %w", out.Local, err)
		}
	}
	return nil
}

// stageOut removes nothing, since a file may have several destinations, and the next mom may
// have to begin again. spare is the node's files that have reached all of theirs.
func (h *hosts) stageOut() (spare []transfer.File, failures []error) {
	needed := map[string]bool{}
	for _, s := range h.order.Job.StageOut {
		copied, err := h.stage(s, nil)
		if err != nil {
			failures = append(failures, fmt.Errorf("stage-out of %s failed, and it stays on the node: %w", nodePath(h.order, s), err))
		}
		if err != nil || copied.Shared {
			for _, f := range copied.Sources {
				needed[string(f.Path)] = true
			}
		}
		spare = append(spare, copied.Sources...)
	}
	return slices.DeleteFunc(spare, func(f transfer.File) bool { return needed[string(f.Path)] }), failures
}

// Unstage removes the files that stage-in made and the spare ones, or leaves that to
// the last job that uses them. Its events tell of those that stay because they have changed.
func (s *Service) Unstage(o *runfolder.Order, spare ...transfer.File) []job.Event {
	if len(o.Staged)+len(spare) == 0 {
		return nil
	}
	changed, err := stageOf(o).Leave(context.Background(), o.Staged, spare)
	if err != nil {
		s.Log.Warn().Err(err).Stringer("job", o.Job.ID).Msg("cannot remove the staged files")
	}
	if len(changed) == 0 {
		return nil
	}
	kept := event(job.EventStagedFileKept, changed[0])
	kept.Count = len(changed)
	return []job.Event{kept}
}
