package hosts

import (
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

func describeTurn(n api.RebootNode) string {
	switch n.Stage {
	case api.RebootDraining:
		if n.Jobs == 0 { // it is waking, or waits for another to come back
			return "next"
		}
		return "draining " + count(n.Jobs, "job")
	case api.RebootUpdating:
		return "running the command"
	case api.RebootChecking:
		return "waiting for its health checks"
	case api.RebootDone:
		return "rebooted"
	case api.RebootFailed, api.RebootSkipped:
		return fmt.Sprintf("%s: %s", n.Stage, n.Why)
	}
	return string(n.Stage)
}

func countRebooted(r api.Reboot) (done int) {
	for _, n := range r.Nodes {
		if n.Stage == api.RebootDone {
			done++
		}
	}
	return done
}

// printRebootSteps prints the nodes whose stage is not the one last told.
func printRebootSteps(out screen, r api.Reboot, told map[string]api.RebootStage) {
	var steps groups
	for _, n := range r.Nodes {
		if told[n.Name] != n.Stage && n.Stage != api.RebootWaiting {
			steps.add(n.Name, describeTurn(n))
		}
		told[n.Name] = n.Stage
	}
	for _, text := range steps.texts {
		out.line(plain, "%s [%d/%d] %s: %s", time.Now().Format(time.TimeOnly), countRebooted(r), len(r.Nodes), ranges(steps.hosts[text]), text)
	}
}

func printReboot(out screen, r api.Reboot) {
	if r.ID == 0 {
		out.line(plain, "There has been no reboot.")
		return
	}
	state := string(r.State)
	if r.State == api.RebootCancelled {
		state += " " + r.Why
	} else if r.Why != "" {
		state += ": " + r.Why
	}
	out.line(bold, "Reboot by %s at %s, %d of %s rebooted; %s", r.By, when(r.Started), countRebooted(r), count(len(r.Nodes), "node"), state)
	if r.Command != "" {
		out.line(plain, "  command: %s", r.Command)
	}
	var stages groups
	var failed, left []string
	for _, n := range r.Nodes {
		text := describeTurn(n)
		if n.Stage.Ahead() && r.State != api.RebootRunning {
			text = "not rebooted"
			left = append(left, n.Name)
		}
		if n.Stage == api.RebootFailed {
			failed = append(failed, n.Name)
		}
		stages.add(n.Name, text)
	}
	for _, text := range stages.texts {
		out.line(plain, "  %s: %s", ranges(stages.hosts[text]), text)
	}
	for _, n := range r.Nodes {
		if n.Output != "" {
			out.line(red, "The end of the command's output on %s:", n.Name)
		}
		for line := range strings.Lines(n.Output) {
			out.line(plain, "  %s", oneLine(line))
		}
	}
	if failed != nil {
		out.line(yellow, "A node that has failed is offline until pbsnodes -c: %s", ranges(failed))
	}
	if left != nil {
		out.line(yellow, "torsion reboot --resume goes on with %s.", ranges(left))
	}
}
