package backup_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
)

func TestARestoreBringsBackNoRevokedJoinSecret(t *testing.T) {
	for _, replaced := range []string{"later", "lost", "older"} {
		t.Run(replaced, func(t *testing.T) {
			r := headtest.New(t, headtest.Spec())
			o := head.RestoreOptions{StateDir: filepath.Join(r.Dir, "state"), Force: true}
			path := statedir.Dir(o.StateDir).Store()
			leaked, err := r.Root.NewJoinSecret(t.Context(), api.JoinChange{})
			headtest.Must(t, err)
			r.Stop()
			older, err := os.ReadFile(path)
			headtest.Must(t, err)
			headtest.Must(t, r.Start(headtest.Spec()))
			backup := r.Backup()
			headtest.Must(t, r.Root.RevokeJoinSecret(t.Context(), leaked.ID, api.JoinChange{}))
			fresh, err := r.Root.NewJoinSecret(t.Context(), api.JoinChange{})
			headtest.Must(t, err)
			r.Stop()

			var wantValid []string
			wantRevoked := []string{leaked.ID}
			switch replaced {
			case "later":
				wantValid, wantRevoked = []string{fresh.ID}, nil
			case "lost":
				headtest.Must(t, os.Remove(path))
			case "older":
				headtest.Must(t, os.WriteFile(path, older, 0o600))
			}
			restored, err := head.Restore(o, bytes.NewReader(backup))
			headtest.Must(t, err)
			headtest.Must(t, r.Start(headtest.Spec()))
			secrets, err := r.Root.JoinSecrets(t.Context())
			headtest.Must(t, err)
			var valid []string
			for _, secret := range secrets {
				valid = append(valid, secret.ID)
			}
			if !slices.Equal(valid, wantValid) || !slices.Equal(restored.Revoked, wantRevoked) {
				t.Errorf("valid: %v, want %v; said to be revoked: %v, want %v", valid, wantValid, restored.Revoked, wantRevoked)
			}
		})
	}
}
