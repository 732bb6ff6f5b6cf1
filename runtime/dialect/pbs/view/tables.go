package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const missing = "-- "

// RowsHeader heads qstat's default view.
const RowsHeader = "Job ID                    Name             User            Time Use S Queue\n" +
	"------------------------- ---------------- --------------- -------- - -----\n"

// Row writes a line of that view. It is one column to the right of the header, as TORQUE's is.
func Row(w io.Writer, j *api.JobRow, server string) {
	cpu := "0"
	if j.CPU != nil {
		cpu = j.CPU.String()
	}
	fmt.Fprintf(w, "%-26s %-16s %-15s %8s %1s %-15s\n", j.ID.On(server), tail(oneWord(j.Name), 16), j.Owner, cpu, j.State, j.Queue)
}

func tail(text string, width int) string {
	if len(text) <= width {
		return text
	}
	if letters := []rune(text); len(letters) > width {
		return "..." + string(letters[len(letters)-width+3:])
	}
	return text
}

// Wide is qstat -a and its extra lines.
type Wide struct {
	Hosts, Comments, OneLine bool
	Unit                     Unit
}

// WideHeader heads that view.
func WideHeader(server string) string {
	return "\n" + server + ": \n" +
		"                                                                                  Req'd       Req'd       Elap\n" +
		"Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   Time\n" +
		"----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - ---------\n"
}

// Row writes one job.
func (v Wide) Row(w io.Writer, j *api.Job, server string, now time.Time) {
	writeWideRow(w, j, server, now, v.Unit)
	gap := choose(v.OneLine, "   ", "\n   ")
	if run := currentAttempt(j); v.Hosts && run != nil {
		fmt.Fprint(w, gap, run.ExecHost())
	} else if v.Hosts {
		fmt.Fprint(w, gap, " ", missing)
	}
	if v.Comments {
		fmt.Fprint(w, gap, cmp.Or(request.Printable(j.Comment), " "+missing))
	}
	fmt.Fprintln(w)
}

// writeWideRow cuts names to fit, but lets an id or a number overflow: cut, it would be another one.
func writeWideRow(w io.Writer, j *api.Job, server string, now time.Time, unit Unit) {
	session, elapsed, mem, limit := missing, missing, missing, missing
	if run := currentAttempt(j); run != nil {
		session = strconv.Itoa(run.Session)
		if j.Phase == job.Active {
			elapsed = resource.Seconds(run.Elapsed(now)).String()
		}
	}
	shape, _ := j.Resources.Shape() // the server accepted it
	if !j.Resources.Mem.IsZero() {
		mem = unit.format(j.Resources.Mem)
	} else if j.Resources.AsksMemory() {
		mem = unit.format(resource.Bytes(shape.Mem()))
	}
	if j.Resources.Walltime != 0 {
		limit = j.Resources.Walltime.String()
	}
	fmt.Fprintf(w, "%-23s %-11.11s %-8.8s %-16.16s %6s %5d %6d %9s %9s %1s %9s",
		j.ID.On(server), j.Owner, j.Queue, oneWord(j.Name), session, shape.Nodes(), shape.Procs(), mem, limit, j.State, elapsed)
}

// QueueLimits writes qstat -q.
func QueueLimits(w io.Writer, server string, queues []api.Queue, unit Unit) {
	fmt.Fprint(w, "\nserver: ", server, "\n\n",
		"Queue            Memory CPU Time Walltime Node  Run Que Lm  State\n",
		"---------------- ------ -------- -------- ----  --- --- --  -----\n")
	var running, waiting int
	for _, q := range queues {
		shape, _ := q.Max.Nodes.Chunks() // the configuration was checked
		nodes := cmp.Or(q.Max.NodeCount, shape.Nodes())
		queued := q.Jobs.Queued + q.Jobs.Held + q.Jobs.Waiting
		fmt.Fprintf(w, "%-16s %6s %8s %8s %5s %3d %3d %2s   %s %s\n", q.Name,
			choose(q.Max.Mem.IsZero(), "--  ", unit.format(q.Max.Mem)),
			choose(q.Max.CPUTime == 0, "--   ", q.Max.CPUTime.String()),
			choose(q.Max.Walltime == 0, "--   ", q.Max.Walltime.String()),
			choose(nodes == 0, missing, strconv.Itoa(nodes)), q.Jobs.Running, queued,
			choose(q.MaxRunning == 0, "--", strconv.Itoa(q.MaxRunning)),
			choose(q.Enabled && !q.Draining, "E", "D"), choose(q.Started, "R", "S"))
		running, waiting = running+q.Jobs.Running, waiting+queued
	}
	fmt.Fprintf(w, "%52s -----\n%52d %5d\n", "-----", running, waiting)
}

// Queues writes qstat -Q.
func Queues(w io.Writer, queues []api.Queue) {
	if len(queues) == 0 {
		return
	}
	fmt.Fprint(w, "Queue              Max    Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T   Cpt\n",
		"----------------   ---   ----    --    --   ---   ---   ---   ---   ---   --- -   ---\n")
	for _, q := range queues {
		fmt.Fprintf(w, "%-16s   %3d   %4d   %3s   %3s   %s %s   %3d\n", q.Name, q.MaxRunning, q.Jobs.Total(),
			choose(q.Enabled && !q.Draining, "yes", "no"), choose(q.Started, "yes", "no"),
			stateColumns(q.Jobs), choose(q.Routes(), "R", "E"), q.Jobs.Complete)
	}
}

// Server writes qstat -B.
func Server(w io.Writer, c api.Cluster) {
	fmt.Fprint(w, "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext   Com Status    \n",
		"----------------   ---   ---   ---   ---   ---   ---   ---   ---   --- ----------\n")
	fmt.Fprintf(w, "%-16s   %3d   %3d   %s   %3d %-10s\n", c.Name, 0, c.Jobs.Total(),
		stateColumns(c.Jobs), c.Jobs.Complete, choose(c.Settings.Scheduling, "Active", "Idle"))
}

// stateColumns has no job in transit, because routing happens at submission.
func stateColumns(c api.Counts) string {
	return fmt.Sprintf("%3d   %3d   %3d   %3d   %3d   %3d", c.Queued, c.Running, c.Held, c.Waiting, 0, c.Exiting)
}

// oneWord keeps a name with blanks, which sbatch allows, from shifting the columns that scripts split a row into.
func oneWord(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) {
			return '_'
		}
		return c
	}, name)
}
