package request

import (
	"slices"
	"strings"
)

// absentResources are those that TORQUE's server knows, most of them for Moab or for a Cray, and Torsion does not.
const absentResources = `cpuclock cpupercent ddisk deadline depend dmem energy_used flags gattr geometry gmetric image jgroup
	jobflags latency loglevel maxmem mics minpreempttime minprocspeed minwclimit mpparch mppdepth mppe mpphost mpplabel
	mpplabels mppmem mppnodect mppnodes mppnppn mppt mpptime mppwidth nallocpolicy nodemask nodeset os pe_mask pmppt pref
	procs_bitmap queuejob reqattr retrycc retrycount rmtype sid size spriority stagein subnode subnode_list taskdistpolicy
	taskspn template termsig termtime tid trig trl var vcores wcrequeue`

func isAbsentResource(name string) bool {
	return slices.Contains(strings.Fields(absentResources), name)
}
