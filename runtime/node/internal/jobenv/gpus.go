package jobenv

import (
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// NarrowGPUs leaves a process only some of the job's GPUs, counted from 0. With none named, it keeps all.
func (e Environment) NarrowGPUs(some idset.Set) {
	const cuda, rocr = "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"
	if some.IsZero() {
		return
	}
	pick := func(list string, indices idset.Set) string {
		var kept []string
		for i, name := range strings.Split(list, ",") {
			if indices.Has(i) {
				kept = append(kept, name)
			}
		}
		return strings.Join(kept, ",")
	}
	if e[rocr] != "" {
		e[rocr] = pick(e[rocr], some)
		some = idset.Range(0, some.Len()-1) // HIP applies CUDA's variable to what ROCm's has left
	}
	e[cuda] = pick(e[cuda], some)
}
