package maui

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/maui"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	infinity    = "INFINITY"
	none        = "[NONE]"
	defaultName = "DEFAULT"
)

// span is 00:MM:SS, H:MM:SS or D:HH:MM:SS, and negative for the past.
func span(d resource.Duration) string {
	switch {
	case d < 0:
		return "-" + span(-d)
	case d < 3600:
		return d.String()
	case d < 24*3600:
		return fmt.Sprintf("%d:%02d:%02d", d/3600, d/60%60, d%60)
	}
	return fmt.Sprintf("%d:%s", d/(24*3600), d%(24*3600))
}

func between(from, to time.Time) resource.Duration { return resource.Duration(to.Unix() - from.Unix()) }

// until is the time from one moment to another, either of which may have no date.
func until(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return infinity
	}
	return span(between(from, to))
}

func date(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("Mon Jan _2 15:04:05")
}

// fullDate leaves no doubt about a time that was typed in short.
func fullDate(t time.Time) string {
	if t.IsZero() {
		return infinity
	}
	return t.Local().Format("Mon Jan _2 15:04:05 MST 2006")
}

func walltime(j api.ScheduledJob) resource.Duration { return maui.Walltime(j.Walltime) }

func percent[N int | float64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// number has at most two decimals, and is never cut short.
func number(x float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', 2, 64), "0"), ".")
}

func plural(n int) string {
	if n == 1 {
		return ""
	}
	return "s"
}

func memory(bytes int64) string {
	if bytes%(1<<30) == 0 && bytes > 0 {
		return fmt.Sprintf("%dG", bytes>>30)
	}
	return fmt.Sprintf("%dM", bytes>>20)
}

func bracketed(words []string) string {
	if len(words) == 0 {
		return none
	}
	return "[" + strings.Join(words, "][") + "]"
}

func allotted(nodes []api.Allotment) string {
	words := make([]string, len(nodes))
	for i, n := range nodes {
		words[i] = fmt.Sprintf("%s:%d", n.Node, n.Procs)
	}
	return bracketed(words)
}

func procsOf(nodes []api.Allotment) (procs int) {
	for _, n := range nodes {
		procs += n.Procs
	}
	return procs
}

// table prints rows in columns as wide as their widest cell: the first aligned left, the others right.
func (s *session) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		line := fmt.Sprintf("%-*s", max(18, widths[0]), row[0])
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		s.printf("%s\n", strings.TrimRight(line, " "))
	}
}
