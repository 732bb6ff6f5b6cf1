package runfolder

import (
	"encoding/json"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/privatetmp"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Order is all that a node knows of its part of an attempt.
type Order struct {
	Version int    `json:"version"`
	Folder  Folder `json:"folder"`
	// Spare is a folder to make it from.
	Spare Folder `json:"spare,omitempty"`
	link.Start
	// Lease is until when the script may begin. It is not recorded: a later mom gets its own.
	Lease *link.Lease `json:"-"`

	Server string          `json:"server"`
	User   asuser.Identity `json:"user"`
	Site   spec.Mom        `json:"site,omitzero"`
	// Cookie and $TMPDIR are the same on all the attempt's nodes, because MPI copies variables between them.
	Cookie string `json:"cookie"`
	TmpDir string `json:"tmpDir"`
	// TmpLink leads to TmpDir, and is the job's $TMPDIR, if its nodes differ in TmpDir.
	TmpLink string `json:"tmpLink,omitempty"`
	// StagesInTmpDir says that the mom makes and removes TmpDir, because files are staged in or out there.
	StagesInTmpDir bool `json:"stagesInTmpDir,omitempty"`
	// PrivateTmp is the job's own /tmp and /dev/shm, if it has them.
	PrivateTmp privatetmp.Layout `json:"privateTmp,omitzero"`
	// Shortfalls tells of the site's settings that this host cannot honour.
	Shortfalls []string `json:"-"`
	// InPlace is the file of each stream that is written straight to its destination.
	InPlace map[string]string `json:"inPlace,omitempty"`
	// Submitted is the earliest that the job can have been, by this node's clock.
	Submitted time.Time `json:"submitted,omitzero"`
	// Outdated has the streams whose files the mom saw before the start: the mark of one that is left from before the job, or else zero.
	Outdated map[string]transfer.Mark `json:"outdated,omitempty"`
	// Staged is the paths of staged files that the attempt has joined, and leaves when it ends.
	Staged [][]byte `json:"staged,omitempty"`

	Cgroups cgroup.Tree `json:"cgroups,omitzero"`
	// MemPromised says that a job with a memory limit is on the node as this one starts.
	MemPromised bool `json:"-"`
	// Cores is the processor of each slot, or nil if jobs are not pinned.
	Cores []int `json:"cores,omitempty"`
	// Deny is the devices of the GPUs that are not the job's. GPUIDs identifies those that are, by
	// index, and GPUVariables names them to the job.
	Deny         []cgroup.Device   `json:"deny,omitempty"`
	GPUIDs       map[int]string    `json:"gpuIDs,omitempty"`
	GPUVariables map[string]string `json:"gpuVariables,omitempty"`

	// Joinable says that the supervisor knows the requests Attach and Login.
	Joinable bool `json:"joinable,omitempty"`

	// Bin is the folder of the commands.
	Bin string `json:"bin"`
	JobOptions
	// BashEnv is a file that puts Bin back on PATH, for a script that starts a login shell of its own.
	BashEnv string `json:"bashEnv,omitempty"`
}

// JobOptions fits jobs to a host on which Torsion is not installed. The zero value is for one on which it is.
type JobOptions struct {
	// AddBinToPath puts the folder of the commands first on a job's PATH.
	AddBinToPath bool `json:"addBinToPath,omitempty"`
	// Socket is where commands inside a job reach the server, if not at the usual place.
	Socket string `json:"socket,omitempty"`
	// HomeOptional starts a job in its TMPDIR if its owner has no home folder.
	HomeOptional bool `json:"homeOptional,omitempty"`
	// ReplaceNologin gives /bin/sh to an owner whose shell refuses logins.
	ReplaceNologin bool `json:"replaceNologin,omitempty"`
	// SkipMissingHooks skips a prologue, epilogue or health check whose file does not exist.
	SkipMissingHooks bool `json:"skipMissingHooks,omitempty"`
}

// parseOrder also reads the first release's orders, in which one flag stands for all the JobOptions.
func parseOrder(line []byte) (*Order, error) {
	var stored struct {
		Order
		Local    bool `json:"local"`
		NodeGPUs int  `json:"nodeGPUs"`
	}
	if err := json.Unmarshal(line, &stored); err != nil {
		return nil, err
	}
	o := &stored.Order
	if stored.Local {
		o.JobOptions = JobOptions{AddBinToPath: true, Socket: o.Socket, HomeOptional: true, ReplaceNologin: true, SkipMissingHooks: true}
	}
	if stored.NodeGPUs > 0 && o.Job != nil {
		o.GPUVariables = o.firstGPUVariables()
	}
	return o, nil
}

// Key names the attempt.
func (o *Order) Key() link.Key { return link.Key{Job: o.Job.ID, Attempt: o.Job.Attempt.Number} }

// Share is what the attempt holds on this node.
func (o *Order) Share() job.Share { return o.Job.Attempt.Parts[o.Rank].Share }

// Short is how long a job may last for its supervisor and folder to be offered to another, and for how long they are.
const Short = time.Second

// Receipt answers an Order. Unless it is a failure, a link.Progress follows after each change,
// as for Request.Watch. Whenever a supervisor can take an order, it sends a receipt that has Free.
type Receipt struct {
	Failure string `json:"failure,omitempty"`
	Free    bool   `json:"free,omitempty"`
}

// Request is a line to a supervisor's socket. It skips one that it does not know.
type Request struct {
	// Folder is the name of the one that was dialled, in a first request. The socket may have moved on to another since.
	Folder string `json:"folder,omitempty"`
	// Watch asks for a link.Progress now and after each change.
	Watch  bool        `json:"watch,omitempty"`
	Amend  *link.Amend `json:"amend,omitempty"`
	Signal int         `json:"signal,omitempty"`
	Lease  *link.Lease `json:"lease,omitempty"` // renews the Plan's
	// Warn sends the job its warning, which the first node has found due.
	Warn    bool         `json:"warn,omitempty"`
	Message *api.Message `json:"message,omitempty"`
	// Kill ends the attempt with no grace. It counts as lost, should the server still want to know.
	Kill bool `json:"kill,omitempty"`
	// MemPromised tells a job that has asked for no memory that one which has asked for some has started.
	MemPromised bool `json:"memPromised,omitempty"`
	// After Task or Terminal the connection carries frames. A task's Variables are its whole environment.
	Task     *api.Task     `json:"task,omitempty"`
	Terminal *api.Terminal `json:"terminal,omitempty"`
	// SignalSome is for the script, the tasks or one step.
	SignalSome *api.AimedSignal `json:"signalSome,omitempty"`
	// After Step or Attach it carries frames too. Login is answered with a LoginAnswer.
	Step   *Step   `json:"step,omitempty"`
	Attach *Attach `json:"attach,omitempty"`
	Login  *Login  `json:"login,omitempty"`
}
