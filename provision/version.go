package provision

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/release"
)

// Version asks the programs for theirs. Those of another platform cannot be run, and are known only if they are of this build.
func (r *Release) Version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	program, err := filepath.Abs(filepath.Join(r.dir, string(Admin)))
	if err != nil {
		return "", err
	}
	output, err := exec.CommandContext(ctx, program, "--version").Output()
	if words := strings.Fields(string(output)); err == nil && len(words) > 0 {
		return words[len(words)-1], nil
	}
	if bytes.Contains(r.content[Admin], []byte(release.Version)) {
		return release.Version, nil
	}
	return "", fmt.Errorf("the programs in %s are not of this build, and cannot be asked here for their version", r.dir)
}

// Digest is the SHA-256 of one of the programs.
func (r *Release) Digest(p Program) string { return r.digest[p] }
