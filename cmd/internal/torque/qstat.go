package torque

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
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
	proOptions
	owners                                 []string
	all, running, idle, unfinished         bool
	elements, full, xml, json              bool
	limits, queues, summary, executionOnly bool
	routing                                map[string]bool // the queues whose jobs are left out
	shown                                  int
}

func runQstat(ctx context.Context, c *cli.Call) (err error) {
	var q qstatCall
	c.Flags.BoolVarP(&q.all, "wide", "a", false, "the wide layout, which -u, -r, -i, -n and -s also choose")
	declareOwners(c, &q.owners)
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
	q.declareProOptions(c)
	q.declareRareOptions(c)
	if q.session, err = open(c, 0); err != nil {
		return err
	}
	if q.proJSON {
		return q.showProJSON(ctx)
	}
	q.OneLine = q.OneLine || q.unbroken && q.full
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
	if q.executionOnly {
		q.routing, err = q.routingQueues(ctx)
		if err != nil {
			return err
		}
	}
	return q.showJobs(ctx)
}

// showJobs prints each job as it arrives, so that a million elements need no memory.
func (q *qstatCall) showJobs(ctx context.Context) error {
	operands := q.operands
	if len(operands) == 0 {
		operands = []string{""}
	}
	err := q.each(operands, func(operand string) error {
		query, err := q.query(ctx, operand)
		if err != nil {
			return err
		}
		return q.explain(ctx, query, q.list(ctx, query))
	})
	switch {
	case q.shown == 0 && err != nil:
	case q.xml:
		q.begin(xmlHeader)
		fmt.Fprint(q.Stdout, "</Data>\n")
	case q.json && q.shown == 0:
		fmt.Fprint(q.Stdout, "{\n  \"jobs\": []\n}\n")
	case q.json:
		fmt.Fprint(q.Stdout, "\n  ]\n}\n")
	}
	return err
}

const xmlHeader = "<?xml version=\"1.0\"?>\n<Data>"

// begin counts a job, and writes the header if it is the first.
func (q *qstatCall) begin(header string) {
	q.shown++
	if q.shown == 1 {
		fmt.Fprint(q.Stdout, header)
	}
}

func (q *qstatCall) list(ctx context.Context, query api.JobQuery) error {
	wide := q.all || q.running || q.idle || q.Hosts || q.Comments || q.owners != nil
	if !wide && !query.Payload && !q.json {
		return q.client.EachJobRow(ctx, query, func(l api.Listed[api.JobRow]) {
			if q.routing[l.Job.Queue] {
				return
			}
			q.begin(view.RowsHeader)
			view.Row(q.Stdout, l.Job, l.Server)
		})
	}
	var failure error
	err := q.client.EachJob(ctx, query, func(l api.Listed[api.Job]) {
		if q.routing[l.Job.Queue] {
			return
		}
		failure = cmp.Or(failure, q.show(l))
		// Nextflow polls with qstat -f -1, and fails a started element that it does not find there.
		if a := l.Job.Array; a != nil && a.Running > 0 && q.full && q.OneLine && query.ID == "" {
			failure = cmp.Or(failure, q.list(ctx, api.JobQuery{ID: l.Job.ID.String(), Elements: true, States: "RSE", Payload: true}))
		}
	})
	if refused(failure, api.UnknownJob) { // the array has gone meanwhile
		return err
	}
	return cmp.Or(err, failure)
}

func (q *qstatCall) show(l api.Listed[api.Job]) error {
	switch id := l.Job.ID.On(l.Server); {
	case q.json:
		q.begin("{\n  \"jobs\": [")
		if q.shown > 1 {
			fmt.Fprint(q.Stdout, ",")
		}
		text, err := json.MarshalIndent(view.JobJSON(l.Job, l.Server, l.Now), "    ", "  ")
		fmt.Fprintf(q.Stdout, "\n    %s", text)
		return err
	case q.xml:
		q.begin(xmlHeader)
		append(view.Attributes{{Name: "Job_Id", Value: id}}, view.Job(l.Job, l.Server, l.Now)...).WriteXML(q.Stdout, "Job")
	case q.full:
		view.Job(l.Job, l.Server, l.Now).WriteFull(q.Stdout, "Job Id: "+id, !q.OneLine)
	default:
		q.begin(view.WideHeader(l.Server))
		q.Row(q.Stdout, l.Job, l.Server, l.Now)
	}
	return nil
}

func (q *qstatCall) query(ctx context.Context, operand string) (query api.JobQuery, err error) {
	query = api.JobQuery{Owners: q.owners, Elements: q.elements, Payload: q.full || q.xml}
	if q.running {
		query.States += "RSE"
	}
	if q.finished {
		query.States += "C"
	}
	if q.idle {
		query.States += "QHW"
	}
	if q.unfinished && query.States == "" {
		query.States = "QHWRSE"
	}
	if operand != "" && operand[0] >= '0' && operand[0] <= '9' {
		query.ID = operand
		query.History = q.finished
		return query, q.checkID(operand)
	}
	query.Queue, err = q.queueOf(ctx, operand)
	return query, err
}

// explain gives a refusal the exact words that workflow tools look for.
func (q *qstatCall) explain(ctx context.Context, query api.JobQuery, err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case ok && refusal.Code == api.Busy: // to a poller, any other failure means that the job has gone
		return &api.Error{Code: api.Unreachable, Cause: refusal.Error()}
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
