package joining

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

var programNames = []string{"torsion", "torsion-node"}

// programs are those beside the running server, whose folder is that of one release.
type programs struct {
	mu    sync.Mutex
	known map[string]string
}

func (*programs) open(name string) (*os.File, error) {
	if !slices.Contains(programNames, name) {
		return nil, refusal.Errorf(refusal.BadValue, "there is no program %.40q", name)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		return nil, refusal.Errorf(refusal.BadState, "the head lacks a program, which torsion apply installs: %v", err)
	}
	return file, nil
}

// digests reads the programs once.
func (p *programs) digests() (map[string]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known != nil {
		return p.known, nil
	}
	known := map[string]string{}
	for _, name := range programNames {
		file, err := p.open(name)
		if err != nil {
			return nil, err
		}
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		file.Close()
		if err != nil {
			return nil, err
		}
		known[name] = hex.EncodeToString(sum.Sum(nil))
	}
	p.known = known
	return known, nil
}
