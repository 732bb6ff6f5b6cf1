package view

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// gpuStatus is in the form of TORQUE's, whose MB are of 1,024 kb.
func gpuStatus(gpus []api.GPU) string {
	plain := strings.NewReplacer(",", " ", ";", " ").Replace
	var all []string
	for _, g := range gpus {
		var items []string
		add := func(name, value string) {
			if value != "" {
				items = append(items, name+"="+plain(value))
			}
		}
		add("gpu_id", g.PCI)
		add("gpu_type", g.Type)
		add("gpu_product_name", g.Model)
		add("gpu_memory_total", choose(g.Mem > 0, fmt.Sprint(g.Mem>>20, " MB"), ""))
		add("gpu_uuid", g.UUID)
		add("gpu_file", g.File)
		all = append(all, fmt.Sprintf("gpu[%d]=%s", g.Index, strings.Join(items, ";")))
	}
	return strings.Join(all, ",")
}

func (a *Attributes) gpuUsage(used job.GPUUsage) {
	if used.Measured > 0 {
		a.text("resources_used.gput", resource.Seconds(used.Busy).String())
		a.number("resources_used.gpuutil", used.Percent())
	}
	if used != (job.GPUUsage{}) {
		a.text("resources_used.gpumem", kilobytes(used.Mem))
	}
}
