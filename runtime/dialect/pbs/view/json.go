package view

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// JobDocument is a job in qstat --json. It is apart from the server's record, so that it can stay as it is.
type JobDocument struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	Owner       string        `json:"owner"`
	Group       string        `json:"group"`
	Account     string        `json:"account,omitempty"`
	Queue       string        `json:"queue"`
	QOS         string        `json:"qos,omitempty"`
	State       job.State     `json:"state"`
	Holds       job.Holds     `json:"holds"`
	Comment     string        `json:"comment,omitempty"`
	Depend      string        `json:"depend,omitempty"`
	Indices     string        `json:"indices,omitempty"`
	Resources   resource.List `json:"resources"`
	Hosts       job.Hosts     `json:"hosts,omitzero"`
	Warning     job.Warning   `json:"warning,omitzero"`
	Nice        *int          `json:"nice,omitempty"`
	Prologue    string        `json:"prologue,omitempty"`
	Epilogue    string        `json:"epilogue,omitempty"`
	SubmitHost  string        `json:"submitHost"`
	WorkDir     string        `json:"workDir"`
	Stdout      string        `json:"stdout"`
	Stderr      string        `json:"stderr"`
	Created     time.Time     `json:"created"`
	Started     time.Time     `json:"started,omitzero"`
	Ended       time.Time     `json:"ended,omitzero"`
	StartCount  int           `json:"startCount"`
	Nodes       []job.Share   `json:"nodes,omitempty"`
	Used        usageDocument `json:"used,omitzero"`
	ExitStatus  *int          `json:"exitStatus,omitempty"`
	Undelivered string        `json:"undelivered,omitempty"`
}

type usageDocument struct {
	CPUSeconds  float64 `json:"cpuSeconds"`
	WallSeconds float64 `json:"wallSeconds"`
	MemBytes    int64   `json:"memBytes"`
	GPUSeconds  float64 `json:"gpuSeconds,omitempty"`
	GPUMemBytes int64   `json:"gpuMemBytes,omitempty"`
}

// JobJSON is the document for a job.
func JobJSON(j *api.Job, server string, now time.Time) JobDocument {
	d := JobDocument{
		ID: j.ID.On(server), Name: j.Name, Owner: j.Owner, Group: j.Group, Account: j.Account,
		Queue: j.Queue, QOS: j.QOS, State: j.State, Holds: j.AllHolds(), Comment: j.Comment,
		Depend: dependencies(j, server), Resources: j.Resources, SubmitHost: j.SubmitHost, WorkDir: j.WorkDir,
		Stdout: j.Stdout.String(), Stderr: j.Stderr.String(), Created: j.Created, Ended: j.Ended, ExitStatus: j.ExitStatus,
		Hosts: j.Hosts, Warning: j.Warning, Nice: j.Nice, Prologue: j.Prologue, Epilogue: j.Epilogue,
	}
	if j.Array != nil {
		d.Indices = j.Array.Indices.String()
	}
	if j.Attempt != nil {
		d.StartCount = j.Attempt.Number
	}
	if run := currentAttempt(j); run != nil {
		used := run.Usage()
		d.Started, d.Undelivered = run.Started, run.Undelivered
		d.Used = usageDocument{used.CPU.Seconds(), run.Elapsed(now).Seconds(), used.Mem, used.GPU.Busy.Seconds(), used.GPU.Mem}
		for _, p := range run.Parts {
			d.Nodes = append(d.Nodes, p.Share)
		}
	}
	return d
}

// NodesDocument is pbsnodes --json.
type NodesDocument struct {
	Server string         `json:"server"`
	Nodes  []nodeDocument `json:"nodes"`
}

type nodeDocument struct {
	api.Node
	State []string `json:"state"`
}

// NodesJSON is the document for some nodes.
func NodesJSON(server string, nodes []api.Node) NodesDocument {
	d := NodesDocument{server, make([]nodeDocument, len(nodes))}
	for i := range nodes {
		d.Nodes[i] = nodeDocument{nodes[i], NodeStates(&nodes[i])}
	}
	return d
}
