package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/torsion-hpc/torsion/provision"
)

// Backup is a file from torsion backup that has been checked.
type Backup struct {
	*io.SectionReader
	Cluster string
	// Force replaces a state that the servers have.
	Force bool
	// Loaded is given the JSON that torsion load-backup printed on the first server host.
	Loaded func(output string)
}

// Restore makes a backup the state of the server hosts, which may be bare, and then applies the files.
// Confirm is told the hosts whose servers it is about to stop.
func (s *Session) Restore(ctx context.Context, backup Backup, confirm func(servers []string) error, review Review) (*Result, error) {
	if backup.Cluster != s.spec.Server.Name {
		return nil, fmt.Errorf("the backup is of the cluster %s, and the files are of %s; if it is the same one, set server.name: %q",
			backup.Cluster, s.spec.Server.Name, backup.Cluster)
	}
	if err := s.checkOwnPin(); err != nil {
		return nil, err
	}
	s.restoring = true
	ctx, release, err := s.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkDistinct(), s.findReleases(), s.readEtcd(), s.checkPins(ctx), s.readSecrets(ctx)); err != nil {
		return nil, err
	}
	if s.sharesState() {
		if err := joined(each(s.servers, s.obstacle)); err != nil {
			return nil, fmt.Errorf("%w\na restore needs every head: name in server.hosts only hosts that work, one if need be", err)
		}
		if err := s.releases[s.servers[0].state.Machine].CheckStore(); err != nil {
			return nil, err
		}
	}
	var names []string
	for _, h := range s.serversSeen() {
		// An embedded store beside etcd is the one that the site is moving from.
		replaced := h.state.HasStore && h.state.Embedded == (h.Etcd == nil)
		if h.state.HasMember() { // likewise
			replaced = h.Etcd == nil
		}
		if replaced && !backup.Force {
			return nil, fmt.Errorf("%s has a cluster's state: to replace it with the backup, add --force", h.Name)
		}
		names = append(names, h.Name)
	}
	if err := confirm(names); err != nil {
		return nil, err
	}
	if err := s.load(ctx, backup); err != nil {
		return nil, err
	}
	p, err := s.Plan(ctx)
	var result *Result
	if err == nil {
		result, err = s.newRun().carryOut(ctx, p, review)
	}
	if err != nil {
		return nil, fmt.Errorf("the backup is in place, and torsion apply finishes the work: %w", err)
	}
	return result, nil
}

// load replaces the servers' state. If the first refuses the backup, those that ran before run again.
func (s *Session) load(ctx context.Context, backup Backup) error {
	// The first reads the state that is replaced, if it can.
	working := func(h *host) bool { return h.state.HasQuorum() }
	servers := append(those(s.serversSeen(), working), those(s.serversSeen(), func(h *host) bool { return !working(h) })...)
	stopped := append(s.formerHeads(), servers...)
	s.Progress.Begin(len(servers))
	defer s.Progress.End()
	if err := joined(each(servers, func(h *host) error {
		s.Progress.Doing(h.Name, "uploading "+string(provision.Admin))
		return provision.StageRestore(ctx, h.conn, h.Role, s.releases[h.state.Machine])
	})); err != nil {
		return err
	}
	loadOn := func(flags ...string) func(*host) error {
		return func(h *host) error {
			s.Progress.Doing(h.Name, "loading the backup")
			output, err := provision.LoadBackup(ctx, h.conn, h.Role, s.releases[h.state.Machine], io.NewSectionReader(backup, 0, backup.Size()),
				append(flags, fmt.Sprint("--force=", backup.Force))...)
			s.Progress.Done(h.Name, "done", err)
			if err == nil && h == servers[0] {
				backup.Loaded(output)
			}
			return err
		}
	}
	err := joined(each(stopped, func(h *host) error { return provision.SetServer(ctx, h.conn, false) }))
	if err == nil {
		var flags []string
		if working(servers[0]) {
			flags = []string{"--member-socket", provision.MemberSocket}
		}
		err = joined(each(servers[:1], loadOn(flags...)))
	}
	if err != nil {
		return errors.Join(err, joined(each(those(stopped, func(h *host) bool { return runsServer(h.state) }), func(h *host) error {
			return provision.SetServer(context.WithoutCancel(ctx), h.conn, true)
		})))
	}
	// The heads' store is made anew from the first, as when one head becomes three.
	seated := those(stopped, func(h *host) bool { return h.state.Head().Seat != nil })
	if err := joined(each(seated, func(h *host) error { return provision.DropMember(ctx, h.conn, true) })); err != nil {
		return err
	}
	return joined(each(servers[1:], loadOn("--accounting-only")))
}
