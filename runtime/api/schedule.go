package api

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// JobCredentials are the names under which a job is scheduled.
type JobCredentials struct {
	User    string `json:"user"`
	Group   string `json:"group"`
	Account string `json:"account,omitempty"`
	Queue   string `json:"queue"`
	QOS     string `json:"qos,omitempty"`
}

// Allotment is an amount of one node. Mem is in bytes.
type Allotment struct {
	Node  string `json:"node"`
	Procs int    `json:"procs"`
	GPUs  int    `json:"gpus,omitempty"`
	Mem   int64  `json:"mem,omitempty"`
	// Resources are the site's own.
	Resources resource.Amounts `json:"resources,omitzero"`
}

// ScheduledJob is a job as the scheduler sees it. The waiting elements of an array are one.
type ScheduledJob struct {
	ID   job.ID `json:"id"`
	Name string `json:"name"`
	JobCredentials
	// CountsAgainst, with the factors, is the owner's other groups and the accounts above its own, such as "group chem".
	CountsAgainst []string `json:"countsAgainst,omitempty"`
	// State is Maui's word: Idle, Running, Suspended, Exiting, Completed, Hold, SystemHold, BatchHold or Deferred.
	State    string            `json:"state"`
	Holds    []string          `json:"holds,omitempty"`
	Elements int               `json:"elements,omitempty"` // of an array, that wait
	Procs    int               `json:"procs"`
	Mem      int64             `json:"mem,omitempty"`
	Walltime resource.Duration `json:"walltime,omitempty"`
	Queued   time.Time         `json:"queued"`
	XFactor  float64           `json:"xfactor"`

	// Set while it waits. Since is when it began to age.
	Since          time.Time   `json:"since,omitzero"`
	Priority       int64       `json:"priority"`
	SystemPriority bool        `json:"systemPriority,omitempty"`
	Components     []Factor    `json:"components,omitempty"`
	Factors        []Factor    `json:"factors,omitempty"`
	Reason         *job.Reason `json:"reason,omitempty"`
	Why            string      `json:"why,omitempty"`
	Reserved       bool        `json:"reserved,omitempty"`
	// OwnPriority is qsub -p, where it orders only the user's own jobs. Turn is set under equal shares.
	OwnPriority int   `json:"ownPriority,omitempty"`
	Turn        *Turn `json:"turn,omitempty"`
	// Accounts, with the factors, is its account and those above it, from the top, if accounts take turns.
	Accounts []AccountLevel `json:"accounts,omitempty"`

	// Set once it has started.
	Started   time.Time         `json:"started,omitzero"`
	Elapsed   resource.Duration `json:"elapsed,omitempty"`
	CPU       resource.Duration `json:"cpu,omitempty"`
	Nodes     []Allotment       `json:"nodes,omitempty"`
	Partition string            `json:"partition,omitempty"`
}

// Turn is where a job's user stands under equal shares. Of jobs to which the site gives the same priority,
// that of a user with Kept goes first, then that of the user who holds least, then of the one served longest ago.
type Turn struct {
	Held   float64   `json:"held"`            // processor equivalents of the user's running jobs
	Served time.Time `json:"served,omitzero"` // when the user's last job ended
	Kept   bool      `json:"kept,omitempty"`  // nodes are draining for a job of the user
	// Heavy is set under the policy responsive, where only heavy users take turns, after all others.
	Heavy bool `json:"heavy,omitempty"`
}

// Order says what orders a waiting job besides its priority, or is empty.
func (j ScheduledJob) Order() string {
	var sentences []string
	if len(j.Accounts) > 0 && !j.SystemPriority {
		sentences = append(sentences, accountOrder(j.Accounts))
	}
	switch {
	case j.Turn == nil || j.SystemPriority:
	case j.Turn.Kept:
		sentences = append(sentences, fmt.Sprintf("Users take turns, and %s keeps the turn while nodes drain for a reserved job.", j.User))
	case j.Turn.Heavy:
		sentences = append(sentences, fmt.Sprintf("Other users go first, since %s holds most of the cluster or has had many jobs run while this one waited.", j.User))
	default:
		sentences = append(sentences, fmt.Sprintf("Users take turns, whoever holds the fewest processors first: %s holds %.1f.", j.User, j.Turn.Held))
	}
	if j.OwnPriority != 0 {
		sentences = append(sentences, fmt.Sprintf("Its qsub -p of %d orders it among the jobs of %s only.", j.OwnPriority, j.User))
	}
	return strings.Join(sentences, " ")
}

// Factor is a term of a job's priority, named as in scheduler.weights. Points are after its cap and weight.
type Factor struct {
	Component string  `json:"component,omitempty"`
	Name      string  `json:"name"`
	Value     float64 `json:"value,omitempty"`
	Weight    float64 `json:"weight"`
	Points    float64 `json:"points"`
}

// Schedule is showq. Its totals leave out nodes that are down or offline.
type Schedule struct {
	Now         time.Time `json:"now"`
	Paused      string    `json:"paused,omitempty"` // why
	Procs       int       `json:"procs"`
	ActiveProcs int       `json:"activeProcs"`
	Nodes       int       `json:"nodes"`
	ActiveNodes int       `json:"activeNodes"`
	// Active is by remaining time, Idle in the scheduler's order, and Blocked by id.
	Active  []ScheduledJob `json:"active"`
	Idle    []ScheduledJob `json:"idle"`
	Blocked []ScheduledJob `json:"blocked"`
	// Totals is set if the query asks for it.
	Totals *ScheduleTotals `json:"totals,omitempty"`
}

// ScheduleTotals counts jobs whether they are listed or not, with an array as its waiting elements.
type ScheduleTotals struct {
	Active  int `json:"active"`
	Idle    int `json:"idle"`
	Blocked int `json:"blocked"`
	// Backlog is the processor-hours that the idle jobs ask for.
	Backlog float64 `json:"backlogProcHours"`
}

// ScheduleQuery narrows a schedule. The zero value asks for every job.
type ScheduleQuery struct {
	User string
	// These leave a list empty.
	NoActive, NoIdle, NoBlocked bool
	Factors, Totals             bool
}

// Schedule lists the unfinished jobs that the caller may see, with the factors of their priorities if asked.
func (c *Client) Schedule(ctx context.Context, factors bool) (Schedule, error) {
	return c.QuerySchedule(ctx, ScheduleQuery{Factors: factors})
}

// QuerySchedule is Schedule for some of the jobs, or for their totals.
func (c *Client) QuerySchedule(ctx context.Context, q ScheduleQuery) (Schedule, error) {
	values := url.Values{}
	for name, left := range map[string]bool{"active": q.NoActive, "idle": q.NoIdle, "blocked": q.NoBlocked} {
		if left {
			values.Set(name, "false")
		}
	}
	for name, asked := range map[string]bool{"factors": q.Factors, "totals": q.Totals} {
		if asked {
			values.Set(name, "true")
		}
	}
	if q.User != "" {
		values.Set("user", q.User)
	}
	return Get[Schedule](ctx, c, strings.TrimSuffix("/v1/schedule?"+values.Encode(), "?"))
}

// Outlook is checkjob: one job in full.
type Outlook struct {
	Now time.Time `json:"now"`
	ScheduledJob
	Resources   resource.List `json:"resources"`
	Flags       []string      `json:"flags,omitempty"`
	Equivalents float64       `json:"equivalents"`
	Starts      int           `json:"starts"`
	Comment     string        `json:"comment,omitempty"`
	ExitStatus  *int          `json:"exitStatus,omitempty"`
	// Charge is set where the site has prices.
	Charge *Charge `json:"charge,omitempty"`
	// Set is what the site's rules have given the job.
	Set []job.Setting `json:"set,omitempty"`
	// Estimate is set while it waits.
	Estimate *Estimate `json:"estimate,omitempty"`
}

// Estimate is when a job is expected to start, and on what that rests. Start is zero if there is no date.
type Estimate struct {
	Start time.Time `json:"start,omitzero"`
	// Likely is the start if jobs run as long as their users' last ones did. It is no later than Start, and zero if unknown.
	Likely    time.Time   `json:"likelyStart,omitzero"`
	Basis     string      `json:"basis"`
	Partition string      `json:"partition,omitempty"`
	Nodes     []Allotment `json:"nodes,omitempty"`
}

// Outlook explains a job.
func (c *Client) Outlook(ctx context.Context, id string) (Outlook, error) {
	return Get[Outlook](ctx, c, JobPath(id, "outlook"))
}

// Override starts a job ahead of its turn, on free processors among Hosts or anywhere.
type Override struct {
	Hosts []string `json:"hosts,omitempty"`
	// Policies and Reservations say what else to start it in spite of.
	Policies     bool `json:"policies,omitempty"`
	Reservations bool `json:"reservations,omitempty"`
}

// RunJob is runjob. Operators only.
func (c *Client) RunJob(ctx context.Context, id string, o Override) error {
	return post(ctx, c, JobPath(id, "override"), o)
}

// MaxSystemPriority is the highest that setspri gives.
const MaxSystemPriority = 1000

// PriorityChange puts a job ahead of all computed priorities or, if Relative, adds to its own. Zero undoes either.
type PriorityChange struct {
	Priority int64 `json:"priority"`
	Relative bool  `json:"relative,omitempty"`
}

// Prioritize is setspri. Operators only.
func (c *Client) Prioritize(ctx context.Context, id string, p PriorityChange) error {
	return post(ctx, c, JobPath(id, "priority"), p)
}

// Scheduler is the scheduler's settings in force.
type Scheduler struct {
	Now    time.Time `json:"now"`
	Paused string    `json:"paused,omitempty"` // why
	spec.Scheduler
	// Partitions lists the compute nodes of each.
	Partitions map[string][]string `json:"partitions"`
	Gres       []Gres              `json:"gres,omitempty"`
}

// Gres is a counted resource of the whole cluster.
type Gres struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	InUse int    `json:"inUse"`
}

// Scheduler is schedctl -l.
func (c *Client) Scheduler(ctx context.Context) (Scheduler, error) {
	return Get[Scheduler](ctx, c, "/v1/scheduler")
}

// Pause stops or resumes the starting of jobs.
type Pause struct {
	Paused bool `json:"paused"`
}

// Pause is schedctl -s and -r. Operators only.
func (c *Client) Pause(ctx context.Context, p Pause) error {
	return post(ctx, c, "/v1/scheduler/pause", p)
}
