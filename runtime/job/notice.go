package job

// Notice is something about a job that its owner may want mail about.
type Notice struct {
	Job  *Job
	Kind NoticeKind
	// Reason may be empty. It is worded as a job's remarks are.
	Reason []Event
}

// NoticeKind is the occasion of a notice.
type NoticeKind int

// The occasions.
const (
	NoticeBegun NoticeKind = iota
	NoticeEnded
	NoticeAborted  // by the server, or by someone other than the owner
	NoticeTimeUsed // Attempt.Reminded says how much of the walltime
)
