package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// readSecrets gives each node the secrets of its hooks. The heads get all: they run the power scripts, and pass the others on to nodes that join.
func (s *Session) readSecrets(ctx context.Context) error {
	files := s.spec.SecretFiles()
	if len(files) == 0 {
		return nil
	}
	all := provision.Secrets{}
	for _, file := range files {
		content, err := s.readSecret(ctx, file)
		if err != nil {
			return fmt.Errorf("secretFile %s: %w", file, err)
		}
		all[file] = content
	}
	byNode := map[string]provision.Secrets{}
	for pattern, node := range s.spec.Nodes {
		own := provision.Secrets{}
		for _, file := range s.spec.MomOf(&node).SecretFiles() {
			own[file] = all[file]
		}
		for _, name := range spec.ExpandHosts(pattern) {
			byNode[name] = own
		}
	}
	for _, h := range slices.Concat(s.declared, s.outside) {
		h.Secrets = byNode[h.Name]
		if h.Server {
			h.Secrets = all
		}
	}
	return nil
}

// readSecret falls back on a head's copy, so that a machine without the file, such as that of a CI job, can plan and apply.
func (s *Session) readSecret(ctx context.Context, file string) ([]byte, error) {
	path := s.dialer.Path(file)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		heads := those(s.serversSeen(), func(h *host) bool { return h.state.HasSecret(file) })
		if len(heads) == 0 {
			return nil, errors.New("neither this machine nor a head has it")
		}
		s.warn("the secretFile " + file + " is not on this machine, so the copy on " + heads[0].Name + " counts")
		return provision.ReadSecret(ctx, heads[0].conn, file)
	}
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() == 0:
		return nil, errors.New("it is empty")
	case info.Size() > spec.MaxSecretBytes:
		return nil, fmt.Errorf("it has more than %d KiB", spec.MaxSecretBytes>>10)
	case wouldBeCommitted(ctx, s.Folder, path):
		return nil, errors.New("it is in the git repository of the files: move it out, or have git ignore it")
	}
	return os.ReadFile(path)
}

// writeSecrets comes before the commit, since a hook that lacks its secret fails, and takes its node out.
func (r *run) writeSecrets(ctx context.Context) {
	r.changeSecrets((*provision.SecretChange).Writes, "secrets written", func(c *provision.SecretChange, h *host) error { return c.Write(ctx, h.conn) })
}

// removeSecrets comes once the moms have the revision, and asks afresh which have jobs.
func (r *run) removeSecrets(ctx context.Context) {
	if !slices.ContainsFunc(r.declared, func(h *host) bool { return r.problem(h) == nil && r.secretChange(h).Removes() }) {
		return
	}
	r.listen(ctx)
	r.changeSecrets((*provision.SecretChange).Removes, "secrets removed", func(c *provision.SecretChange, h *host) error { return c.Remove(ctx, h.conn) })
}

func (r *run) changeSecrets(due func(*provision.SecretChange) bool, outcome string, change func(*provision.SecretChange, *host) error) {
	hosts := those(r.declared, func(h *host) bool { return r.problem(h) == nil && due(r.secretChange(h)) })
	if len(hosts) == 0 {
		return
	}
	r.Progress.Begin(len(hosts))
	defer r.Progress.End()
	r.fail(r.work(hosts, outcome, func(h *host) error { return change(r.secretChange(h), h) })...)
}

func (s *Session) secretChange(h *host) *provision.SecretChange {
	busy := s.status == nil || s.known[h.Name].Jobs > 0
	// The server goes on using the scripts of a power block that has gone, until its nodes are awake.
	busy = busy || h.Server && slices.ContainsFunc(s.status.Hosts, func(node api.Host) bool { return node.Power.Saving() })
	return provision.ChangeOfSecrets(h.state, h.Role, busy)
}
