// Command torsion-store is a head's member of etcd, and what torsion apply asks of it.
// It is a program of its own so that no other pays for the start-up of etcd's server.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/torsion-hpc/torsion/cmd/internal/torsionstore"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := torsionstore.Root().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "torsion-store:", err)
		return 1
	}
	return 0
}
