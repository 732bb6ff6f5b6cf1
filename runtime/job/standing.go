package job

// Standing is the scheduler's part of a job's record.
type Standing struct {
	// QOS is the one in force, whether asked for or given by default.
	QOS string `json:"qos,omitempty"`
}
