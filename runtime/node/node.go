// Package node is what runs on a compute or submit host: the mom, which is the host's
// agent, and a supervisor for each job that runs there.
package node

import (
	"context"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/internal/mom"
	"github.com/torsion-hpc/torsion/runtime/node/internal/pool"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/supervisor"
)

// The node starts copies of its own program with these as the first argument.
// The program must then call Supervise or ExecLimited.
const (
	SupervisorCommand = pool.SupervisorCommand
	LimitCommand      = process.LimitCommand
)

// MomOptions is how a mom is started.
type MomOptions = mom.Options

// JobOptions is the part of MomOptions that each job is started with.
type JobOptions = runfolder.JobOptions

// RunMom is the mom, until the context ends. Jobs carry on without it.
func RunMom(ctx context.Context, o MomOptions) error { return mom.Run(ctx, o) }

// PublicKey is the PEM of the host's key, which is made if the state folder has none.
func PublicKey(state string) (string, error) { return mom.PublicKey(state) }

// InstallCredentials puts the host's certificate beside its key.
func InstallCredentials(state string, c api.Credentials) error {
	return mom.InstallCredentials(state, c)
}

// Purge kills every job of a state folder at once, and returns when they and their cgroups are gone.
func Purge(ctx context.Context, state string) error { return mom.Purge(ctx, state) }

// Supervise is a supervisor, until the mom that started it has no more work for it.
func Supervise() error { return supervisor.Serve() }

// ExecLimited sets resource limits and becomes a job's program. It returns only if that fails.
func ExecLimited(args []string) error { return process.ExecLimited(args) }
