package library

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// criterion is one entry of a selection.
type criterion func(api.Listed[api.Job]) bool

// selectStatus and selectIDs take an extension and criteria.
func (c *call) selectStatus(ctx context.Context, args []string) ([]string, error) {
	var s status
	query := api.JobQuery{Elements: listsElements(args[0]), Payload: true}
	err := c.eachSelected(ctx, query, entriesOf(args[1:]), s.addJob)
	return s.words, err
}

func (c *call) selectIDs(ctx context.Context, args []string) (ids []string, err error) {
	query := api.JobQuery{Elements: listsElements(args[0])}
	err = c.eachSelected(ctx, query, entriesOf(args[1:]), func(l api.Listed[api.Job]) {
		ids = append(ids, l.Job.ID.On(l.Server))
	})
	return ids, err
}

func (c *call) eachSelected(ctx context.Context, query api.JobQuery, entries []entry, visit func(api.Listed[api.Job])) error {
	var criteria []criterion
	for _, e := range entries {
		holds, err := c.criterionOf(ctx, e, &query)
		if err != nil {
			return err
		}
		criteria = append(criteria, holds)
	}
	return c.client.EachJob(ctx, query, func(l api.Listed[api.Job]) {
		if !slices.ContainsFunc(criteria, func(holds criterion) bool { return !holds(l) }) {
			visit(l)
		}
	})
}

// criterionOf also narrows the query where it can, so that the server sends less.
func (c *call) criterionOf(ctx context.Context, e entry, query *api.JobQuery) (criterion, error) {
	if e.op < opEQ || e.op > opLT {
		return nil, api.Errorf(api.BadValue, "%.80s: the operator is none of EQ, NE, GE, GT, LE and LT", e.name)
	}
	switch e.name {
	case "Resource_List":
		return resourceCriterion(e)
	case "Priority", "Execution_Time", "ctime", "qtime", "mtime", "etime", "start_time", "exit_status":
		return numberCriterion(e)
	}
	matches, err := c.matcherOf(ctx, e, query)
	if err == nil && e.op > opNE {
		err = api.Errorf(api.BadValue, "%s takes only EQ and NE", e.name)
	}
	return func(l api.Listed[api.Job]) bool { return matches(l) == (e.op == opEQ) }, err
}

// matcherOf is the test for equality of an attribute that has no order.
func (c *call) matcherOf(ctx context.Context, e entry, query *api.JobQuery) (criterion, error) {
	switch e.name {
	case "User_List", "Job_Owner":
		owners := strings.Split(e.value, ",")
		if slices.Contains(owners, "") {
			return nil, api.Errorf(api.BadValue, "%s has an empty name", e.name)
		}
		if e.op == opEQ {
			query.Owners = owners
		}
		return func(l api.Listed[api.Job]) bool { return spec.ListsUser(owners, l.Job.Owner, l.Job.SubmitHost) }, nil
	case "job_state":
		if e.op == opEQ {
			query.States = e.value
		}
		return func(l api.Listed[api.Job]) bool { return strings.Contains(e.value, string(l.Job.State)) }, nil
	case "queue", "destination":
		queue, err := c.queueOf(ctx, e.value)
		if e.op == opEQ {
			query.Queue = queue
		}
		return func(l api.Listed[api.Job]) bool { return queue == "" || l.Job.Queue == queue }, err
	case "Rerunable":
		yes, err := request.ParseYesNo(e.value)
		return func(l api.Listed[api.Job]) bool { return l.Job.Rerunnable() == yes }, err
	case "Job_Name", "Account_Name", "Hold_Types", "Checkpoint", "euser", "egroup", "submit_host":
		return func(l api.Listed[api.Job]) bool { return shown(l, e.name) == e.value }, nil
	}
	return nil, api.Errorf(api.UnknownAttribute, "jobs cannot be selected by %.80q", e.name)
}

// shown is the value of a job's attribute, or "" if it lacks it.
func shown(l api.Listed[api.Job], name string) string {
	for _, a := range view.Job(l.Job, l.Server, l.Now) {
		if a.Name == name {
			return valueOf(a)
		}
	}
	return ""
}

func resourceCriterion(e entry) (criterion, error) {
	var wanted resource.List
	if err := wanted.Set(e.resource, e.value); err != nil {
		return nil, api.Errorf(api.BadValue, "Resource_List.%.40s: %v", e.resource, err)
	}
	return func(l api.Listed[api.Job]) bool {
		order, set := l.Job.Resources.Compare(e.resource, wanted)
		return set && e.op.accepts(order)
	}, nil
}

func numberCriterion(e entry) (criterion, error) {
	wanted, err := strconv.ParseInt(e.value, 10, 64)
	if err != nil {
		return nil, api.Errorf(api.BadValue, "%s: %.40q is not a whole number", e.name, e.value)
	}
	return func(l api.Listed[api.Job]) bool {
		n, err := strconv.ParseInt(shown(l, e.name), 10, 64)
		return err == nil && e.op.accepts(cmp.Compare(n, wanted))
	}, nil
}

// accepts takes the result of comparing a job's value with the criterion's.
func (op batchOp) accepts(order int) bool {
	switch {
	case order < 0:
		return op == opNE || op == opLE || op == opLT
	case order > 0:
		return op == opNE || op == opGE || op == opGT
	}
	return op == opEQ || op == opGE || op == opLE
}
