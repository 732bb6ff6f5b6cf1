package hosts

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
)

const whichServer = "\n\nIt asks the socket in TORSION_SOCKET if that is set. Otherwise it goes through SSH to the server of the\n" +
	"configuration, or without a configuration asks the cluster that this machine belongs to."

// statusReport is the server's status, and what SSH adds to it.
type statusReport struct {
	api.Status
	Drift *reconcile.Plan `json:"drift,omitempty"`
	// DriftError is why drift is not known.
	DriftError string `json:"driftError,omitempty"`
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the cluster's health, its drift and the last refused edit",
		Long:  "Status exits with 0 whenever the server answers." + whichServer + " Only SSH shows drift.",
		Args:  cobra.NoArgs,
	}
	t := newTarget(cmd)
	t.withPrograms(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return t.withServer(cmd, func(client *api.Client, session *reconcile.Session) (err error) {
			var report statusReport
			if report.Status, err = client.Status(cmd.Context()); err != nil {
				return err
			}
			if session != nil {
				if report.Drift, err = session.Plan(cmd.Context()); err != nil {
					report.DriftError = err.Error()
				}
			}
			if t.json {
				return cli.PrintJSON(cmd.OutOrStdout(), report)
			}
			printStatus(newScreen(cmd.OutOrStdout()), report)
			return nil
		})
	}
	return cmd
}

func printStatus(out screen, r statusReport) {
	mode := ""
	if r.Local {
		mode = ", local"
	}
	out.line(bold, "Cluster %s: revision %d, Torsion %s%s, up since %s", r.Name, r.Revision, r.Version, mode, when(r.Started))
	out.line(plain, "Jobs: %d running, %d queued, %d held, %d waiting, %d exiting, %d complete",
		r.Jobs.Running, r.Jobs.Queued, r.Jobs.Held, r.Jobs.Waiting, r.Jobs.Exiting, r.Jobs.Complete)
	if !r.Local {
		out.line(plain, "Server: %s", r.Leader)
	}
	if r.Drift != nil && r.Drift.Store != nil {
		printStore(out, *r.Drift.Store)
	}
	if r.Web != nil && r.Web.Error != "" {
		out.line(red, "Dashboard: not served: %s", r.Web.Error)
	} else if r.Web != nil {
		out.line(plain, "Dashboard: %s", r.Web.URL)
	}
	if r.AccountingError != "" {
		out.line(red, "Accounting: %s", r.AccountingError)
	}
	printBackups(out, r.Backups)
	printHosts(out, r.Status)
	printAwaited(out, r.Awaited)
	if r.Refused != nil {
		out.line(red, "Refused edit at %s; revision %d stays in force", when(r.Refused.Time), r.Revision)
		for _, finding := range r.Refused.Findings {
			out.line(plain, "  %s", finding)
		}
	}
	undo := pruneToUndo
	if r.Local {
		undo = qmgrToUndo
	}
	printOverrides(out, r.Overrides, r.Dropped, undo)
	printDrift(out, r)
}

func printAwaited(out screen, nodes []string) {
	if len(nodes) > 0 {
		out.line(red, "Since the restore, no job starts until these nodes have reported or are set offline with pbsnodes -o: %s", ranges(nodes))
	}
}

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

const healthy = "up"

func printHosts(out screen, s api.Status) {
	var states, unenforced groups
	for _, h := range s.Hosts {
		states.add(h.Name, describeHost(h, s))
		for _, text := range h.Facts.Unenforced {
			if h.Node {
				unenforced.add(h.Name, text)
			}
		}
	}
	out.line(bold, "Hosts")
	for _, text := range states.texts {
		c := yellow
		if text == healthy {
			c = green
		}
		out.line(c, "  %s: %s", ranges(states.hosts[text]), text)
	}
	if unenforced.texts != nil {
		out.line(bold, "Not enforced")
	}
	for _, text := range unenforced.texts {
		out.line(yellow, "  %s: %s", ranges(unenforced.hosts[text]), text)
	}
}

func describeHost(h api.Host, s api.Status) string {
	text := healthy
	switch {
	case h.Away != "" && h.Jobs > 0:
		text = h.Describe() + ", with " + count(h.Jobs, "job")
	case h.Away != "" || h.Power.Saving() || h.Reboot.Out():
		text = h.Describe()
	case !h.Connected && h.Key == "" && !s.Local:
		text = "down, not installed"
	case !h.Connected && h.Heard.IsZero():
		text = "down, not heard since the server started"
	case !h.Connected:
		text = "down, last heard " + when(h.Heard)
	case h.Down:
		text = "down"
	}
	if h.Reboot.Ahead() && !h.Power.Saving() {
		text += ", " + h.Describe()
	}
	if h.Offline {
		text += ", offline"
	}
	if h.Draining {
		text += ", draining " + count(h.Jobs, "job")
	}
	if h.Connected && h.Revision != 0 && h.Revision != s.Revision {
		text += fmt.Sprintf(", still at revision %d", h.Revision)
	}
	if h.Connected && h.Facts.Version != s.Version {
		text += ", runs " + h.Facts.Version
	}
	if h.Fault != "" {
		text += ": " + h.Fault
	}
	return text
}

func printDrift(out screen, r statusReport) {
	p := r.Drift
	if r.DriftError != "" {
		out.line(yellow, "Drift: not known: %s", r.DriftError)
		return
	}
	if p == nil {
		return
	}
	problems := p.Problems()
	switch {
	case p.Changes():
		out.line(bold, "Drift, which torsion apply mends")
		if p.Config != nil && p.Config.NewRevision {
			out.line(yellow, "  the files here are not those of revision %d", r.Revision)
			printChanges(out, p.Config.Changes)
		}
		if p.Refused != nil {
			out.line(yellow, "  %s on the server host holds the refused edit", hostConfig)
		}
		printHostPlans(out, p.Hosts)
	case len(problems) > 0:
		out.line(plain, "Drift: not known for %s, and none on the others", count(len(problems), "host"))
	default:
		out.line(green, "Drift: none")
	}
	if len(problems) > 0 {
		out.line(bold, "Hosts that torsion apply cannot work on")
		printProblems(out, problems)
	}
}
