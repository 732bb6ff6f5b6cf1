package node

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node"
)

func daemonCommands() []cli.Command {
	commands := []cli.Command{
		{Name: "mom", Usage: "--name NAME --server HOST:PORT [options]", Help: "Runs this host's agent.", Run: runMom},
		{Name: "mom-key", Usage: "[--state DIR]", Help: "Prints the host's public key, making the key if there is none.", Run: printKey},
		{Name: "mom-credentials", Usage: "[--state DIR]", Help: "Installs the host's certificate from JSON on standard input.", Run: installCredentials},
		{Name: "mom-purge", Usage: "[--state DIR]", Help: "Kills every job of the state folder at once.", Run: purge},
		{Name: "idle", Help: "Does nothing, so that systemd keeps the cgroup of the jobs' unit.", Run: idle},
		{Name: node.StepCommand, Usage: "(started by a supervisor)", Run: runStep},
		{Name: node.LimitCommand, Usage: "(started by a supervisor)", Run: func(_ context.Context, c *cli.Call) error {
			return c.Failf(254, "%v", node.ExecLimited(c.Args))
		}},
	}
	for i := range commands {
		commands[i].Internal = true
	}
	return commands
}

// parseState reads a command line that has --state and no operands.
func parseState(c *cli.Call) (string, error) {
	state := c.Flags.String("state", "/var/lib/torsion/mom", "the folder of credentials and running jobs")
	operands, err := c.Parse()
	if err == nil && len(operands) > 0 {
		err = c.Misuse("unexpected %q", operands[0])
	}
	return *state, err
}

func runMom(ctx context.Context, c *cli.Call) (err error) {
	var o node.MomOptions
	c.Flags.StringVar(&o.Name, "name", "", "the host's name in the configuration")
	c.Flags.StringArrayVar(&o.Servers, "server", nil, "a server's address; repeat it for several")
	c.Flags.StringVar(&o.Socket, "socket", "", "relay users' commands from this socket")
	c.Flags.StringVar(&o.JobsUnit, "jobs-unit", "", "run jobs below this systemd unit")
	c.Flags.StringVar(&o.Bin, "bin", "/usr/local/bin", "the folder of the commands")
	local := c.Flags.Bool("local", false, "be a node of torsion local")
	jobSocket := c.Flags.String("job-socket", "", "with --local, the socket that commands use inside jobs")
	if o.State, err = parseState(c); err != nil {
		return err
	}
	if o.Name == "" || len(o.Servers) == 0 {
		return c.Misuse("--name and --server are needed")
	}
	if *local {
		setLocalOptions(&o, *jobSocket)
	}
	o.Log = zerolog.New(c.Stderr).With().Timestamp().Logger()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // TORQUE's administrators send it to reload
	return node.RunMom(ctx, o)
}

// setLocalOptions is all that sets a mom of torsion local apart. It shares a host where nothing is installed with
// the other moms, perhaps under a site's configuration and as an account that cannot log in.
func setLocalOptions(o *node.MomOptions, socket string) {
	o.ShareCores = true
	o.BelieveGPUs = true
	o.TmpDirInState = true
	o.PretendReboots = true
	o.Jobs = node.JobOptions{AddBinToPath: true, Socket: socket, HomeOptional: true, ReplaceNologin: true, SkipMissingHooks: true}
}

func printKey(_ context.Context, c *cli.Call) error {
	state, err := parseState(c)
	if err != nil {
		return err
	}
	key, err := node.PublicKey(state)
	fmt.Fprint(c.Stdout, key)
	return err
}

func installCredentials(_ context.Context, c *cli.Call) error {
	state, err := parseState(c)
	if err != nil {
		return err
	}
	var credentials api.Credentials
	if err := json.NewDecoder(io.LimitReader(os.Stdin, 1<<20)).Decode(&credentials); err != nil {
		return fmt.Errorf("read the credentials: %w", err)
	}
	return node.InstallCredentials(state, credentials)
}

func purge(ctx context.Context, c *cli.Call) error {
	state, err := parseState(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return node.Purge(ctx, state)
}

func idle(ctx context.Context, c *cli.Call) error {
	if _, err := c.Parse(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
	return nil
}
