// Package scontrol is the command of that name.
package scontrol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// Command is scontrol.
func Command() cli.Command {
	return cli.Command{Name: "scontrol", Usage: "[options] COMMAND", Run: run,
		Help: `Show and change jobs as Slurm does. The commands are show (job, step, node, partition, reservation,
licenses, config, hostnames, hostlist, hostlistsorted), hold, uhold, release, requeue, requeuehold,
suspend, resume, notify, update, ping and version. Queues and nodes are declared in the cluster's CUE files.

  scontrol show job 41
  scontrol show hostnames                      inside a job: its nodes, one a line
  scontrol hold 41,42_[5-9]
  scontrol update JobId=41 TimeLimit=2:00:00 Partition=long
  scontrol update NodeName=n4 State=DRAIN Reason="bad disk"`}
}

// control is one run of scontrol.
type control struct {
	*cli.Call
	*jobs.Lister
	oneLine, details, quiet bool
	// failed is whether a failure has been reported, after which the command went on.
	failed bool
}

// verb is a command, or what show shows. It may be cut short to least letters, and has any case.
type verb struct {
	name  string
	least int
	run   func(ctx context.Context, args []string) error
}

func findVerb(verbs []verb, word string) (verb, bool) {
	i := slices.IndexFunc(verbs, func(v verb) bool { return len(word) >= v.least && strings.HasPrefix(v.name, strings.ToLower(word)) })
	if i < 0 {
		return verb{}, false
	}
	return verbs[i], true
}

// failure is a message without the command's name, as most of scontrol's are.
func failure(format string, args ...any) error {
	return &cli.Exit{Status: 1, Message: cli.Printable(fmt.Sprintf(format, args...))}
}

func run(ctx context.Context, command *cli.Call) error {
	lister, setUp := jobs.NewLister()
	c := &control{Call: command, Lister: lister}
	var clusters string
	options := []getopt.Option{
		getopt.Flag("oneliner o", "one line for each record", &c.oneLine),
		getopt.Flag("details d", "add what a job holds on each node", &c.details),
		getopt.Flag("quiet Q", "say nothing if there is nothing to show", &c.quiet),
		getopt.Text("clusters M cluster", "NAME", "this cluster's name", &clusters),
		getopt.Implied("all a", ""), getopt.Implied("hide", ""), getopt.Implied("local", ""), getopt.Implied("federation", ""),
		getopt.Implied("sibling", ""), getopt.Implied("future F", ""), getopt.Implied("verbose v", ""),
		getopt.Absent("uid u", "USER", ""), getopt.Absent("json", "", "qstat and pbsnodes have --json"),
		getopt.Absent("yaml", "", "qstat and pbsnodes have --json"),
	}
	words, err := call.Parse(command, options, getopt.Anywhere, 1)
	if err == nil {
		err = setUp
	}
	if err == nil {
		_, err = call.Cluster(ctx, command, c.Client, clusters)
	}
	if err == nil {
		err = c.dispatch(ctx, words)
	}
	if err == nil && c.failed {
		return &cli.Exit{Status: 1}
	}
	return call.LoadFailure(command, "jobs", err)
}

func (c *control) dispatch(ctx context.Context, words []string) error {
	if len(words) == 0 {
		return call.Errorf(c.Call, 1, "there is no interactive mode: give a command, as in scontrol show job")
	}
	absent := func(name string, least int, advice string) verb {
		return verb{name, least, func(context.Context, []string) error {
			return call.Errorf(c.Call, 1, "%s is not supported: %s", name, advice)
		}}
	}
	v, known := findVerb([]verb{
		{"show", 3, c.show}, {"update", 1, c.update}, {"hold", 4, c.hold}, {"uhold", 3, c.userHold}, {"release", 3, c.release},
		{"requeue", 3, c.requeue}, {"requeuehold", 8, c.requeueHeld}, {"suspend", 2, c.suspend}, {"resume", 3, c.resume},
		{"notify", 1, c.notify}, {"ping", 3, c.ping}, {"version", 4, c.version},
		absent("create", 2, useFiles+"; setres makes a reservation"), absent("delete", 1, useFiles+"; releaseres ends a reservation"),
		absent("reconfigure", 3, useFiles), absent("reboot", 3, "use torsion reboot"), absent("shutdown", 8, "use qterm"),
		absent("top", 3, "use scontrol update Nice=, or qorder"), absent("write", 5, "keep the script that you submitted"),
		absent("setdebug", 4, useFiles), absent("takeover", 8, "a standby server takes over by itself"),
		absent("listpids", 1, "look in the job's cgroup"), absent("pidinfo", 3, "look in /proc/PID/cgroup"),
	}, words[0])
	if !known {
		return failure("invalid keyword: %.80s", words[0])
	}
	return v.run(ctx, words[1:])
}

const useFiles = "change the cluster's CUE files, and run torsion apply"

func (c *control) ping(ctx context.Context, _ []string) error {
	status, err := c.Client.StatusWithoutJobs(ctx)
	if err != nil {
		fmt.Fprintln(c.Stdout, "Slurmctld(primary) is DOWN")
		return err
	}
	fmt.Fprintf(c.Stdout, "Slurmctld(primary) at %s is UP\n", status.Leader)
	return nil
}

func (c *control) version(context.Context, []string) error {
	fmt.Fprintf(c.Stdout, "slurm %s (Torsion %s)\n", call.Version, release.Version)
	return nil
}
