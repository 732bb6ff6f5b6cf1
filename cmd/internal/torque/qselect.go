package torque

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func qselect() cli.Command {
	return cli.Command{Name: "qselect", Usage: "[options]", Run: runQselect,
		Help: `Print the id of each job that meets all the conditions. Arrays are listed by element.
OP is one of .eq. .ne. .lt. .le. .gt. .ge.

  qselect -u $USER -s QH | xargs qdel
  qselect -l walltime.gt.4:00:00`}
}

// condition is a test that the server's query cannot make.
type condition func(j *api.Job) bool

func runQselect(ctx context.Context, c *cli.Call) error {
	query := api.JobQuery{Elements: true}
	declareOwners(c, &query.Owners)
	c.Flags.StringVarP(&query.States, "states", "s", "", "in one of these `STATES`, letters of QHWRSEC")
	destination := c.Flags.StringP("queue", "q", "", "in this `QUEUE`")
	executionOnly := c.Flags.BoolP("execution", "e", false, "in an execution queue")
	conditions := declareConditions(c)
	s, err := open(c, 0)
	switch {
	case err != nil:
		return err
	case len(s.operands) > 0:
		return c.Misuse("it takes no operand")
	case strings.Trim(query.States, "QHWRSECT") != "":
		return c.Misuse("illegal -s value: %q is not letters of QHWRSEC", query.States)
	}
	if query.Queue, err = s.queueOf(ctx, *destination); err != nil {
		return err
	}
	if *executionOnly {
		routing, err := s.routingQueues(ctx)
		if err != nil {
			return err
		}
		*conditions = append(*conditions, func(j *api.Job) bool { return !routing[j.Queue] })
	}
	if len(*conditions) == 0 {
		return s.client.EachJobRow(ctx, query, func(l api.Listed[api.JobRow]) { fmt.Fprintln(c.Stdout, l.Job.ID.On(l.Server)) })
	}
	return s.client.EachJob(ctx, query, func(l api.Listed[api.Job]) {
		if allHold(*conditions, l.Job) {
			fmt.Fprintln(c.Stdout, l.Job.ID.On(l.Server))
		}
	})
}

func allHold(conditions []condition, j *api.Job) bool {
	return !slices.ContainsFunc(conditions, func(holds condition) bool { return !holds(j) })
}

func declareConditions(c *cli.Call) *[]condition {
	conditions := new([]condition)
	declare := func(name, letter, help string, parse func(string) (condition, error)) {
		c.Flags.FuncP(name, letter, help, func(text string) error {
			holds, err := parse(text)
			*conditions = append(*conditions, holds)
			return err
		})
	}
	declare("name", "N", "with this `NAME`", func(name string) (condition, error) {
		return func(j *api.Job) bool { return j.Name == name }, nil
	})
	declare("account", "A", "charged to this `ACCOUNT`", func(account string) (condition, error) {
		return func(j *api.Job) bool { return j.Account == account }, nil
	})
	declare("holds", "h", "with exactly these `HOLDS`, or n for none", func(text string) (condition, error) {
		holds, err := job.ParseHolds(text)
		return func(j *api.Job) bool { return j.AllHolds() == holds }, err
	})
	declare("rerun", "r", "`y|n`: rerunnable or not", func(text string) (condition, error) {
		yes, err := request.ParseYesNo(text)
		return func(j *api.Job) bool { return j.Rerunnable() == yes }, err
	})
	declare("priority", "p", "with a priority of `[OP]NUMBER`", func(text string) (condition, error) {
		holds, text := cutRelation(text)
		n, err := strconv.Atoi(text)
		return func(j *api.Job) bool { return holds(cmp.Compare(*cmp.Or(j.Priority, new(0)), n)) }, err
	})
	declare("after", "a", "with a start time of `[OP]TIME`, as for qsub -a", func(text string) (condition, error) {
		holds, text := cutRelation(text)
		t, err := request.ParseTime(text, time.Now())
		return func(j *api.Job) bool { return !j.After.IsZero() && holds(j.After.Compare(t)) }, err
	})
	declare("checkpoint", "c", "with a Checkpoint of `[OP]INTERVAL`; that of every job is u, the lowest", checkpointCondition)
	declare("resources", "l", "with resources as in this `LIST` of NAME OP VALUE", resourceConditions)
	return conditions
}

// cutRelation takes an operator off the front of text. Without one the relation is equality.
func cutRelation(text string) (holds func(order int) bool, rest string) {
	for operator, orders := range map[string][]int{
		".eq.": {0}, ".ne.": {-1, 1}, ".lt.": {-1}, ".le.": {-1, 0}, ".gt.": {1}, ".ge.": {0, 1},
	} {
		if rest, found := strings.CutPrefix(text, operator); found {
			return func(order int) bool { return slices.Contains(orders, order) }, rest
		}
	}
	return func(order int) bool { return order == 0 }, strings.TrimPrefix(text, "=")
}

func checkpointCondition(text string) (condition, error) {
	holds, interval := cutRelation(text)
	kind, _, _ := strings.Cut(interval, "=")
	if !slices.Contains([]string{"u", "c", "s", "n"}, kind) {
		return nil, errors.New("the interval is not u, c, c=MINUTES, s or n")
	}
	order := -1
	if kind == "u" {
		order = 0
	}
	return func(*api.Job) bool { return holds(order) }, nil
}

func resourceConditions(list string) (condition, error) {
	var all []condition
	for item := range strings.SplitSeq(list, ",") {
		end := strings.IndexAny(item, ".=")
		if end < 0 {
			return nil, errors.New("write NAME OP VALUE, as in walltime.gt.4:00:00")
		}
		name := item[:end]
		holds, text := cutRelation(item[end:])
		if name == "nice" {
			n, err := strconv.Atoi(text)
			if err != nil {
				return nil, fmt.Errorf("nice %.40q is not a whole number", text)
			}
			all = append(all, func(j *api.Job) bool { return j.Nice != nil && holds(cmp.Compare(*j.Nice, n)) })
			continue
		}
		var wanted resource.List
		if err := wanted.Set(name, text); err != nil {
			return nil, err
		}
		all = append(all, func(j *api.Job) bool {
			order, set := j.Resources.Compare(name, wanted)
			return set && holds(order)
		})
	}
	return func(j *api.Job) bool { return allHold(all, j) }, nil
}
