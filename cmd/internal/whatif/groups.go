package whatif

import (
	"os"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// readGroups gives the workload's users the groups of --groups, if that is set.
func (s *simulation) readGroups(w *sim.Workload) error {
	if s.groups == "" {
		return nil
	}
	file, err := os.Open(s.groups)
	if err != nil {
		return err
	}
	defer file.Close()
	return w.ReadGroups(s.groups, file)
}
