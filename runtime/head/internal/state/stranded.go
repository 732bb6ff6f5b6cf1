package state

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// withheldMem is the part of Mem that cannot be promised now, because jobs have left it in a tmpfs.
// A node that declares less than it has loses nothing until the difference is used up.
func (h *Host) withheldMem() int64 {
	if h.stranded.Bytes <= 0 || h.Node == nil {
		return 0
	}
	usable := max(0, max(0, h.stranded.Of)-h.stranded.Bytes)
	return max(0, h.Mem()-usable)
}

// Shortage says why the node offers less memory than it has, if it does.
func (h *Host) Shortage() string {
	if h.withheldMem() == 0 {
		return ""
	}
	megabytes := func(n int64) resource.Size { return resource.Bytes(n >> 20 << 20) }
	return fmt.Sprintf("offers %s of memory: jobs have put about %s in /dev/shm, another tmpfs or shared memory",
		megabytes(h.Mem()-h.withheldMem()), megabytes(h.stranded.Bytes))
}
