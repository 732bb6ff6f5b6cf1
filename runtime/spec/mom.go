package spec

import (
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Mom holds the settings that every mom gets.
type Mom struct {
	TmpDir       string            `json:"tmpDir,omitempty"`
	GPUDevice    string            `json:"gpuDevice,omitempty"`
	Environment  map[string]string `json:"environment,omitempty"`
	WriteInPlace bool              `json:"writeInPlace,omitempty"`
	Ulimits      Ulimits           `json:"ulimits,omitzero"`
	PrivateTmp   bool              `json:"privateTmp,omitempty"`

	Login       Login    `json:"login,omitempty"`
	LoginGroups []string `json:"loginGroups,omitempty"`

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
	// SecretFile is a path on the machine that applies. Its content is never part of a configuration.
	SecretFile string `json:"secretFile,omitempty"`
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

// maxScript bounds a hook's text, which goes to every node and into every run folder.
const maxScript = 256 << 10

func (c *checker) checkMom() {
	c.checkLogin()
	c.Mom.check(c.at("mom"))
	c.checkNodeMoms()
}

// hooks is the prologues and epilogues by name, set or not.
func (m Mom) hooks() map[string]*Hook {
	return map[string]*Hook{
		"prologue": m.Prologue, "prologueUser": m.PrologueUser, "prologueParallel": m.PrologueParallel, "prologueUserParallel": m.PrologueUserParallel,
		"epilogue": m.Epilogue, "epilogueUser": m.EpilogueUser, "epilogueParallel": m.EpilogueParallel, "epilogueUserParallel": m.EpilogueUserParallel,
	}
}

func (m Mom) check(at place) {
	if m.GPUDevice != "" && strings.Count(m.GPUDevice, "%d") != 1 {
		at.at("gpuDevice").errorf("gpuDevice needs one %%d, where the GPU's index goes")
	}
	for _, name := range names(m.Environment) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(m.Environment[name], "\x00") {
			at.at("environment", name).errorf("a variable needs a name without \"=\", and may hold no NUL")
		}
	}
	m.Ulimits.check(at.at("ulimits"))
	m.checkSecrets(at)
	hooks := m.hooks()
	for _, name := range names(hooks) {
		if h := hooks[name]; h != nil {
			h.check(at.at(name))
		}
	}
	for _, name := range names(m.HealthChecks) {
		h, at := m.HealthChecks[name], at.at("healthChecks", name)
		if h.check(at); h.Interval <= 0 {
			at.at("interval").errorf("the interval must be at least one second")
		}
		if len(name) > 64 {
			at.errorf("a health check's name may have at most 64 characters")
		}
	}
}

func (h Hook) check(at place) {
	switch {
	case (h.Script == "") == (h.Path == ""):
		at.errorf("give either script or path")
	case len(h.Script) > maxScript:
		at.at("script").errorf("the script is longer than %d KiB: install it on the nodes and give its path", maxScript>>10)
	case strings.Contains(h.Script, "\r\n"):
		at.at("script").errorf("the script has DOS line ends")
	}
	if h.Timeout <= 0 {
		at.at("timeout").errorf("the timeout must be at least one second")
	}
}
