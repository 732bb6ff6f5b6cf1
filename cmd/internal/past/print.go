package past

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// table is for people. It aligns and prints a page of rows at a time.
type table struct {
	out     io.Writer
	columns *tabwriter.Writer
	rows    int
}

func (t *table) add(j *api.PastJob) error {
	if t.rows == 0 {
		t.columns = tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(t.columns, "ID\tNAME\tUSER\tACCOUNT\tQUEUE\tENDED\tELAPSED\tPROCS\tCPU%\tMEM%\tGPU%\tTIME%\tOUTCOME")
	}
	elapsed := ""
	if !j.Started.IsZero() {
		elapsed = resource.Seconds(j.Used.Wall.Round(time.Second)).String()
	}
	cells := []string{
		j.ID.String(), shortName(j.Name), j.Owner, j.Account, j.Queue, date(j.Ended, "2006-01-02 15:04"), elapsed, strconv.Itoa(j.Procs),
		optional(j.Percent.Procs), optional(j.Percent.Mem), optional(j.Percent.GPUs), optional(j.Percent.Walltime), outcome(j),
	}
	for i, cell := range cells {
		cells[i] = cmp.Or(cli.Printable(cell), "-")
	}
	_, err := fmt.Fprintln(t.columns, strings.Join(cells, "\t"))
	t.rows++
	if err == nil && t.rows%api.MaxPastJobs == 0 {
		err = t.columns.Flush()
	}
	return err
}

func (t *table) close() error {
	if t.rows == 0 {
		_, err := fmt.Fprintln(t.out, "No finished job matches.")
		return err
	}
	return t.columns.Flush()
}

// shortName keeps both ends, since like jobs differ in their last characters.
func shortName(name string) string {
	const half = 14
	letters := []rune(name)
	if len(letters) <= 2*half+3 {
		return name
	}
	return string(letters[:half]) + "..." + string(letters[len(letters)-half:])
}

func outcome(j *api.PastJob) string {
	switch e := j.Elements; {
	case e != nil && j.Outcome == api.Succeeded:
		return fmt.Sprintf("succeeded (all %d)", e.Succeeded)
	case e != nil:
		return fmt.Sprintf("%s (%d of %d succeeded)", j.Outcome, e.Succeeded, e.Succeeded+e.Failed+e.Cancelled)
	case j.Outcome == api.Failed && j.Exit.Kind == job.ExitNormal:
		return fmt.Sprintf("failed (exit code %d)", j.Exit.Code)
	case j.Outcome == api.Failed && j.Exit.Signal != 0:
		return fmt.Sprintf("failed (signal %d)", j.Exit.Signal)
	}
	return string(j.Outcome)
}

func optional(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func date(t time.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(layout)
}

// sheet is CSV.
type sheet struct{ *csv.Writer }

func newSheet(w io.Writer) sheet {
	s := sheet{csv.NewWriter(w)}
	_ = s.Write([]string{ // a failure shows again at close
		"id", "name", "user", "group", "account", "queue", "qos", "outcome", "exit_status", "submitted", "started", "ended",
		"nodes", "procs", "gpus", "mem_bytes", "walltime_seconds", "used_walltime_seconds", "used_cpu_seconds", "used_mem_bytes", "charge",
		"cpu_percent", "mem_percent", "gpu_percent", "walltime_percent", "elements", "elements_succeeded",
	})
	return s
}

func (s sheet) add(j *api.PastJob) error {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	seconds := func(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }
	used := []string{
		seconds(j.Used.Wall), seconds(j.Used.CPU), number(j.Used.Mem), strconv.FormatFloat(j.Charge, 'f', 4, 64),
		optional(j.Percent.Procs), optional(j.Percent.Mem), optional(j.Percent.GPUs), optional(j.Percent.Walltime),
	}
	elements := make([]string, 2)
	if e := j.Elements; e != nil {
		elements = []string{strconv.Itoa(e.Succeeded + e.Failed + e.Cancelled), strconv.Itoa(e.Succeeded)}
	}
	return s.Write(slices.Concat([]string{
		j.ID.String(), cli.Inert(j.Name), cli.Inert(j.Owner), cli.Inert(j.Group), cli.Inert(j.Account), cli.Inert(j.Queue), cli.Inert(j.QOS),
		string(j.Outcome), optional(j.ExitStatus), date(j.Submitted, time.RFC3339), date(j.Started, time.RFC3339), date(j.Ended, time.RFC3339),
		strconv.Itoa(j.Nodes), strconv.Itoa(j.Procs), strconv.Itoa(j.GPUs), number(j.Mem), number(int64(j.Walltime)),
	}, used, elements))
}

func (s sheet) close() error {
	s.Flush()
	return s.Error()
}

// jsonList is one array, with a job on each line.
type jsonList struct {
	out  io.Writer
	jobs int
}

func (l *jsonList) add(j *api.PastJob) error {
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	before := ",\n"
	if l.jobs == 0 {
		before = "[\n"
	}
	l.jobs++
	_, err = fmt.Fprintf(l.out, "%s  %s", before, text)
	return err
}

func (l *jsonList) close() error {
	end := "\n]\n"
	if l.jobs == 0 {
		end = "[]\n"
	}
	_, err := io.WriteString(l.out, end)
	return err
}
