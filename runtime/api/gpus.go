package api

// GPU is one that a node hands out: a whole GPU, or a part of one such as a MIG instance.
type GPU struct {
	// Index is its number in exec_gpus and $PBS_GPUFILE.
	Index int `json:"index"`
	// Type is the name by which jobs ask for it.
	Type  string `json:"type,omitempty"`
	Model string `json:"model,omitempty"`
	Mem   int64  `json:"mem,omitempty"` // bytes
	UUID  string `json:"uuid,omitempty"`
	PCI   string `json:"pci,omitempty"`
	File  string `json:"file,omitempty"`
}
