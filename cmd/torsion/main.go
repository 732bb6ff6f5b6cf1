// Command torsion is the administrator's tool, and the server.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/config"
	"github.com/torsion-hpc/torsion/cmd/internal/hosts"
	"github.com/torsion-hpc/torsion/cmd/internal/report"
	"github.com/torsion-hpc/torsion/cmd/internal/serve"
	"github.com/torsion-hpc/torsion/cmd/internal/whatif"
	"github.com/torsion-hpc/torsion/runtime/release"
)

func main() { os.Exit(run()) }

func run() int {
	root := &cobra.Command{
		Use:           "torsion",
		Short:         "A batch cluster described in a folder of CUE files",
		Version:       release.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(slices.Concat(config.Commands(), serve.Commands(), hosts.Commands(), whatif.Commands(), report.Commands())...)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit := &cli.Exit{Status: 1, Message: "torsion: " + err.Error()}
	errors.As(err, &exit)
	if exit.Message != "" {
		fmt.Fprintln(os.Stderr, exit.Message)
	}
	return exit.Status
}
