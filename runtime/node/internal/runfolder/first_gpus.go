package runfolder

import (
	"os"
	"strconv"
	"strings"
)

// firstGPUVariables is what the first release gave a job on a node with GPUs, and did not record: its
// indices, except that NVIDIA's driver numbers from 0 the devices that a process may open.
func (o *Order) firstGPUVariables() map[string]string {
	_, err := os.Stat("/proc/driver/nvidia")
	renumbered := err == nil && len(o.Deny) > 0
	var list []string
	for index := range o.Share().GPUs.All() {
		if renumbered {
			index = len(list)
		}
		list = append(list, strconv.Itoa(index))
	}
	return map[string]string{"CUDA_VISIBLE_DEVICES": strings.Join(list, ",")}
}
