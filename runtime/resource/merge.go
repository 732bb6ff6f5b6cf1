package resource

import "cmp"

// Over is l, with base filling in what l does not set. The ways to ask for
// processors exclude each other, so naming one hides all of base's.
func (l List) Over(base List) List {
	if l.Nodes == "" && l.Select == "" && l.Procs == 0 && l.NCPUs == 0 {
		l.Nodes, l.Select, l.Procs, l.NCPUs = base.Nodes, base.Select, base.Procs, base.NCPUs
		l.NodeCount = cmp.Or(l.NodeCount, base.NodeCount)
	}
	if l.GPUs == 0 && l.TotalGPUs == 0 {
		l.GPUs, l.TotalGPUs = base.GPUs, base.TotalGPUs
	}
	l.GPUType = cmp.Or(l.GPUType, base.GPUType)
	l.Walltime = cmp.Or(l.Walltime, base.Walltime)
	l.CPUTime = cmp.Or(l.CPUTime, base.CPUTime)
	l.PCPUTime = cmp.Or(l.PCPUTime, base.PCPUTime)
	l.Mem = orSize(l.Mem, base.Mem)
	l.PMem = orSize(l.PMem, base.PMem)
	l.VMem = orSize(l.VMem, base.VMem)
	l.PVMem = orSize(l.PVMem, base.PVMem)
	l.File = orSize(l.File, base.File)
	l.Feature = cmp.Or(l.Feature, base.Feature)
	l.Host = cmp.Or(l.Host, base.Host)
	l.QOS = cmp.Or(l.QOS, base.QOS)
	l.Reservation = cmp.Or(l.Reservation, base.Reservation)
	if l.Place.NodeAccess() == "" {
		l.NodeAccess = cmp.Or(l.NodeAccess, base.NodeAccess)
	}
	l.Place = cmp.Or(l.Place, base.Place)
	l.Partition = cmp.Or(l.Partition, base.Partition)
	l.Gres = cmp.Or(l.Gres, base.Gres)
	l.Software = cmp.Or(l.Software, base.Software)
	l.OS = cmp.Or(l.OS, base.OS)
	l.Arch = cmp.Or(l.Arch, base.Arch)
	l.Other = cmp.Or(l.Other, base.Other)
	return l
}

func orSize(s, fallback Size) Size {
	if s.IsZero() {
		return fallback
	}
	return s
}

// Beyond names the resources that l sets and other does not.
func (l List) Beyond(other List) (names []string) {
	if l == other {
		return nil
	}
	theirs := other.fields()
	for i, f := range l.fields() {
		if f.value.text() != "" && theirs[i].value.text() == "" {
			names = append(names, f.name)
		}
	}
	return names
}
