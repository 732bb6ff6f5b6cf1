package view

import (
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Unit is that of the sizes in a table. The zero value leaves each in its own.
type Unit struct {
	suffix string
	bytes  int64
}

// The units of qstat -G and -M.
var (
	Gigabytes = Unit{"gb", 1 << 30}
	Megawords = Unit{"mw", 8 << 20}
)

// format rounds up, as TORQUE does.
func (u Unit) format(s resource.Size) string {
	if u.bytes == 0 {
		return s.String()
	}
	return strconv.FormatInt((s.Bytes()+u.bytes-1)/u.bytes, 10) + u.suffix
}
