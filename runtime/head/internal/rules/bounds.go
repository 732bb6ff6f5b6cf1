package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// measure is a built-in amount.
type measure int

const (
	ofProcs measure = iota
	ofNodes
	ofGPUs
	ofMem
	ofWalltime
	ofProcHours
	ofGPUHours
	ofElements
	ofPriority
	measures

	// ofJob is the unit of a bound that is no ratio.
	ofJob measure = -1
)

var measureNames = [measures]string{"procs", "nodes", "gpus", "mem", "walltime", "procHours", "gpuHours", "elements", "priority"}

// units are the measures that a ratio may be for each of.
var units = [...]string{ofProcs: "processor", ofNodes: "node", ofGPUs: "GPU"}

// amount is a number from a rule. measure has no meaning if it is Named.
type amount struct {
	spec.JobAmount
	measure measure
}

func amountsOf(amounts spec.JobAmounts) []amount {
	var list []amount
	for _, a := range amounts.List() {
		list = append(list, amount{a, measure(slices.Index(measureNames[:], a.Name))})
	}
	return list
}

// format writes a number of the amount's kind.
func (a amount) format(value float64) string {
	switch {
	case a.IsSize:
		return resource.Bytes(int64(math.Ceil(value))).String()
	case a.measure == ofWalltime:
		return resource.Duration(math.Ceil(value)).String()
	}
	return strconv.FormatFloat(math.Round(value*1e4)/1e4, 'f', -1, 64)
}

type bound struct {
	amount
	isMax bool
	per   measure
}

func boundsOf(r spec.Rule) []bound {
	var list []bound
	add := func(least, most spec.JobAmounts, per measure) {
		for _, a := range amountsOf(least) {
			list = append(list, bound{a, false, per})
		}
		for _, a := range amountsOf(most) {
			list = append(list, bound{a, true, per})
		}
	}
	add(r.Min, r.Max, ofJob)
	for unit := range measure(len(units)) {
		add(r.MinPer[measureNames[unit]], r.MaxPer[measureNames[unit]], unit)
	}
	return list
}

// check gives what the job may take at worst, and by how much that passes the bound.
// A ratio does not bind a job that has none of its unit.
func (b *bound) check(f *Facts) (taken, excess float64) {
	total, unit := f.span(b.amount), exactly(1)
	if b.per != ofJob {
		unit = f.spans[b.per]
	}
	switch {
	case unit.most == 0:
		return 0, 0
	case b.isMax:
		taken = total.most / unit.least
		return taken, taken - b.Value
	}
	taken = total.least / unit.most
	return taken, b.Value - taken
}

// String is such as "at most procs=8 for each GPU".
func (b *bound) String() string {
	text := "at least "
	if b.isMax {
		text = "at most "
	}
	text += b.Name + "=" + b.format(b.Value)
	if b.per != ofJob {
		text += " for each " + units[b.per]
	}
	return text
}

// particulars says what a job has that breaks the bound.
func (b *bound) particulars(f *Facts, taken float64) string {
	nodes, procs := f.spans[ofNodes], f.spans[ofProcs]
	switch {
	case math.IsInf(taken, 1) && b.measure == ofMem:
		return "it sets no limit: ask for mem"
	case math.IsInf(taken, 1):
		return "it sets no limit: ask for walltime"
	case procs.least != procs.most && (b.measure == ofProcs || b.measure == ofProcHours || b.per == ofProcs):
		return fmt.Sprintf("it could get %s, since it takes whole nodes", b.format(taken))
	case nodes.least != nodes.most && (b.measure == ofNodes || b.per == ofNodes):
		return fmt.Sprintf("it could get %s, since it leaves the number of nodes open: ask for nodes=N:ppn=M", b.format(taken))
	}
	return "it has " + b.format(taken)
}
