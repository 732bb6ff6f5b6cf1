package torque

import (
	"context"
	"errors"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/torque/request"
	"github.com/torsion-hpc/torsion/cmd/internal/torque/view"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func qstat() cli.Command {
	return cli.Command{Name: "qstat", Usage: "[options] [JOB|QUEUE]...", Run: runQstat,
		Help: `Show jobs, queues or the server. A job is Q queued, H held, W waiting for its
start time, R running, S suspended, E exiting or C complete.

  qstat -u $USER -s      your jobs, and why each one waits
  qstat -f 41            everything about job 41
  qstat -t '42[]'        the elements of an array
  qstat -q               the queues and their limits`}
}

// qstatCall is one run of qstat.
type qstatCall struct {
	*session
	view.Wide
	owners                                 []string
	all, running, idle, unfinished         bool
	elements, full, xml, json              bool
	limits, queues, summary, executionOnly bool
}

func runQstat(ctx context.Context, c *cli.Call) (err error) {
	var q qstatCall
	c.Flags.BoolVarP(&q.all, "wide", "a", false, "the wide layout, which -u, -r, -i, -n and -s also choose")
	c.Flags.StringSliceVarP(&q.owners, "user", "u", nil, "only the jobs of these `USERS`")
	c.Flags.BoolVarP(&q.running, "running", "r", false, "only jobs that have started")
	c.Flags.BoolVarP(&q.idle, "idle", "i", false, "only jobs that are queued, held or waiting")
	c.Flags.BoolVarP(&q.unfinished, "unfinished", "c", false, "hide completed jobs")
	c.Flags.BoolVarP(&q.executionOnly, "execution", "e", false, "only execution queues")
	c.Flags.BoolVarP(&q.Hosts, "hosts", "n", false, "add each job's nodes")
	c.Flags.BoolVarP(&q.Comments, "comments", "s", false, "add each job's comment")
	c.Flags.BoolVarP(&q.elements, "elements", "t", false, "list the elements of arrays")
	c.Flags.BoolVarP(&q.full, "full", "f", false, "all attributes")
	c.Flags.BoolVarP(&q.OneLine, "one-line", "1", false, "with -f, -n or -s: do not break lines")
	c.Flags.BoolVarP(&q.xml, "xml", "x", false, "all attributes of jobs, as XML")
	c.Flags.BoolVar(&q.json, "json", false, "JSON")
	c.Flags.BoolVarP(&q.limits, "limits", "q", false, "queues and their limits")
	c.Flags.BoolVarP(&q.queues, "queues", "Q", false, "queues and their numbers of jobs")
	c.Flags.BoolVarP(&q.summary, "server", "B", false, "the server")
	if q.session, err = open(c, 0); err != nil {
		return err
	}
	switch cluster := q.limits || q.queues || q.summary; {
	case q.OneLine && !q.full && !q.Hosts && !q.Comments:
		return c.Misuse("-1 needs -f, -n or -s")
	case q.xml && (q.json || cluster):
		return c.Misuse("-x shows only jobs, and excludes --json")
	case q.summary && (q.limits || q.queues), q.limits && q.queues:
		return c.Misuse("-q, -Q and -B exclude each other")
	case cluster:
		return q.showCluster(ctx)
	}
	return q.showJobs(ctx)
}

func (q *qstatCall) showJobs(ctx context.Context) error {
	wide := q.all || q.running || q.idle || q.Hosts || q.Comments || q.owners != nil
	if !wide && !q.full && !q.xml && !q.json {
		rows, err := gather(ctx, q, q.client.JobRows)
		view.Rows(q.Stdout, rows)
		return err
	}
	l, err := gather(ctx, q, q.jobs)
	switch {
	case err != nil && len(l.Jobs) == 0:
	case q.json:
		return errors.Join(err, cli.PrintJSON(q.Stdout, view.JobsJSON(l)))
	case q.xml:
		q.Stdout.WriteString("<?xml version=\"1.0\"?>\n<Data>")
		for i, j := range l.Jobs {
			id := view.Attributes{{Name: "Job_Id", Value: j.ID.On(l.Server)}}
			append(id, view.Job(&l.Jobs[i], l.Server, l.Now)...).WriteXML(q.Stdout, "Job")
		}
		q.Stdout.WriteString("</Data>\n")
	case q.full:
		for i, j := range l.Jobs {
			view.Job(&l.Jobs[i], l.Server, l.Now).WriteFull(q.Stdout, "Job Id: "+j.ID.On(l.Server), !q.OneLine)
		}
	default:
		q.Write(q.Stdout, l)
	}
	return err
}

// jobs lists jobs. Nextflow polls with qstat -f -1 and fails a started task
// that it does not find, so that form also lists the running elements of arrays.
func (q *qstatCall) jobs(ctx context.Context, query api.JobQuery) (api.Listing[api.Job], error) {
	l, err := q.client.Jobs(ctx, query)
	busyArray := func(j api.Job) bool { return j.Array != nil && j.Array.Running > 0 }
	if err != nil || !q.full || !q.OneLine || query.ID != "" || !slices.ContainsFunc(l.Jobs, busyArray) {
		return l, err
	}
	query.Elements, query.States = true, "RSE"
	active, err := q.client.Jobs(ctx, query)
	for _, j := range active.Jobs {
		if _, element := j.ID.Index(); element {
			l.Jobs = append(l.Jobs, j)
		}
	}
	slices.SortFunc(l.Jobs, func(a, b api.Job) int { return a.ID.Compare(b.ID) })
	return l, err
}

// gather lists what each operand names. It has reported any failure that it returns as a bare status.
func gather[T api.Job | api.JobRow](ctx context.Context, q *qstatCall, list func(context.Context, api.JobQuery) (api.Listing[T], error)) (all api.Listing[T], err error) {
	operands := q.operands
	if len(operands) == 0 {
		operands = []string{""}
	}
	err = q.each(operands, func(operand string) error {
		query, err := q.query(ctx, operand)
		if err != nil {
			return err
		}
		l, err := list(ctx, query)
		if err != nil {
			return q.explain(ctx, query, err)
		}
		if all.Jobs != nil {
			l.Jobs = append(all.Jobs, l.Jobs...)
		}
		all = l
		return nil
	})
	return all, err
}

func (q *qstatCall) query(ctx context.Context, operand string) (query api.JobQuery, err error) {
	query = api.JobQuery{Owners: q.owners, Elements: q.elements, Payload: q.full || q.xml || q.json}
	if q.running {
		query.States += "RSE"
	}
	if q.idle {
		query.States += "QHW"
	}
	if q.unfinished && query.States == "" {
		query.States = "QHWRSE"
	}
	if operand != "" && operand[0] >= '0' && operand[0] <= '9' {
		query.ID = operand
		return query, q.checkID(operand)
	}
	query.Queue, err = q.queueOf(ctx, operand)
	return query, err
}

// explain gives a refusal the exact words that workflow tools look for.
func (q *qstatCall) explain(ctx context.Context, query api.JobQuery, err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case ok && refusal.Code == api.UnknownQueue:
		return q.unknownQueue(query.Queue)
	case ok && query.ID != "" && (refusal.Code == api.UnknownJob || refusal.Code == api.Unauthorized):
		return q.aboutJob(ctx, query.ID, &api.Error{Code: refusal.Code})
	}
	return err
}

func (q *qstatCall) unknownQueue(name string) error {
	return q.Failf(api.Errorf(api.UnknownQueue, "").ExitStatus(), "Unknown queue destination %s", request.Printable(name))
}
