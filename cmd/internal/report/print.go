package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func writeCSV(w io.Writer, r api.Report) error {
	header := slices.Concat(r.By, []string{
		"runs", "failed", "proc_hours", "cpu_hours", "gpu_hours", "wait_hours", "charge", "wasted_proc_hours", "wasted_gpu_hours", "wasted_mem_gb_hours",
	})
	nested := rolledUp(r)
	if nested {
		header = append(header, "parent")
	}
	records := [][]string{header}
	for _, row := range r.Rows {
		var record []string
		for _, name := range row.Names {
			record = append(record, cli.Inert(name))
		}
		record = append(record, strconv.Itoa(row.Runs), strconv.Itoa(row.Failed))
		for _, hours := range []float64{
			row.ProcHours, row.CPUHours, row.GPUHours, row.WaitHours, row.Charge, row.WastedProcHours, row.WastedGPUHours, row.WastedMemHours,
		} {
			record = append(record, strconv.FormatFloat(hours, 'f', 4, 64))
		}
		if nested {
			record = append(record, cli.Inert(row.Parent))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func rolledUp(r api.Report) bool {
	return slices.ContainsFunc(r.Rows, func(row api.ReportRow) bool { return row.Depth > 0 })
}

// whose says which runs a report is of, such as " of alice in account physics".
func whose(r api.Report) string {
	text := ""
	switch {
	case r.Users != nil:
		text = " of " + strings.Join(r.Users, ", ")
	case r.OnlyUser != "" && r.Coordinated == nil:
		text = " of " + r.OnlyUser
	}
	if r.Accounts != nil {
		text += " in account " + strings.Join(r.Accounts, ", ")
	}
	if r.Coordinated != nil {
		text += fmt.Sprintf(" (you see your own and those of %s)", strings.Join(r.Coordinated, ", "))
	}
	return cli.Printable(text)
}

func writeTable(w io.Writer, r api.Report) error {
	if len(r.Rows) == 0 {
		_, err := fmt.Fprintf(w, "No run%s ended from %s to %s.\n", whose(r), r.From, r.To)
		return err
	}
	fmt.Fprintf(w, "Runs%s that ended from %s to %s\n\n", whose(r), r.From, r.To)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	const figures = "%9v %8v %12v %7v %12v %10v %10v %12v %10v %10v %10v\n"
	fmt.Fprintf(table, "%s\t"+figures, strings.ToUpper(strings.Join(r.By, "\t")),
		"RUNS", "FAILED", "PROC-HOURS", "SHARE", "CPU-HOURS", "GPU-HOURS", "MEAN WAIT", "CHARGE", "CPU-WASTE", "GPU-WASTE", "MEM-WASTE")
	line := func(names string, row api.ReportRow) {
		hours := func(h float64) string { return fmt.Sprintf("%.2f", h) }
		fmt.Fprintf(table, "%s\t"+figures, names, row.Runs, row.Failed, hours(row.ProcHours), fmt.Sprintf("%.1f%%", 100*row.ProcHours/cmp.Or(r.Total.ProcHours, 1)),
			hours(row.CPUHours), hours(row.GPUHours), resource.Duration(0.5+3600*row.WaitHours/float64(row.Runs)),
			hours(row.Charge), hours(row.WastedProcHours), hours(row.WastedGPUHours), hours(row.WastedMemHours))
	}
	for _, row := range r.Rows {
		var names []string
		for i, name := range row.Names {
			name = cmp.Or(cli.Printable(name), "-")
			if r.By[i] == "account" {
				name = strings.Repeat("  ", row.Depth) + name
			}
			names = append(names, name)
		}
		line(strings.Join(names, "\t"), row)
	}
	line("Total"+strings.Repeat("\t", len(r.By)-1), r.Total)
	if err := table.Flush(); err != nil {
		return err
	}
	legend := "Waste is the hours of processors, GPUs and gigabytes that were held and not used."
	if rolledUp(r) {
		legend += " An account includes those indented below it."
	}
	_, err := fmt.Fprintf(w, "\n%s\n", legend)
	return err
}
