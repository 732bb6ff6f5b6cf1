package hosts

import (
	"io"
	"net"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// bridgeCommand carries one call from a laptop. sshd can forward to a socket, but only with the login user's rights.
func bridgeCommand() *cobra.Command {
	return &cobra.Command{
		Use: provision.BridgeCommand, Short: "Join stdin and stdout to the server's socket", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, err := net.Dial("unix", api.ServerSocket)
			if err != nil {
				return err
			}
			go func() {
				_, _ = io.Copy(conn, cmd.InOrStdin()) // however it ends, the caller has gone
				conn.Close()
			}()
			_, err = io.Copy(cmd.OutOrStdout(), conn)
			return err
		},
	}
}
