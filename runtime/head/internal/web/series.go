package web

import (
	"html/template"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/recording"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/chart"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var seriesTemplate = sync.OnceValue(func() *template.Template { return parse("series") })

// seriesOf is the part of a job's page that charts its use over time, latest attempt first. It is empty if there is none.
func seriesOf(j *job.Job, now time.Time) (template.HTML, error) {
	var runs []chart.Run
	for _, s := range slices.Backward(recording.Read(j, now)) {
		run := chart.OfRun(s)
		run.Numbered = j.Attempt.Number > 1
		runs = append(runs, run)
	}
	if runs == nil {
		return "", nil
	}
	var text strings.Builder
	err := seriesTemplate().ExecuteTemplate(&text, "series", runs)
	return template.HTML(text.String()), err // escaped by its own template
}
