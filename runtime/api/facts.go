package api

// Facts are what a mom finds out about its host when it starts.
type Facts struct {
	Version string `json:"version"`
	// Level is the job.MomLevel of its release.
	Level int    `json:"level,omitempty"`
	Uname string `json:"uname,omitempty"`
	CPUs  int    `json:"cpus"`
	Mem   int64  `json:"mem"` // bytes
	// Boot changes each time the host boots. It is empty if the mom cannot reboot its host.
	Boot string `json:"boot,omitempty"`
	// Unenforced says, in plain words, each limit that this mom cannot enforce in full.
	Unenforced []string `json:"unenforced,omitempty"`
}

// Load is how busy a host is.
type Load struct {
	Average      float64 `json:"average"`
	AvailableMem int64   `json:"availableMem"` // bytes
}
