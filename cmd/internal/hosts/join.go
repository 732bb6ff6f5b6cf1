package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/join"
)

const (
	// joinSecretFile is where an image has the secret. It is not below /etc/torsion, which an apply may remove.
	joinSecretFile = "/etc/torsion-join.secret"
	joinLock       = "/run/torsion-join.lock"
	maxJoinFile    = 64 << 10
	// handedOver is a hidden flag. An image's torsion passes it and its own arguments to that of a later release.
	handedOver = "handed-over"
)

type joinOptions struct {
	secret, name string
	servers      []string
	handedOver   bool
}

func joinCommand() *cobra.Command {
	var o joinOptions
	cmd := &cobra.Command{
		Use:   "join",
		Short: "Install this machine as a compute node, with a join secret",
		Long: "Join gives a bare node what apply would: the server's programs, units, a certificate and its hooks' secrets.\n" +
			"torsion-join.service runs it at boot. The files must mark the node as joinable. On a node that is installed it does nothing.",
		Example: "  torsion join\n  torsion join --secret /run/site/join.secret --name n07",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := o.run(cmd)
			if refusal, refused := errors.AsType[*api.Error](err); refused {
				return fmt.Errorf("the server refuses: %s", oneLine(refusal.Cause))
			}
			if _, reported := errors.AsType[*exec.ExitError](err); reported {
				return &cli.Exit{Status: 1}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.secret, "secret", joinSecretFile, "the `file` that torsion join-secret new has written")
	flags.StringVar(&o.name, "name", "", "the node's `name` in the files (default: the host name)")
	flags.StringArrayVar(&o.servers, "server", nil, "a head's `address:port`, if the heads have changed since the secret was made; repeat it for several")
	flags.BoolVar(&o.handedOver, handedOver, false, "this is the server's own program")
	flags.Lookup(handedOver).Hidden = true
	return cmd
}

func (o joinOptions) run(cmd *cobra.Command) (err error) {
	if os.Geteuid() != 0 {
		return errors.New("only root can join this machine to a cluster")
	}
	secret, err := readJoinFile(o.secret)
	if err != nil {
		return err
	}
	if o.servers != nil {
		secret.Servers = o.servers
	}
	if o.name == "" {
		o.name, err = os.Hostname()
		if err != nil {
			return err
		}
	}
	server, err := join.New(secret, o.name)
	if err != nil {
		return fmt.Errorf("%s: %w", o.secret, err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	out := newScreen(cmd.OutOrStdout())
	j := reconcile.Joiner{
		Server: server, Programs: filepath.Dir(self), SSHUID: secret.SSHUID, Patience: 30 * time.Second,
		Doing: func(stage string) { out.line(plain, "%s", stage) },
	}
	if o.handedOver {
		return j.Join(cmd.Context())
	}
	lock, err := os.OpenFile(joinLock, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another torsion join is at work: %w", err)
	}
	j.HandOver = func(ctx context.Context, program string) error {
		next := exec.CommandContext(ctx, program, append(os.Args[1:], "--"+handedOver)...)
		next.Stdout = cmd.OutOrStdout()
		next.Stderr = cmd.ErrOrStderr()
		next.Cancel = func() error { return next.Process.Signal(syscall.SIGTERM) }
		return next.Run()
	}
	return j.Join(cmd.Context())
}

// readJoinFile refuses a secret that the node's users could read, before any of them has a job there.
func readJoinFile(path string) (secret api.JoinFile, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return secret, fmt.Errorf("the join secret: %w", err)
	}
	if !info.Mode().IsRegular() {
		return secret, fmt.Errorf("%s is not a regular file", path)
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; owner != 0 || info.Mode()&0o077 != 0 {
		return secret, fmt.Errorf("%s must belong to root and have mode 600. If others could read it, revoke it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return secret, err
	}
	defer file.Close()
	if json.NewDecoder(io.LimitReader(file, maxJoinFile)).Decode(&secret) != nil { // the error might quote the key
		return secret, fmt.Errorf("%s is not a join secret, or is cut short: torsion join-secret new makes one", path)
	}
	return secret, nil
}
