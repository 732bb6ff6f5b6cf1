package local

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// run runs the user's command, and returns its status as a shell would.
func (c *cluster) run(argv []string) (int, error) {
	// In our own environment, because that is where exec looks the command up.
	path := c.bin + string(os.PathListSeparator) + os.Getenv("PATH")
	if err := errors.Join(os.Setenv("PATH", path), os.Setenv(api.SocketVariable, c.socket)); err != nil {
		return 0, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr

	// The command decides what a signal means; the cluster stays until it has ended.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		c.say("%v", err)
		return 127, nil
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // fails only if it has just ended
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
