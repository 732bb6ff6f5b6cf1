package job

import "time"

// Standing is the scheduler's part of a job's record.
type Standing struct {
	// QOS is the one in force, whether asked for or given by default.
	QOS string `json:"qos,omitempty"`
	// SystemPriority, from 1 to 1000, puts the job ahead of all that have a lower one or none.
	SystemPriority int `json:"systemPriority,omitempty"`
	// PriorityOffset is added to the computed priority.
	PriorityOffset int64 `json:"priorityOffset,omitempty"`
	// Admitted is when the job came within a limit on eligible jobs. It ages from then.
	Admitted time.Time `json:"admitted,omitzero"`
	// Preempted is when the scheduler last suspended the job. It resumes only that suspension.
	Preempted time.Time `json:"preempted,omitzero"`
}
