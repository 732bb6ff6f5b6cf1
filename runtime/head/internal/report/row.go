package report

import (
	"cmp"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
)

const gigabyte = 1 << 30

// rowOf is the figures of one run. Only what was measured can count as wasted.
func rowOf(e *accounting.End) api.ReportRow {
	hours := e.Wall.Std().Hours()
	row := api.ReportRow{
		Runs: 1, Charge: e.Charge,
		ProcHours: float64(cmp.Or(e.Slots, e.Procs)) * hours, CPUHours: e.CPU.Std().Hours(), GPUHours: float64(e.GPUs) * hours,
	}
	if e.Failed {
		row.Failed = 1
	}
	if e.Eligible > 0 && e.Start > e.Eligible {
		row.WaitHours = float64(e.Start-e.Eligible) / time.Hour.Seconds()
	}
	if e.HasCPU {
		row.WastedProcHours = max(0, row.ProcHours-row.CPUHours)
	}
	if e.HasGPUPercent {
		row.WastedGPUHours = row.GPUHours * float64(100-e.GPUPercent) / 100
	}
	if e.PeakMem > 0 {
		row.WastedMemHours = float64(max(0, e.Mem-e.PeakMem)) / gigabyte * hours
	}
	return row
}

func add(sum, row *api.ReportRow) {
	sum.Runs += row.Runs
	sum.Failed += row.Failed
	sum.ProcHours += row.ProcHours
	sum.CPUHours += row.CPUHours
	sum.GPUHours += row.GPUHours
	sum.WaitHours += row.WaitHours
	sum.Charge += row.Charge
	sum.WastedProcHours += row.WastedProcHours
	sum.WastedGPUHours += row.WastedGPUHours
	sum.WastedMemHours += row.WastedMemHours
}
