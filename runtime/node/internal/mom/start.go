package mom

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/node/internal/delivery"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func (m *mom) start(s link.Start, lease link.Lease) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.config == nil || s.Job == nil || s.Job.Attempt == nil || s.Rank < 0 || s.Rank >= len(s.Job.Attempt.Parts) {
		m.Log.Error().Msg("the server sent a start that names no part of a job")
		return
	}
	o := &runfolder.Order{Version: runfolder.Version, Start: s, Server: m.config.Server, Site: m.config.Mom,
		Bin: m.Bin, JobOptions: m.Jobs}
	o.Folder = m.folder(runsDir, o.Key())
	if m.runs[o.Folder] != nil {
		m.dirty[m.runs[o.Folder]] = true
		m.wakeReporter()
		return
	}
	o.Site.HealthChecks = nil
	delivery.DateSubmission(o)
	o.Cookie = fmt.Sprintf("%.16X", sha256.Sum256(fmt.Append(nil, m.store, o.Key(), s.Job.Attempt.Started.UnixNano())))
	tmp := cmp.Or(o.Site.TmpDir, "/tmp")
	if m.TmpDirInState {
		tmp = m.path(tmpDir)
	}
	if m.Jobs.AddBinToPath {
		o.BashEnv = m.path(bashEnv)
	}
	// In a folder that all may write in, a name that can be guessed could be taken first.
	o.TmpDir = filepath.Join(tmp, fmt.Sprintf("%s.%.4x", runfolder.Plain(s.Job.ID), sha256.Sum256([]byte(o.Cookie))))
	o.TmpLink = m.tmpLinkOf(o)

	r, config := m.add(o.Folder), m.config
	r.order, r.script = o, s.Payload.Script
	m.noteLimit(r)
	r.lease, r.renewed = lease, make(chan struct{}, 1)
	go func() {
		supervisor, refusal := m.launch(r, config)
		o.Payload.Script = nil
		close(r.begun)
		if refusal == nil {
			end := m.follow(r, supervisor)
			m.health.Recheck(r.unwanted, func(c spec.HealthCheck) bool { return c.AtJobEnd })
			m.conclude(r, end)
			return
		}
		m.Log.Warn().Stringer("job", r.key.Job).Str("cause", refusal.Message).Msg("not started")
		refusal.Time = time.Now()
		m.conclude(r, link.Progress{Key: r.key, Stage: job.Exited, Result: refusal})
	}()
}

// launch hands the attempt to a supervisor, or returns why it will never run.
func (m *mom) launch(r *run, config *link.Config) (*link.Conn, *job.Result) {
	o := r.order
	var err error
	o.User, err = m.identify(link.Owner{User: o.Job.Owner, Group: o.Job.Group})
	if err != nil {
		return nil, refusalOfOwner(err)
	}
	if unfit := m.health.Recheck(r.stopping, func(c spec.HealthCheck) bool { return c.AtJobStart }); unfit != "" {
		return nil, &job.Result{Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Message: unfit, Unhealthy: true}
	}
	// A start that has been given up must not touch the files of the run that took its place.
	if _, wanted := m.awaitLease(r); !wanted {
		return nil, &job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()}
	}
	o.LayOutPrivateTmp()
	if o.Rank == 0 {
		err = m.files.StageIn(r.stopping, o)
	}
	if o.Site.WriteInPlace {
		m.files.PlaceOutput(r.stopping, o)
	}
	m.files.LookAtOutput(r.stopping, o)
	lease, wanted := m.awaitLease(r)
	o.Lease = &lease
	switch {
	case !wanted:
		return nil, &job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()}
	case err != nil:
		return nil, &job.Result{Cause: job.Postponed, Exit: job.ExitNotStarted.Exit(), Message: err.Error()}
	}
	if unfit := m.holdMemory(r); unfit != nil {
		return nil, unfit
	}
	if err := makeTmpLink(o); err != nil {
		return nil, &job.Result{Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Message: err.Error()}
	}
	gpus, unfit := m.holdGPUs(r)
	if unfit != nil {
		return nil, unfit
	}
	supervisor, err := m.pool.Hand(r.stopping, o, func() {
		m.confine(o, config.Node, gpus)
		m.pin(r, config.Node, numaNodesOf(gpus, o.Share().GPUs))
		_, holders := m.memoryHolders()
		o.MemPromised = len(holders) > 0
	})
	if errors.Is(err, context.Canceled) {
		return nil, &job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()}
	}
	if err != nil {
		return nil, &job.Result{Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Message: fmt.Sprintf("cannot set the job up on %s: %v", m.Name, err)}
	}
	return supervisor, nil
}

// unknownOwner is a user or a group that this host does not know. A directory that is down gives the same answer.
type unknownOwner string

func (s unknownOwner) Error() string { return string(s) }

var errNotRoot = errors.New("is not root")

// refusalOfOwner is the result of an attempt for which identify has failed.
func refusalOfOwner(err error) *job.Result {
	switch {
	case errors.Is(err, errNotRoot):
		return &job.Result{Cause: job.Rejected, Exit: job.ExitStartFailed.Exit(), Message: err.Error()}
	case errors.As(err, new(unknownOwner)):
		return &job.Result{Cause: job.Rejected, Exit: job.ExitStartFailed.Exit(), Message: err.Error(), Lacks: job.LacksAccount}
	}
	return &job.Result{Cause: job.Postponed, Exit: job.ExitNotStarted.Exit(), Message: err.Error(), Lacks: job.LacksAccount}
}

func (m *mom) identify(owner link.Owner) (id asuser.Identity, err error) {
	if id.User, err = m.users.ByName(owner.User); errors.Is(err, account.ErrUnknown) {
		return id, unknownOwner(fmt.Sprintf("user %s is unknown on %s", owner.User, m.Name))
	} else if err != nil {
		return id, err
	}
	if own := os.Getuid(); own != 0 && own != int(id.UID) {
		return id, fmt.Errorf("the mom of %s %w, and so cannot act as %s", m.Name, errNotRoot, owner.User)
	}
	i := slices.IndexFunc(id.Groups, func(g account.Group) bool { return owner.Group == "" || g.Name == owner.Group })
	if i < 0 {
		return id, unknownOwner(fmt.Sprintf("user %s is not in group %s on %s", owner.User, owner.Group, m.Name))
	}
	id.GID = id.Groups[i].GID
	return id, nil
}
