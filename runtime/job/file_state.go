package job

// MaxFileStates is how many a job may carry.
const MaxFileStates = 64

// FileState tells one state of a file from another, on any host that mounts it.
type FileState struct {
	Size int64 `json:"size"`
	// Changed is the ctime in nanoseconds.
	Changed int64 `json:"changed"`
	// Digest shows a change that came too soon after the last to get another ctime.
	Digest uint64 `json:"digest"`
}
