// Command torsion is the administrator's tool, and the server.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/torsion"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := torsion.Root().ExecuteContext(ctx)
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
