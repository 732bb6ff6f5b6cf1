package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// Mom holds the settings that every mom gets.
type Mom struct {
	TmpDir       string            `json:"tmpDir,omitempty"`
	GPUDevice    string            `json:"gpuDevice,omitempty"`
	Environment  map[string]string `json:"environment,omitempty"`
	WriteInPlace bool              `json:"writeInPlace,omitempty"`

	Prologue             *Hook `json:"prologue,omitempty"`
	PrologueUser         *Hook `json:"prologueUser,omitempty"`
	PrologueParallel     *Hook `json:"prologueParallel,omitempty"`
	PrologueUserParallel *Hook `json:"prologueUserParallel,omitempty"`
	Epilogue             *Hook `json:"epilogue,omitempty"`
	EpilogueUser         *Hook `json:"epilogueUser,omitempty"`
	EpilogueParallel     *Hook `json:"epilogueParallel,omitempty"`
	EpilogueUserParallel *Hook `json:"epilogueUserParallel,omitempty"`

	HealthChecks map[string]HealthCheck `json:"healthChecks,omitempty"`
}

// Hook is a site's program: its text, or the path at which the nodes have it.
type Hook struct {
	Script  string            `json:"script,omitempty"`
	Path    string            `json:"path,omitempty"`
	Timeout resource.Duration `json:"timeout"`
}

// HealthCheck is a hook that keeps its node out of service for as long as it fails.
type HealthCheck struct {
	Hook
	Interval   resource.Duration `json:"interval"`
	AtJobStart bool              `json:"atJobStart,omitempty"`
	AtJobEnd   bool              `json:"atJobEnd,omitempty"`
}

// Usecp says that paths below From on Host are also below To on the nodes.
type Usecp struct {
	Host string `json:"host"`
	From string `json:"from"`
	To   string `json:"to"`
}
