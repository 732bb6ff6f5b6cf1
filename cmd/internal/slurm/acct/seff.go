package acct

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Seff is the command.
func Seff() cli.Command {
	return cli.Command{Name: "seff", Usage: "JOB", Run: runSeff,
		Help: `Say how much of its processors and memory a job used. "torsion jobs JOB" also suggests a better request.

  seff 41
  seff 42_7    an element; seff 42 shows each`}
}

func runSeff(ctx context.Context, c *cli.Call) error {
	options := []getopt.Option{getopt.Absent("debug d", "", "use sacct --long")}
	operands, err := call.Parse(c, options, getopt.Anywhere, 1)
	if err != nil {
		return err
	}
	if len(operands) != 1 {
		return c.Failf(1, "Usage: seff JOB")
	}
	id, err := slurm.ParseID(operands[0])
	if err != nil {
		return call.Errorf(c, 1, "%v", err)
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	identity, err := client.Identity(ctx)
	if err != nil {
		return call.Refused(c, lead, err)
	}
	s := search{client: client, filter: &filter{jobs: map[job.ID][]string{id: {""}}, window: window{open: true}}}
	s.describe = func(r *row, _ time.Time) string { return efficiency(r, identity.Server) }
	texts, err := s.run(ctx)
	if err != nil {
		return call.Refused(c, lead, err)
	}
	if len(texts) == 0 {
		return &cli.Exit{Status: 2, Message: "Job not found."}
	}
	fmt.Fprintln(c.Stdout, strings.TrimSpace(strings.Join(texts, "")))
	return nil
}

// efficiency ends with an empty line.
func efficiency(r *row, cluster string) string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(cli.Printable(fmt.Sprintf(format, args...)) + "\n") }
	line("Job ID: %s", r.rawID())
	if r.id() != r.rawID() {
		line("Array Job ID: %s", r.id())
	}
	line("Cluster: %s", cluster)
	line("User/Group: %s/%s", r.job.Owner, r.job.Group)
	code := 0
	if r.exit != nil {
		code, _ = show.CodeAndSignal(*r.exit)
	}
	if r.state.Over() {
		line("State: %s (exit code %d)", r.state, code)
	} else {
		line("State: %s", r.state)
	}
	size := r.size()
	nodes := max(1, size.Nodes)
	if size.CPUs == 1 {
		line("Cores: 1")
	} else {
		line("Nodes: %d", nodes)
		line("Cores per node: %d", size.CPUs/nodes)
	}
	if r.state == show.Pending {
		line("Efficiency not available for jobs in the PENDING state.")
		return out.String() + "\n"
	}
	var mem int64
	if r.attempt != nil {
		mem = r.attempt.Usage().Mem
	}
	line("CPU Utilized: %s", duration(wholeSeconds(r.cpu.Round(time.Second))))
	line("CPU Efficiency: %.2f%% of %s core-walltime", percent(r.cpu.Seconds(), r.elapsed.Seconds()*float64(size.CPUs)), duration(r.procSeconds()))
	line("Job Wall-clock time: %s", duration(wholeSeconds(r.elapsed)))
	line("Memory Utilized: %s", roundSize(mem))
	line("Memory Efficiency: %.2f%% of %s", percent(float64(mem), float64(size.Mem)), roundSize(size.Mem))
	if !r.state.Over() {
		line("WARNING: Efficiency statistics may be misleading for RUNNING jobs.")
	}
	return out.String() + "\n"
}

func percent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * part / whole
}

func roundSize(bytes int64) string {
	if bytes == 0 {
		return "0.00 MB"
	}
	n, unit := float64(bytes)/1024, 0
	for n >= 1024 && unit < len(unitLetters)-1 {
		n /= 1024
		unit++
	}
	return fmt.Sprintf("%.2f %cB", n, unitLetters[unit])
}
