// Package step is the protocol of a step: tasks that start together inside a running job.
//
// Each of the step's nodes runs one stepper, as a task of the job. It starts that node's tasks and
// carries all their streams over its one channel, as lines of JSON: Orders down, Reports up.
// The job's first node also shares out the allocation, so its stepper lasts as long as the step.
//
//	Reserve  ->  to the first node
//	         <-  Waiting (perhaps), then Grant or Refusal
//	Launch   ->  to each node of the grant
//	         <-  Output, Exits and the like, then Done
//	Leave    ->  to each but the first
//	Finish   ->  to the first node, which records the step and frees what it held
package step

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// These bound a step's tasks, in all and on one node.
const (
	MaxTasks        = 1 << 20
	MaxTasksPerNode = 4096
)

// Want is what a step asks of its job's allocation. A zero field is left open.
type Want struct {
	Name string `json:"name"`
	// Tasks is by default TasksPerNode, or else one, on each node.
	Tasks        int `json:"tasks,omitempty"`
	TasksPerNode int `json:"tasksPerNode,omitempty"`
	// AsLaidOut makes the default the tasks that the job has asked for on each node.
	AsLaidOut bool `json:"asLaidOut,omitempty"`
	// Nodes is by default all of the job's, or one for each task if that is fewer. With Pack it is as few as will do.
	Nodes    int  `json:"nodes,omitempty"`
	MaxNodes int  `json:"maxNodes,omitempty"`
	Pack     bool `json:"pack,omitempty"`
	// Include must all be used, unless they are more than the step may have. It then chooses among them.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Skip leaves out so many of the job's first nodes.
	Skip int `json:"skip,omitempty"`
	// TasksOn fixes the nodes and their tasks.
	TasksOn map[string]int `json:"tasksOn,omitempty"`

	ProcsPerTask int   `json:"procsPerTask,omitempty"`
	GPUs         int   `json:"gpus,omitempty"`
	GPUsPerNode  int   `json:"gpusPerNode,omitempty"`
	GPUsPerTask  int   `json:"gpusPerTask,omitempty"`
	MemPerNode   int64 `json:"memPerNode,omitempty"`
	MemPerProc   int64 `json:"memPerProc,omitempty"`

	// Exact takes only the processors that the tasks need. Otherwise the step takes all that the job has on its nodes.
	Exact bool `json:"exact,omitempty"`
	// Overlap takes nothing from other steps, and waits for none.
	Overlap    bool `json:"overlap,omitempty"`
	Overcommit bool `json:"overcommit,omitempty"`
}

// Grant is a step's number and place.
type Grant struct {
	Number int      `json:"number"`
	Job    *job.Job `json:"job"`
	Shares []Share  `json:"shares"`
}

// Share is what a step has on one node. Procs and GPUs count from 0 among the job's there.
type Share struct {
	Part  int       `json:"part"`
	Tasks int       `json:"tasks"`
	Procs idset.Set `json:"procs"`
	// GPUs is empty if the step asked for none. It then sees all of the job's.
	GPUs idset.Set `json:"gpus,omitzero"`
	Mem  int64     `json:"mem,omitempty"`
}

// Refusal is why a step can never run in its job.
type Refusal struct {
	Lack   Lack   `json:"lack,omitempty"`
	Detail string `json:"detail"`
}

func (r *Refusal) Error() string { return r.Detail }

// Lack is what the job has too little of.
type Lack string

// The kinds.
const (
	LacksNodes  Lack = "nodes"
	LacksProcs  Lack = "procs"
	LacksGPUs   Lack = "gpus"
	LacksMemory Lack = "memory"
)

// Launch starts one node's tasks. Paths and words are bytes, because they need not be UTF-8.
type Launch struct {
	Number int `json:"number"`
	// Variables are NAME=value, over the stepper's own.
	Variables [][]byte `json:"variables,omitempty"`
	Words     [][]byte `json:"words"`
	Dir       []byte   `json:"dir"`
	Umask     int      `json:"umask"`
	Tasks     []Task   `json:"tasks"`
	// Whole passes on only whole lines, so that those of different tasks do not mix.
	Whole bool `json:"whole,omitempty"`
	// Append keeps what the tasks' files have.
	Append bool `json:"append,omitempty"`
	// Slots is how many processors the job has on the node.
	Slots int `json:"slots"`
	// World is set if the tasks are offered PMI.
	World *World `json:"world,omitempty"`
}

// Task is one process of a Launch.
type Task struct {
	Rank      int      `json:"rank"`
	Variables [][]byte `json:"variables,omitempty"`
	// Words, if set, replace the Launch's.
	Words [][]byte `json:"words,omitempty"`
	// Label begins each line of its output.
	Label  string `json:"label,omitempty"`
	Stdin  Stream `json:"stdin,omitzero"`
	Stdout Stream `json:"stdout,omitzero"`
	Stderr Stream `json:"stderr,omitzero"`
	// Joined has its errors go with its output, which keeps the two in order.
	Joined bool `json:"joined,omitempty"`
	// Terminal gives it one of that size, in place of the three streams.
	Terminal *Size `json:"terminal,omitempty"`
	// Procs and GPUs, if set, bind it to those among the job's on the node.
	Procs idset.Set `json:"procs,omitzero"`
	GPUs  idset.Set `json:"gpus,omitzero"`
}

// Stream is a file on the task's node or, without a path, the caller.
type Stream struct {
	Path []byte `json:"path,omitempty"`
}

// Size is that of a terminal.
type Size struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// World describes the whole step to an MPI library.
type World struct {
	Name string `json:"name"`
	Size int    `json:"size"`
	// Mapping says which ranks share a node. It is empty if it would be too long.
	Mapping string `json:"mapping,omitempty"`
}

// Barrier has the keys and values that tasks have published since the last one.
type Barrier struct {
	Pairs map[string]string `json:"pairs,omitempty"`
}

// Order is a line to a stepper. One field is set; it skips one that it does not know.
type Order struct {
	Reserve *Want   `json:"reserve,omitempty"`
	Launch  *Launch `json:"launch,omitempty"`
	// Input is for each task that reads from the caller. No more may follow until it is taken.
	Input    []byte `json:"input,omitempty"`
	EndInput bool   `json:"endInput,omitempty"`
	Resize   *Size  `json:"resize,omitempty"`
	Signal   int    `json:"signal,omitempty"`
	// Barrier lets the tasks go on, once every node has reported its own.
	Barrier *Barrier        `json:"barrier,omitempty"`
	Finish  *job.StepResult `json:"finish,omitempty"`
	// Used is the sum so far, which is recorded if the step is killed before Finish.
	Used *job.StepResult `json:"used,omitempty"`
	// Leave answers Done. Until then the stepper keeps an ending job from dropping its last output.
	Leave bool `json:"leave,omitempty"`
}

// Report is a line from a stepper.
type Report struct {
	Waiting bool     `json:"waiting,omitempty"`
	Grant   *Grant   `json:"grant,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`

	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	// Trouble is the stepper's own word on a task that did not start as asked.
	Trouble    string `json:"trouble,omitempty"`
	InputTaken bool   `json:"inputTaken,omitempty"`
	// Barrier says that all the node's tasks wait in one.
	Barrier *Barrier `json:"barrier,omitempty"`
	// Abort says that the MPI world cannot go on.
	Abort *Abort `json:"abort,omitempty"`
	Exits []Exit `json:"exits,omitempty"`
	// Cancelled says that the server has ended the step, and Ending that the whole job has had TERM.
	Cancelled bool `json:"cancelled,omitempty"`
	Ending    bool `json:"ending,omitempty"`
	// Used is what the node's tasks have used so far.
	Used *job.StepResult `json:"used,omitempty"`
	// Done follows the last exit and all output. It has what the node's tasks have used.
	Done *job.StepResult `json:"done,omitempty"`
}

// Abort is a rank's demand, or need, that the step end.
type Abort struct {
	Code   int    `json:"code"`
	Reason string `json:"reason"`
}

// Exit is the end of a task.
type Exit struct {
	Rank int `json:"rank"`
	job.Exit
}

// maxLine bounds a message. The largest are barriers, with an address of each task.
const maxLine = 256 << 20

// Receive yields messages until the stream ends, or has a line that is none.
func Receive[T any](r io.Reader) iter.Seq[T] {
	return func(yield func(T) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxLine)
		for lines.Scan() {
			var message T
			if json.Unmarshal(lines.Bytes(), &message) != nil || !yield(message) {
				return
			}
		}
	}
}

// Sender lets any goroutine send messages.
type Sender[T any] struct {
	mu sync.Mutex
	to *json.Encoder
}

// NewSender writes to w.
func NewSender[T any](w io.Writer) *Sender[T] { return &Sender[T]{to: json.NewEncoder(w)} }

// Send waits while the receiver is behind. One that has gone is noticed by whoever reads from it.
func (s *Sender[T]) Send(message T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.to.Encode(message)
}
