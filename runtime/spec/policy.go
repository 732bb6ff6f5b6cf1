package spec

// Policy holds the top-level settings that steer the scheduler.
type Policy struct {
	QOS       map[string]QOS `json:"qos,omitempty"`
	Scheduler Scheduler      `json:"scheduler"`
}

// QOS is a quality of service.
type QOS struct {
	Priority int64 `json:"priority,omitempty"`
}

// Scheduler holds the scheduler's own settings.
type Scheduler struct {
	Policy  string  `json:"policy"`
	Weights Weights `json:"weights"`
}

// Weights scale the components of a job's priority.
type Weights struct {
	QOS       float64 `json:"qos"`
	QueueTime float64 `json:"queueTime"`
}

// QueuePolicy is the scheduler's part of a queue.
type QueuePolicy struct {
	QOS string `json:"qos,omitempty"`
}

// NodePolicy is the scheduler's part of a node.
type NodePolicy struct{}
