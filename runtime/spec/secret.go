package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// SecretsDir is where a host keeps the secrets of hooks. Only root may enter it.
const SecretsDir = "/var/lib/torsion/secrets"

// MaxSecretBytes is the size of the largest secretFile.
const MaxSecretBytes = 64 << 10

// SecretName is the name in SecretsDir of a hook's secretFile.
func SecretName(file string) string {
	sum := sha256.Sum256([]byte(file))
	return hex.EncodeToString(sum[:8])
}

// SecretFiles lists those of the hooks and health checks, each once.
func (m Mom) SecretFiles() []string {
	var files []string
	for _, hook := range m.hooks() {
		if hook != nil {
			files = append(files, hook.SecretFile)
		}
	}
	for _, check := range m.HealthChecks {
		files = append(files, check.SecretFile)
	}
	return distinctFiles(files)
}

// SecretFiles lists those of the whole configuration, each once.
func (s *Spec) SecretFiles() []string {
	files := s.Mom.SecretFiles()
	for _, node := range s.Nodes {
		if node.Mom != nil {
			files = append(files, node.Mom.SecretFiles()...)
		}
	}
	if s.Power != nil {
		files = append(files, s.Power.Off.SecretFile, s.Power.On.SecretFile)
	}
	return distinctFiles(files)
}

func distinctFiles(files []string) []string {
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return file == "" })
}

func (m Mom) checkSecrets(at place) {
	hooks := m.hooks()
	for _, name := range names(hooks) {
		if h := hooks[name]; h != nil && h.SecretFile != "" && strings.Contains(name, "User") {
			at.at(name, "secretFile").errorf("this hook runs as the job's owner, so it can keep no secret: use one that runs as root")
		}
	}
}
