package serve

import (
	"errors"
	"net"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/local"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
)

// localMode is all that sets the server of torsion local apart.
func localMode() head.Mode {
	return head.Mode{
		OneMachine:            true,
		RootIsOrdinary:        true,
		OnlyOwnUser:           os.Geteuid() != 0,
		NoMail:                true,
		NoBackupCommand:       true,
		WorkingCopy:           true,
		IgnoreDaemonSettings:  true,
		DashboardOnLoopback:   true,
		DashboardShowsAllJobs: true,
		ReportLocal:           true,
	}
}

func serverCommand() *cobra.Command {
	var o head.Options
	var folder string
	var isLocal bool
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run the server, as the torsion-server unit does",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
			o.Log = zerolog.New(os.Stderr).With().Timestamp().Logger()
			if o.Member.Shared && (o.Member.Socket == "" || o.Etcd.Used()) {
				return errors.New("--shared needs --member-socket, and excludes --etcd")
			}
			o.ConfigOptions = configOptions(folder)
			// Outside systemd there is nobody to tell, and under it a failure shows as a timeout.
			o.Ready = func() { _, _ = daemon.SdNotify(false, daemon.SdNotifyReady) }
			o.Alive = func() { _, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog) }
			o.Member.Moving = func() { _, _ = daemon.SdNotify(false, "EXTEND_TIMEOUT_USEC=60000000") }
			if isLocal {
				o.Mode = localMode()
				inherited := os.NewFile(local.ListenerFD, "listener")
				if o.Listener, err = net.FileListener(inherited); err != nil {
					return err
				}
				inherited.Close()
			}
			if err = head.Run(cmd.Context(), o); !errors.Is(err, head.ErrShutDown) {
				return err
			}
			if isLocal {
				return &cli.Exit{Status: local.ShutDownStatus}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&folder, "config", "c", "/etc/torsion", "the configuration `folder`, which is watched")
	storeFlags(flags, &o.StateDir, &o.Etcd)
	flags.StringVar(&o.Socket, "socket", api.ServerSocket, "the `path` of the socket for commands")
	flags.StringVar(&o.Listen, "listen", "", "the `address` for moms (default: server.port on every interface)")
	flags.StringVar(&o.Host, "host", local.HostName(), "this machine's `name` in the configuration")
	flags.StringVar(&o.Member.Socket, "member-socket", "", "the `path` of the socket of torsion-store on this host. A state that is there moves to the embedded store")
	flags.BoolVar(&o.Member.Shared, "shared", false, "keep the state in torsion-store instead, and move the embedded store there")
	flags.BoolVar(&isLocal, "local", false, "run under torsion local")
	flags.Lookup("local").Hidden = true
	return cmd
}
