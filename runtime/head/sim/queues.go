package sim

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// queues is what a replay keeps for admission, which package admit decides.
type queues struct {
	config *spec.Spec
	rules  *rules.Book
	groups map[string][]string // by user
	// ownDefaults is false for queues that are known only from the log, whose jobs keep the defaults that they had.
	ownDefaults bool
	// routers has, for each queue that jobs are routed to, the queue where they are taken to have been submitted.
	routers map[string]string

	loads    map[load]int // unfinished jobs
	unrouted *list.List   // of *job.Job: those that wait in a routing queue, oldest first
	vacated  []load       // places in limited queues that those have not been offered yet
}

// load names a count of jobs: a queue's, or one user's in it.
type load struct{ queue, user string }

func newQueues(config *spec.Spec, w *Workload) queues {
	q := queues{config: config, rules: rules.New(config), groups: w.groups(), routers: map[string]string{}, loads: map[load]int{}, unrouted: list.New()}
	q.noteRoutes(config.Server.DefaultQueue, config.Server.DefaultQueue)
	for _, name := range slices.Sorted(maps.Keys(config.Queues)) {
		if !config.Queues[name].FromRouteOnly {
			q.noteRoutes(name, name)
		}
	}
	return q
}

func (q *queues) noteRoutes(entrance, from string) {
	for _, destination := range q.config.Queues[from].Route {
		if q.routers[destination] == "" {
			q.routers[destination] = entrance
			q.noteRoutes(entrance, destination)
		}
	}
}

func (q *queues) count(queue, user string, change int) {
	q.loads[load{queue, ""}] += change
	q.loads[load{queue, user}] += change
}

func (q *queues) leave(queue, user string) {
	q.count(queue, user, -1)
	if q.unrouted.Len() == 0 {
		return
	}
	if limits := q.config.Queues[queue]; limits.MaxQueuable > 0 {
		q.vacated = append(q.vacated, load{queue, ""})
	} else if limits.MaxUserQueuable > 0 {
		q.vacated = append(q.vacated, load{queue, user})
	}
}

// entrances lists where to submit a job, in order. A record names only the queue where the job
// ended up, so one that the default queue may have sent there is routed anew if need be.
func (q *queues) entrances(recorded string) []string {
	usual, router := q.config.Server.DefaultQueue, q.routers[recorded]
	queue, exists := q.config.Queues[recorded]
	switch {
	case recorded == "":
		return []string{usual}
	case queue.FromRouteOnly && router != "":
		return []string{router}
	case q.config.Queues[usual].Routes() && (!exists || router == usual):
		return []string{recorded, usual}
	}
	return []string{recorded}
}

func (j *Job) options() accounting.Request {
	if j.asked != nil {
		return *j.asked
	}
	return accounting.Request{Options: job.Options{Resources: resource.List{Procs: j.Procs, Walltime: resource.Duration(j.Walltime)}}}
}

// withoutDefaults is what a job's owner asked for. It keeps the processors and GPUs that
// it got by default, since nothing says how long it would run on others.
func withoutDefaults(recorded accounting.Request) resource.List {
	if recorded.Defaulted == nil {
		return recorded.Resources
	}
	had := recorded.Resources
	asked := resource.List{Nodes: had.Nodes, Select: had.Select, Procs: had.Procs, NCPUs: had.NCPUs, GPUs: had.GPUs, TotalGPUs: had.TotalGPUs, GPUType: had.GPUType}
	for name, text := range had.All() {
		if !slices.Contains(recorded.Defaulted, name) {
			_ = asked.Set(name, text) // it was read from this text
		}
	}
	return asked
}

// withBareChunks keeps only the processors of each chunk, since that is all that a log tells of its nodes.
func withBareChunks(l resource.List) resource.List {
	shape, _ := resource.List{Select: l.Select}.Shape() // it was read from a record that has one
	chunks := make([]string, len(shape))
	for i, c := range shape {
		chunks[i] = fmt.Sprintf("%d:ncpus=%d", c.Count, c.Procs)
	}
	l.Select = strings.Join(chunks, "+")
	l.TotalGPUs = 0
	return l
}

func (r *replay) admission() admit.Site {
	return admit.Site{
		Config: r.queues.config, Policy: r.policy, Snapshot: r.Snapshot, Now: r.now,
		Queued: func(queue, user string) int { return r.queues.loads[load{queue, user}] },
		Rules:  r.queues.rules, ArraySize: func(j *job.Job) int { return r.workload.Jobs[j.ID.Number()].arraySize },
	}
}

// submit does with the workload's job i what the server would.
func (r *replay) submit(i int) {
	logged := &r.workload.Jobs[i]
	asked := logged.options()
	j := &job.Job{
		ID: job.NewID(int64(i)), Owner: logged.User, SubmitHost: asked.SubmitHost,
		Options: asked.Options, Asked: asked.Resources, Interactive: asked.Interactive, Phase: job.Waiting,
	}
	j.Group = logged.Group
	if r.queues.ownDefaults {
		j.Asked = withoutDefaults(asked)
	}
	if r.nodesFromLog && j.Asked.Select != "" {
		j.Asked = withBareChunks(j.Asked)
	} else if !r.policy.NodesDeclare(asked.Foreign) {
		j.Asked.Nodes, j.Asked.Select, j.Asked.PMem = "", "", resource.Size{}
		j.Asked.Place = ""
		j.Asked.Procs = logged.Procs
	}
	if _, standing := r.policy.Reservations[j.Asked.Reservation]; !standing {
		j.Asked.Reservation = ""
	}
	for _, queue := range r.queues.entrances(asked.Queue) {
		j.Queue = queue
		refusal, refused := errors.AsType[*admit.Refusal](r.admission().Enter(j, r.queues.groups[j.Owner]))
		if !refused {
			r.fates[i].Refusal = ""
			r.enqueue(j)
			if j.Groups != nil {
				r.queues.unrouted.PushBack(j)
			}
			return
		}
		r.fates[i].Refusal = cmp.Or(r.fates[i].Refusal, refusal.Rule)
	}
	r.ended++
}

// enqueue counts an admitted job, and shows it to the scheduler unless it has yet to be routed.
func (r *replay) enqueue(j *job.Job) {
	r.queues.count(j.Queue, j.Owner, +1)
	if j.Groups != nil {
		return
	}
	i := j.ID.Number()
	r.entries[i] = &sched.Job{ID: j.ID, Request: r.policy.Request(j), Since: r.epoch + sched.Time(r.workload.Jobs[i].Submit), Copies: 1}
	r.Cluster.Add(r.entries[i])
}

// routeWaiting offers the places that have come free to the jobs that wait in routing queues.
func (r *replay) routeWaiting() {
	q := &r.queues
	for len(q.vacated) > 0 {
		places, users := len(q.vacated), map[string]bool{}
		for _, place := range q.vacated {
			users[place.user] = true
		}
		q.vacated = nil
		for next := q.unrouted.Front(); next != nil && places > 0; {
			waiting := next
			next = next.Next()
			j := waiting.Value.(*job.Job)
			from := j.Queue
			if !users[""] && !users[j.Owner] || !r.admission().Retry(j) {
				continue
			}
			places--
			q.leave(from, j.Owner)
			r.enqueue(j)
			if j.Groups == nil {
				q.unrouted.Remove(waiting)
			}
		}
	}
}

func (r *replay) abandonUnrouted() {
	for waiting := r.queues.unrouted.Front(); waiting != nil; waiting = waiting.Next() {
		j := waiting.Value.(*job.Job)
		r.fates[j.ID.Number()] = Fate{Refusal: "it never left routing queue " + j.Queue, Unrouted: true}
	}
}
