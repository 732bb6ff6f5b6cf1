package api

import (
	"context"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Counts is jobs by state. An array counts as its elements.
type Counts struct {
	Queued   int `json:"queued"`
	Held     int `json:"held"`
	Waiting  int `json:"waiting"`
	Running  int `json:"running"` // suspended ones too
	Exiting  int `json:"exiting"`
	Complete int `json:"complete"`
	// AssignedMem (bytes) and AssignedNodes are those of the running jobs.
	AssignedMem   int64 `json:"assignedMem"`
	AssignedNodes int   `json:"assignedNodes"`
}

// Total is all the jobs that qstat lists.
func (c Counts) Total() int {
	return c.Queued + c.Held + c.Waiting + c.Running + c.Exiting + c.Complete
}

// Queue is a queue's settings in force, and its jobs.
type Queue struct {
	Name string `json:"name"`
	spec.Queue
	// Draining is a queue that has left the configuration but still has jobs. It takes no new ones.
	Draining bool   `json:"draining,omitempty"`
	Jobs     Counts `json:"jobs"`
}

// Cluster is the server's settings in force, and its queues by name.
type Cluster struct {
	Name          string      `json:"name"`
	Version       string      `json:"version"`
	Settings      spec.Server `json:"settings"`
	Changed       time.Time   `json:"changed"` // when the configuration last changed
	NextJobNumber int64       `json:"nextJobNumber"`
	Jobs          Counts      `json:"jobs"`
	Queues        []Queue     `json:"queues"`
}

// Cluster is qstat -B and -Q.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return Get[Cluster](ctx, c, "/v1/cluster")
}

// Identity is the little that qsub needs to know before it submits.
type Identity struct {
	Server       string `json:"server"`
	User         string `json:"user"` // the caller
	Host         string `json:"host"` // the caller's, by its declared name
	SubmitFilter string `json:"submitFilter,omitempty"`
	// Aliases are the server's hosts and former names, separated by commas so that identities can be compared.
	Aliases string `json:"aliases,omitempty"`
}

// AnswersTo reports whether the server in a job id or a destination, which may be empty, means this one.
func (i Identity) AnswersTo(typed string) bool {
	return job.NamesServer(typed, append(strings.Split(i.Aliases, ","), i.Server)...)
}

// Identity asks who the server and the caller are.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return Get[Identity](ctx, c, "/v1/identity")
}

// Status is the health of the cluster.
type Status struct {
	Name    string    `json:"name"`
	Version string    `json:"version"`
	Local   bool      `json:"local,omitempty"` // torsion local
	Started time.Time `json:"started"`
	// Web is nil while the dashboard is off.
	Web *WebStatus `json:"web,omitempty"`
	// AccountingError is why server.accountingGroup cannot read the leader's accounting files.
	AccountingError string `json:"accountingError,omitempty"`
	// Backups is nil while the server takes none by itself.
	Backups *BackupStatus `json:"backups,omitempty"`
	// Leader is the server host that answers.
	Leader string `json:"leader"`
	// Awaited is the nodes that have not reported since a restore. No job starts until they have, or are set offline.
	Awaited []string `json:"awaited,omitempty"`
	Jobs    Counts   `json:"jobs"`
	// Hosts is every host that should run a mom, and those that are draining.
	Hosts []Host `json:"hosts"`
	ConfigStatus
}

// Host is a host with a mom: a node, a submit host or a server host.
type Host struct {
	Name     string `json:"name"`
	Node     bool   `json:"node,omitempty"`
	Down     bool   `json:"down,omitempty"`
	Offline  bool   `json:"offline,omitempty"`
	Draining bool   `json:"draining,omitempty"`
	Fault    string `json:"fault,omitempty"`
	Jobs     int    `json:"jobs,omitempty"`
	// Key is the fingerprint of the key that the host enrolled with, if it has.
	Key string `json:"key,omitempty"`
	// Address is a node's, if its declaration has one.
	Address string `json:"address,omitempty"`
	// Setup is what the last apply left on the host. It is recorded only under power saving.
	Setup Setup `json:"setup,omitzero"`
	Mom
	Absence
}

// Status is torsion status.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return Get[Status](ctx, c, "/v1/status")
}

// StatusWithoutJobs leaves Jobs zero, which spares the server a look at each of them.
func (c *Client) StatusWithoutJobs(ctx context.Context) (Status, error) {
	return Get[Status](ctx, c, "/v1/status?jobs=false")
}
