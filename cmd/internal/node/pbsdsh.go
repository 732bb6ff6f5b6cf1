package node

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func pbsdsh() cli.Command {
	return cli.Command{Name: "pbsdsh", Usage: "[-c COPIES | -n SLOT | -h HOST] [-u] [-s] [-v] PROGRAM [ARGUMENT...]", Run: runPbsdsh,
		Help: `Runs a program once on each of the job's slots, starting in the home folder.
It exits with the status of the first task that fails.

  pbsdsh -u hostname
  pbsdsh sh -c 'cd $PBS_O_WORKDIR && ./work $PBS_VNODENUM'`}
}

// placement is pbsdsh's choice of slots.
type placement struct {
	copies, slot int
	host         string
	unique       bool
}

func runPbsdsh(ctx context.Context, c *cli.Call) error {
	var p placement
	c.Flags.SetInterspersed(false)
	c.Flags.IntVarP(&p.copies, "copies", "c", 0, "only on the first so many slots")
	c.Flags.IntVarP(&p.slot, "slot", "n", -1, "only on this slot, counted from 0")
	c.Flags.StringVarP(&p.host, "host", "h", "", "once, on this host")
	c.Flags.BoolVarP(&p.unique, "unique", "u", false, "once on each host")
	serial := c.Flags.BoolP("serial", "s", false, "one task after another")
	verbose := c.Flags.BoolP("verbose", "v", false, "report the start and end of each task")
	whole := c.Flags.BoolP("environment", "E", false, "pass on the whole environment")
	chosen := c.Flags.StringArrayP("variables", "e", nil, "pass on a `LIST` of NAME or NAME=VALUE")
	c.Flags.BoolP("output", "o", true, "print the tasks' output, as is always done")
	words, err := c.Parse()
	if err != nil {
		return err
	} else if len(words) == 0 {
		return c.Misuse("no program named")
	}
	a, err := thisJob()
	if err != nil {
		return err
	}
	slots, err := p.choose(c, a)
	if err != nil {
		return err
	}
	task := api.Task{Words: asBytes(words)}
	if *whole {
		task.Variables = asBytes(os.Environ())
	}
	task.Variables = append(task.Variables, asBytes(chosenVariables(*chosen))...)
	statuses := make([]int, len(slots))
	var tasks sync.WaitGroup
	for i, slot := range slots {
		t := task
		t.Node, t.Slot, t.Number = a.slots[slot], &slot, i+2 // the script is task 1
		if tasks.Go(func() { statuses[i] = runTask(ctx, a, i, t, *verbose) }); *serial {
			tasks.Wait()
		}
	}
	tasks.Wait()
	if i := slices.IndexFunc(statuses, func(status int) bool { return status != 0 }); i >= 0 {
		return &cli.Exit{Status: statuses[i]}
	}
	return nil
}

// chosenVariables reads the lists of -e. A name that is not set is left out.
func chosenVariables(lists []string) (variables []string) {
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		value, set := os.LookupEnv(item)
		if strings.Contains(item, "=") {
			variables = append(variables, item)
		} else if set {
			variables = append(variables, item+"="+value)
		}
	}
	return variables
}

func runTask(ctx context.Context, a *allocation, index int, t api.Task, verbose bool) int {
	if verbose {
		fmt.Fprintf(os.Stderr, "pbsdsh(): spawned task %d on %s\n", index, t.Node)
	}
	status, err := a.run(ctx, t, nil, os.Stdout, os.Stderr)
	if err != nil {
		fmt.Fprintf(os.Stderr, "pbsdsh(): task %d on %s: %v\n", index, t.Node, err)
		return statusNoLaunch
	}
	if status != 0 || verbose {
		fmt.Fprintf(os.Stderr, "pbsdsh(): task %d exit status %d\n", index, status)
	}
	return status
}

func (p placement) choose(c *cli.Call, a *allocation) (slots []int, err error) {
	copies, one, host := c.Flags.Changed("copies"), c.Flags.Changed("slot"), c.Flags.Changed("host")
	switch {
	case copies && one || copies && host || one && host:
		return nil, c.Misuse("give only one of -c, -n and -h")
	case host:
		slot, err := a.slotOn(p.host)
		return []int{slot}, err
	case one && (p.slot < 0 || p.slot >= len(a.slots)):
		return nil, fmt.Errorf("-n %d: the job has slots 0 to %d", p.slot, len(a.slots)-1)
	case one:
		return []int{p.slot}, nil
	}
	seen := map[string]bool{}
	for slot, node := range a.slots {
		if !p.unique || !seen[node] {
			slots, seen[node] = append(slots, slot), true
		}
	}
	if !copies {
		return slots, nil
	} else if p.copies < 1 || p.copies > len(slots) {
		return nil, fmt.Errorf("-c %d: the job has room for 1 to %d copies", p.copies, len(slots))
	}
	return slots[:p.copies], nil
}
