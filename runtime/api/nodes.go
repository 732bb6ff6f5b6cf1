package api

import (
	"context"
	"net/url"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Node is a compute node as the server sees it.
type Node struct {
	Name       string   `json:"name"`
	NP         int      `json:"np"`            // 0 while "auto" and the mom has never reported
	Mem        int64    `json:"mem,omitempty"` // bytes that jobs may ask for
	GPUs       int      `json:"gpus,omitempty"`
	Properties []string `json:"properties,omitempty"`
	Timeshared bool     `json:"timeshared,omitempty"`
	// GPUDevices describes each GPU, if the node has found them or declares their type.
	GPUDevices []GPU `json:"gpuDevices,omitempty"`
	// Resources are the site's own. ResourcesInUse is what jobs hold of them, suspended ones too.
	Resources      resource.Amounts `json:"resources,omitzero"`
	ResourcesInUse resource.Amounts `json:"resourcesInUse,omitzero"`

	Down    bool `json:"down,omitempty"`    // its mom is away, or a health check fails
	Offline bool `json:"offline,omitempty"` // by pbsnodes -o, or after repeated start failures
	// Draining is a node that has left the configuration but still has jobs.
	Draining bool   `json:"draining,omitempty"`
	Note     string `json:"note,omitempty"`
	// Fault is why the server or a health check took the node out.
	Fault string `json:"fault,omitempty"`

	Jobs []NodeJob `json:"jobs,omitempty"`
	Mom
	Absence
}

// NodeJob is a job's share of a node.
type NodeJob struct {
	ID job.ID `json:"id"`
	job.Share
}

// Mom is what a host's mom last said.
type Mom struct {
	Connected bool      `json:"connected"`
	Heard     time.Time `json:"heard,omitzero"`
	Revision  int64     `json:"revision,omitempty"` // of the configuration in force there
	Facts     Facts     `json:"facts,omitzero"`
	Load      Load      `json:"load,omitzero"`
}

// Nodes lists the nodes in hostlist order.
type Nodes struct {
	Server string `json:"server"`
	Nodes  []Node `json:"nodes"`
}

// Nodes is pbsnodes.
func (c *Client) Nodes(ctx context.Context) (Nodes, error) { return Get[Nodes](ctx, c, "/v1/nodes") }

// NodeMarks changes the marks that it sets. Clearing Offline also forgives start failures.
type NodeMarks struct {
	Offline *bool   `json:"offline,omitempty"`
	Note    *string `json:"note,omitempty"`
}

// MarkNode is pbsnodes -o, -c and -N. Operators only.
func (c *Client) MarkNode(ctx context.Context, name string, m NodeMarks) error {
	return post(ctx, c, "/v1/nodes/"+url.PathEscape(name)+"/marks", m)
}
