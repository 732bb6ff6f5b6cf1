package provision

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Secrets is the content of hooks' secret files, by their secretFile.
type Secrets map[string][]byte

func secretPath(file string) string { return path.Join(spec.SecretsDir, spec.SecretName(file)) }

// SecretChange is what a host needs of them. Its steps name files, and never show a content or a digest.
type SecretChange struct {
	Steps []Step

	write  Secrets
	unused []string // paths
}

// ChangeOfSecrets compares a host with its role. A job keeps the hooks that it started with, so a busy host loses no secret yet.
func ChangeOfSecrets(s *State, role Role, busy bool) *SecretChange {
	c := &SecretChange{write: Secrets{}}
	unused := maps.Clone(s.hookSecrets)
	for _, file := range slices.Sorted(maps.Keys(role.Secrets)) {
		have := s.hookSecrets[secretPath(file)]
		delete(unused, secretPath(file))
		if have == digest(role.Secrets[file]) && !s.secretsOpen {
			continue
		}
		step := Step{Action: Write, Object: "the secret of " + file}
		if s.secretsOpen {
			step.Reason = "other users can read it"
		} else if have != "" {
			step.Reason = "differs"
		}
		c.Steps = append(c.Steps, step)
		c.write[file] = role.Secrets[file]
	}
	if len(unused) > 0 && !busy {
		c.unused = slices.Sorted(maps.Keys(unused))
		c.Steps = append(c.Steps, Step{Uninstall, "secrets", "no hook here uses them"})
	}
	return c
}

// Writes reports whether Write has anything to do.
func (c *SecretChange) Writes() bool { return len(c.write) > 0 }

// Removes is the same for Remove.
func (c *SecretChange) Removes() bool { return len(c.unused) > 0 }

// Write must come before the hooks are in force.
func (c *SecretChange) Write(ctx context.Context, conn *remote.Conn) error {
	if !c.Writes() {
		return nil
	}
	return withFiles(ctx, conn, func(f files) error {
		// The folder is closed first, because SFTP makes a file with root's umask.
		if err := cmp.Or(f.makeDir(spec.SecretsDir), f.Chmod(spec.SecretsDir, 0o700)); err != nil {
			return fmt.Errorf("make %s: %w", spec.SecretsDir, err)
		}
		for file, content := range c.write {
			if err := f.writeDraft(secretPath(file), content, 0o600); err != nil {
				return err
			}
			if err := f.publish(secretPath(file)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Remove must come after the hooks that used them have gone.
func (c *SecretChange) Remove(ctx context.Context, conn *remote.Conn) error {
	_, err := conn.Script(ctx, `rm -f -- "$@"`, c.unused...)
	return err
}

// HasSecret reports whether the host has a copy of a secretFile.
func (s *State) HasSecret(file string) bool { return s.hookSecrets[secretPath(file)] != "" }

// ReadSecret gets that copy.
func ReadSecret(ctx context.Context, c *remote.Conn, file string) ([]byte, error) {
	text, err := c.Script(ctx, `base64 -w0 <"$1"`, secretPath(file))
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}
