package reconcile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/join"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// Joiner installs this machine as a compute node, by the steps that an apply would take there.
type Joiner struct {
	Server *join.Client
	// Programs is the folder of the running program.
	Programs string
	// SSHUID is the administrator whom mom.login lets in, unless the files name the SSH user.
	SSHUID int
	// HandOver runs the server's own torsion in place of this one, whose steps may be those of another release.
	// It is nil in the program that was handed over to.
	HandOver func(ctx context.Context, program string) error
	Patience time.Duration
	Doing    func(stage string)
}

// Join changes nothing on a node that is installed, and whose key the server knows: that is apply's to keep in order.
func (j *Joiner) Join(ctx context.Context) error {
	conn := remote.Local()
	state, err := provision.Observe(ctx, conn)
	if err != nil {
		return err
	}
	standing, err := j.Server.Standing(ctx)
	if err != nil {
		return err
	}
	enrolled := state.Key != "" && state.Key == standing.Key
	switch {
	case state.HasStore:
		return errors.New("this machine has been a head, and only torsion apply changes it")
	case state.Member.Name != "" && state.Member.Name != standing.Name:
		return fmt.Errorf("this machine is installed as %s, not %s: make the image from a host on which Torsion has not been applied", state.Member.Name, standing.Name)
	case enrolled && !provision.JoinBegun():
		j.Doing(standing.Name + " is installed already")
		return nil
	case enrolled: // the server tells a connected node nothing
		if err := j.disconnect(ctx, conn); err != nil {
			return err
		}
		state, err = provision.Observe(ctx, conn)
		if err != nil {
			return err
		}
	}
	wanted, err := j.Server.Release(ctx)
	if err != nil {
		return err
	}
	own, ownErr := provision.FindRelease(state.Machine, j.Programs)
	switch {
	case wanted.Arch != runtime.GOARCH && wanted.Version != release.Version:
		return fmt.Errorf("the head has programs only for %s, so the image needs those of its release, %s, and it has %s", wanted.Arch, wanted.Version, release.Version)
	case wanted.Arch != runtime.GOARCH && ownErr != nil:
		return ownErr
	case wanted.Arch != runtime.GOARCH, ownErr == nil && isRelease(own, wanted):
		return j.install(ctx, conn, state, standing, own)
	case j.HandOver == nil:
		return errors.New("the server has been upgraded meanwhile; join again")
	}
	return j.handOver(ctx, wanted)
}

var joinPrograms = []provision.Program{provision.Admin, provision.Node}

func isRelease(own *provision.Release, wanted join.Release) bool {
	return !slices.ContainsFunc(joinPrograms, func(p provision.Program) bool { return own.Digest(p) != wanted.Digests[string(p)] })
}

func (j *Joiner) disconnect(ctx context.Context, conn *remote.Conn) error {
	j.Doing("going on with a join that was not finished")
	if err := provision.StopMom(ctx, conn); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, j.Patience)
	defer cancel()
	return j.await(ctx, false)
}

func (j *Joiner) await(ctx context.Context, connected bool) error {
	for {
		standing, err := j.Server.Standing(ctx)
		if err == nil && standing.Connected == connected {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(errors.New("the server has not noticed the mom in time"), err)
		case <-time.After(2 * pollEvery):
		}
	}
}

func (j *Joiner) handOver(ctx context.Context, wanted join.Release) error {
	// Users must get through the folders above, whatever the umask is.
	if _, err := remote.Local().Script(ctx, `rm -rf "$1"; mkdir -p "$1"`, provision.JoinDir); err != nil {
		return err
	}
	defer os.RemoveAll(provision.JoinDir)
	for _, p := range joinPrograms {
		j.Doing(fmt.Sprintf("fetching %s %s", p, wanted.Version))
		file, err := os.OpenFile(filepath.Join(provision.JoinDir, string(p)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
		if err != nil {
			return err
		}
		if err := errors.Join(j.Server.Download(ctx, wanted, string(p), file), file.Close()); err != nil {
			return err
		}
	}
	err := j.HandOver(ctx, filepath.Join(provision.JoinDir, string(provision.Admin)))
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return fmt.Errorf("run the server's program: %w", err)
	}
	return err
}

func (j *Joiner) install(ctx context.Context, conn *remote.Conn, state *provision.State, standing join.Standing, r *provision.Release) error {
	settings, secrets, err := j.Server.Settings(ctx)
	if err != nil {
		return err
	}
	own := those(declaredHosts(settings), func(h *host) bool { return h.Name == standing.Name })
	if len(own) == 0 {
		return fmt.Errorf("the server's settings lack %s", standing.Name)
	}
	role := own[0].Role
	role.Secrets = secrets
	if is := state.Member; is.Name != "" && !slices.ContainsFunc(is.Servers, func(name string) bool { return slices.Contains(role.Servers, name) }) {
		return errors.New("this machine belongs to another cluster: destroy that, or take the host over with torsion apply --adopt")
	}
	state.ObserveSSHD(ctx, conn, role)
	if err := state.LoginObstacle(); err != nil {
		return err
	}
	state.SetSSHUID(j.SSHUID)
	if name := settings.SSH.User; name != "" && role.Logins.JobsOnly {
		accounts, err := provision.Accounts(ctx, conn, name)
		if len(accounts) == 0 {
			return errors.Join(fmt.Errorf("there is no user %s here, whom ssh.user names and mom.login would lock out", name), err)
		}
		state.SetSSHUID(accounts[0].UID)
	}

	if err := provision.BeginJoin(ctx, conn); err != nil {
		return err
	}
	if err := provision.ChangeOfSecrets(state, role, false).Write(ctx, conn); err != nil {
		return err
	}
	cluster := provision.Cluster{
		Enrol: j.Server.Enrol, Patience: j.Patience, Doing: j.Doing,
		Await: func(ctx context.Context) error { return j.await(ctx, true) },
	}
	if err := provision.MomChange(state, role, r, &provision.Standing{Key: standing.Key}).Make(ctx, conn, cluster); err != nil {
		return err
	}
	if logins := provision.ChangeOfLogins(state, role); len(logins.Steps) > 0 {
		j.Doing("changing who may log in")
		if err := logins.Make(ctx, conn, func(context.Context) (*remote.Conn, error) { return conn, nil }); err != nil {
			return err
		}
	}
	j.Doing(standing.Name + " has joined")
	return provision.EndJoin()
}

// SSHUID is the user as whom this machine logs in to the heads, if that is not root.
func (s *Session) SSHUID(ctx context.Context) (int, error) {
	s.observe(ctx, s.servers)
	seen := s.serversSeen()
	if len(seen) == 0 {
		return 0, joined(each(s.servers, s.obstacle))
	}
	return seen[0].state.SSHUID(), nil
}
