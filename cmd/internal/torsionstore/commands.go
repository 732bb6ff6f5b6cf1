// Package torsionstore holds the commands of the program torsion-store.
package torsionstore

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/member"
	"github.com/torsion-hpc/torsion/runtime/quorum"
	"github.com/torsion-hpc/torsion/runtime/release"
)

const (
	// viewTimeout is longer than an election takes.
	viewTimeout = 4 * time.Second
	// changeTimeout is less than torsion apply gives a command.
	changeTimeout = 100 * time.Second
)

// Root is the program.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:               "torsion-store",
		Short:             "The member of etcd that torsion apply runs on each of three or more heads",
		Example:           "  torsion-store members",
		Version:           release.Version,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	folder := new(member.Folder)
	root.PersistentFlags().StringVar((*string)(folder), "state", "/var/lib/torsion/store", "the member's `folder`")
	root.AddCommand(runCommand(folder), membersCommand(folder))
	for _, cmd := range []*cobra.Command{keyCommand(folder), installCommand(folder), addCommand(folder),
		changeCommand(folder, "promote", member.List.Promote), changeCommand(folder, "remove", member.List.Remove)} {
		cmd.Hidden = true // they are for torsion apply, which first sees that the quorum holds
		root.AddCommand(cmd)
	}
	return root
}

func runCommand(folder *member.Folder) *cobra.Command {
	return &cobra.Command{
		Use: "run", Short: "Run the member, as the torsion-store unit does", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// etcd would send its peers' traffic through a proxy that the host has for the web.
			if err := os.Setenv("NO_PROXY", "*"); err != nil {
				return err
			}
			// Outside systemd there is nobody to tell.
			started := func() { _, _ = daemon.SdNotify(false, daemon.SdNotifyReady) }
			return member.Run(cmd.Context(), member.Options{Folder: *folder, Log: logger(), Started: started})
		},
	}
}

// logger writes each of etcd's warnings once a minute at most, since a head that is down causes several a second.
func logger() *zap.Logger {
	fields := zap.NewProductionEncoderConfig()
	fields.EncodeTime = zapcore.ISO8601TimeEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(fields), zapcore.Lock(os.Stderr), zap.WarnLevel)
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0))
}

func membersCommand(folder *member.Folder) *cobra.Command {
	return &cobra.Command{
		Use: "members", Short: "Print the members as JSON, or fail if this one has no quorum", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withList(cmd, folder, viewTimeout, func(ctx context.Context, list member.List) error {
				view, err := list.View(ctx)
				if err != nil {
					return fmt.Errorf("this member has no quorum, or no vote yet: %w", err)
				}
				return json.NewEncoder(cmd.OutOrStdout()).Encode(view)
			})
		},
	}
}

func keyCommand(folder *member.Folder) *cobra.Command {
	return &cobra.Command{
		Use: "key", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := folder.PublicKey()
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), key)
			}
			return err
		},
	}
}

// installCommand reads a seat and then its credentials, as JSON.
func installCommand(folder *member.Folder) *cobra.Command {
	return &cobra.Command{
		Use: "install", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var seat quorum.Seat
			var credentials api.Credentials
			input := json.NewDecoder(cmd.InOrStdin())
			if err := input.Decode(&seat); err != nil {
				return fmt.Errorf("read the seat: %w", err)
			}
			if err := input.Decode(&credentials); err != nil {
				return fmt.Errorf("read the credentials: %w", err)
			}
			return folder.Install(seat, credentials)
		},
	}
}

func addCommand(folder *member.Folder) *cobra.Command {
	return &cobra.Command{
		Use: "add URL", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withList(cmd, folder, changeTimeout, func(ctx context.Context, list member.List) error {
				view, err := list.Add(ctx, args[0])
				if err != nil {
					return err
				}
				return json.NewEncoder(cmd.OutOrStdout()).Encode(view)
			})
		},
	}
}

func changeCommand(folder *member.Folder, name string, change func(member.List, context.Context, uint64) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.ParseUint(args[0], 10, 64)
			if err != nil {
				return err
			}
			return withList(cmd, folder, changeTimeout, func(ctx context.Context, list member.List) error { return change(list, ctx, id) })
		},
	}
}

func withList(cmd *cobra.Command, folder *member.Folder, timeout time.Duration, use func(context.Context, member.List) error) error {
	list, err := folder.List()
	if err != nil {
		return err
	}
	defer list.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
	defer cancel()
	return use(ctx, list)
}
