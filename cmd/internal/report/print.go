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
	"unicode"
	"unicode/utf8"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func writeCSV(w io.Writer, r api.Report) error {
	records := [][]string{slices.Concat(r.By, []string{"runs", "failed", "proc_hours", "cpu_hours", "gpu_hours", "wait_hours"})}
	for _, row := range r.Rows {
		var record []string
		for _, name := range row.Names {
			record = append(record, inert(name))
		}
		record = append(record, strconv.Itoa(row.Runs), strconv.Itoa(row.Failed))
		for _, hours := range []float64{row.ProcHours, row.CPUHours, row.GPUHours, row.WaitHours} {
			record = append(record, strconv.FormatFloat(hours, 'f', 4, 64))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// inert keeps a spreadsheet from taking a name for a formula. Any user can name an account.
func inert(name string) string {
	if first, _ := utf8.DecodeRuneInString(name); name != "" && !unicode.IsLetter(first) && !unicode.IsDigit(first) && first != '_' {
		name = "'" + name
	}
	return printable(name)
}

func printable(name string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return '_'
		}
		return c
	}, name)
}

func writeTable(w io.Writer, r api.Report) error {
	whose := ""
	if r.OnlyUser != "" {
		whose = " of " + r.OnlyUser
	}
	if len(r.Rows) == 0 {
		_, err := fmt.Fprintf(w, "No run%s ended from %s to %s.\n", whose, r.From, r.To)
		return err
	}
	fmt.Fprintf(w, "Runs%s that ended from %s to %s\n\n", whose, r.From, r.To)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	const figures = "%9v %8v %12v %7v %12v %10v %10v\n"
	fmt.Fprintf(table, "%s\t"+figures, strings.ToUpper(strings.Join(r.By, "\t")), "RUNS", "FAILED", "PROC-HOURS", "SHARE", "CPU-HOURS", "GPU-HOURS", "MEAN WAIT")
	line := func(names string, row api.ReportRow) {
		hours := func(h float64) string { return fmt.Sprintf("%.2f", h) }
		fmt.Fprintf(table, "%s\t"+figures, names, row.Runs, row.Failed, hours(row.ProcHours), fmt.Sprintf("%.1f%%", 100*row.ProcHours/cmp.Or(r.Total.ProcHours, 1)),
			hours(row.CPUHours), hours(row.GPUHours), resource.Duration(0.5+3600*row.WaitHours/float64(row.Runs)))
	}
	for _, row := range r.Rows {
		var names []string
		for _, name := range row.Names {
			names = append(names, cmp.Or(printable(name), "-"))
		}
		line(strings.Join(names, "\t"), row)
	}
	line("Total"+strings.Repeat("\t", len(r.By)-1), r.Total)
	return table.Flush()
}
