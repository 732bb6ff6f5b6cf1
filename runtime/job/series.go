package job

import "time"

// MaxRecordedRuns is how many of a job's attempts keep their series: the latest that have one.
const MaxRecordedRuns = 5

// Recording is a job's use over time, in the server's compact form. Like the job, it is replaced, never changed.
// Clients and nodes are not sent it with the job. A job whose attempts all took seconds has none.
type Recording struct {
	// Running has, by rank, the series of the parts that have not exited. It is not stored, since their nodes send it again.
	Running [][]byte `json:"-"`
	// Runs has the parts that have exited, oldest attempt first.
	Runs []RecordedRun `json:"runs,omitempty"`
}

// RecordedRun is one attempt's series, with what the attempt held.
type RecordedRun struct {
	Attempt int           `json:"attempt"`
	Started time.Time     `json:"started"`
	Length  time.Duration `json:"length"`
	Nodes   int           `json:"nodes"`
	Procs   int           `json:"procs"`
	Mem     int64         `json:"mem,omitempty"`
	GPUs    int           `json:"gpus,omitempty"`
	// Sum is over the nodes.
	Sum []byte `json:"sum"`
}
