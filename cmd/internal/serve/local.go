package serve

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/config"
	"github.com/torsion-hpc/torsion/cmd/internal/local"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func localCommand() *cobra.Command {
	o := local.Options{Chatter: os.Stderr}
	cmd := &cobra.Command{
		Use:   "local [-c DIR] [--state DIR] [-- COMMAND...]",
		Short: "Run a whole cluster on this machine",
		Long: `Runs the real server, and a real mom for each declared node, on loopback. It
needs no root, SSH or systemd, and contacts no declared host. Without a
configuration there is one node, this machine, and one queue.

Once the nodes are up it runs COMMAND with qsub and the rest on PATH, then ends
running jobs and exits with COMMAND's status. Without one it runs until Ctrl-C.

Jobs start in your home and read your login profile. Set TORSION_JOB_HOME to
give yours another home.`,
		Example: `  torsion local -- sh -c 'echo date | qsub -W block=true'
  torsion local -c examples/demo -- bash`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, command []string) error {
			if !cmd.Flags().Changed("config") && !holdsConfiguration(o.Config) {
				o.Config = ""
			} else if _, _, err := config.Load(o.Config); err != nil && !hasRunBefore(o.State) {
				return err
			}
			status, err := local.Run(cmd.Context(), o, command)
			if err != nil {
				return err
			}
			return &cli.Exit{Status: status}
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVarP(&o.Config, "config", "c", ".", "the configuration `folder`, which is watched")
	cmd.Flags().StringVar(&o.State, "state", "", "the `folder` that keeps jobs and logs between runs (default: a temporary one)")
	return cmd
}

func holdsConfiguration(folder string) bool {
	entries, _ := os.ReadDir(folder) // a folder that cannot be read offers none
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return spec.IsFileName(e.Name()) })
}

// hasRunBefore reports whether the state may hold a last good revision to fall back on.
func hasRunBefore(state string) bool {
	_, err := os.Stat(filepath.Join(state, local.ServerFolder))
	return state != "" && !errors.Is(err, os.ErrNotExist)
}
