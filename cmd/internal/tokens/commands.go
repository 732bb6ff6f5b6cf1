// Package tokens is torsion login and torsion token. They ask the socket of this host and never go
// through SSH, since a credential stands for whoever the kernel says has asked.
package tokens

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/hosts"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// Commands is login and token.
func Commands() []*cobra.Command {
	token := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke tokens for the API on the web port",
		Long: "A token lets a portal or a laptop call the API as you. It has at most the rights that you had on the host\n" +
			"where you made it, and is never root there.",
		Example: "  torsion token create --name laptop\n  torsion token list\n  torsion token revoke 3f9c0a71be42d85c",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	token.AddCommand(createCommand(), listCommand(), revokeCommand())
	return []*cobra.Command{loginCommand(), token}
}

// asking makes cmd put a question to the server. It adds --json.
func asking(cmd *cobra.Command, use func(client *api.Client, json bool) error) *cobra.Command {
	json := cmd.Flags().Bool("json", false, "report as JSON")
	cmd.RunE = func(*cobra.Command, []string) error {
		client, err := api.FromEnvironment()
		if err != nil {
			return err
		}
		return hosts.Plainly(use(client, *json))
	}
	return cmd
}

// checkNotInJob is for a host that both submits and computes, where the server cannot tell a job from a shell.
func checkNotInJob() error {
	id := cmp.Or(os.Getenv("PBS_JOBID"), os.Getenv(api.JobVariable))
	if id == "" {
		return nil
	}
	return fmt.Errorf("tokens and logins are not made inside a job, and this is job %s: use a shell on a submit host", cli.Printable(id))
}

// printIssued writes only text to standard output, so that a script can take it.
func printIssued(cmd *cobra.Command, issued api.IssuedToken, text string, json bool) error {
	if issued.Warning != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "torsion:", issued.Warning)
	}
	if json {
		return cli.PrintJSON(cmd.OutOrStdout(), issued)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Print a link that logs your browser in to the dashboard",
		Long: "Login prints a link that works once, within five minutes. Whoever opens it is you for twelve hours, with the\n" +
			"rights that you have on this host. Run it on a submit host or a head. torsion token revoke ends the session.",
		Example: "  torsion login\n  ssh login1 torsion login",
		Args:    cobra.NoArgs,
	}
	return asking(cmd, func(client *api.Client, json bool) error {
		if err := checkNotInJob(); err != nil {
			return err
		}
		link, err := client.Login(cmd.Context())
		if err != nil {
			return err
		}
		return printIssued(cmd, link, link.URL, json)
	})
}

func createCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Make a token, and print it",
		Long:  "Create prints the only copy of a token, for the header Authorization: Bearer. Run it on a submit host or a head.",
		Example: "  torsion token create --name monitor --read-only --lifetime 90d\n" +
			"  curl -H \"Authorization: Bearer $(torsion token create --lifetime 1m)\" https://head:8443/v1/job-rows",
		Args: cobra.NoArgs,
	}
	var asked api.NewToken
	flags := cmd.Flags()
	flags.StringVar(&asked.Name, "name", "", "a `name` to know it by in the list")
	flags.Var((*lifetime)(&asked.Lifetime), "lifetime", "how long it lasts, such as 90m, 12h, 7d or 8:00:00; at most 366d (default 30d)")
	flags.BoolVar(&asked.ReadOnly, "read-only", false, "let it change nothing")
	return asking(cmd, func(client *api.Client, json bool) error {
		if err := checkNotInJob(); err != nil {
			return err
		}
		token, err := client.CreateToken(cmd.Context(), asked)
		if err != nil {
			return err
		}
		return printIssued(cmd, token, token.Secret, json)
	})
}

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List your tokens, login links and browser sessions",
		Long:    "List shows those that have not expired, the oldest first. It cannot show their secrets, which the server does not keep.",
		Example: "  torsion token list\n  torsion token list --all",
		Args:    cobra.NoArgs,
	}
	all := cmd.Flags().Bool("all", false, "list everybody's, as a manager")
	return asking(cmd, func(client *api.Client, json bool) error {
		list, err := client.Tokens(cmd.Context(), *all)
		if err != nil {
			return err
		}
		if json {
			return cli.PrintJSON(cmd.OutOrStdout(), list)
		}
		return writeTable(cmd.OutOrStdout(), list)
	})
}

func writeTable(w io.Writer, list []api.Token) error {
	if len(list) == 0 {
		_, err := fmt.Fprintln(w, "There is no token or session.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tKIND\tUSER\tACCESS\tCREATED\tEXPIRES\tNAME")
	for _, t := range list {
		rights := "full"
		if t.ReadOnly {
			rights = "read-only"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", t.ID, t.Kind, cli.Printable(t.User+"@"+t.Host), rights,
			t.Created.Local().Format(time.DateTime), t.Expires.Local().Format(time.DateTime), cmp.Or(cli.Printable(t.Name), "-"))
	}
	return table.Flush()
}

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke ID...",
		Short: "Revoke tokens, login links or browser sessions",
		Long: "Revoke takes the ids of torsion token list, or a token itself. Calls that are under way end within two seconds.\n" +
			"A manager may revoke anybody's.",
		Example: "  torsion token revoke 3f9c0a71be42d85c",
		Args:    cobra.MinimumNArgs(1),
	}
	return asking(cmd, func(client *api.Client, json bool) error {
		revoked := []string{}
		var failures []error
		for _, arg := range cmd.Flags().Args() {
			id := api.TokenID(arg)
			if err := client.RevokeToken(cmd.Context(), id); err != nil {
				failures = append(failures, hosts.Plainly(err))
				continue
			}
			revoked = append(revoked, id)
			if !json {
				fmt.Fprintf(cmd.OutOrStdout(), "%s is revoked.\n", id)
			}
		}
		if json {
			failures = append(failures, cli.PrintJSON(cmd.OutOrStdout(), struct {
				Revoked []string `json:"revoked"`
			}{revoked}))
		}
		return errors.Join(failures...)
	})
}
