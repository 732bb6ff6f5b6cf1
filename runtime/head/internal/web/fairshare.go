package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxShares bounds the rows of each kind of credential.
const maxShares = 100

type shares struct {
	spec.Fairshare
	Kinds []shareKind
}

type shareKind struct {
	Title string
	Rows  []shareRow
	More  int
}

type shareRow struct {
	api.Subject
	Used          format.Percent
	Marks         []format.Percent
	Goal, Verdict string
	Indent        string
}

func (s *Site) fairshare(v visit) (*shares, error) {
	usage := query.Usage(v.view, v.viewer.asks(), v.now)
	slices.SortStableFunc(usage.Subjects, byUsage)
	page := &shares{Fairshare: usage.Fairshare}
	titles := map[string]string{"user": "Users", "group": "Groups", "account": "Accounts", "queue": "Queues", "qos": "QOS"}
	kinds := []string{"user", "group", "account", "queue", "qos"}
	switch {
	case v.viewer.stranger():
		kinds = []string{"queue"}
	case v.viewer.TotalsOnly:
		kinds = []string{"queue", "qos"} // a group or an account may be one person
	}
	for _, name := range kinds {
		var subjects []api.Subject
		var widest float64
		for _, subject := range usage.Subjects {
			subject = ofParent(subject)
			f := subject.Fairshare
			if subject.Kind == name && subject.Name != spec.Each && (subject.Percent > 0 || subject.RunningJobs > 0 || f != spec.Share{} || subject.Balance != nil) {
				subjects, widest = append(subjects, subject), max(widest, subject.Percent, f.Target, f.Floor, f.Ceiling, f.Cap)
			}
		}
		kind := shareKind{Title: titles[name], More: max(0, len(subjects)-maxShares)}
		for _, subject := range topLevels(subjects) {
			kind.Rows = append(kind.Rows, shareRowOf(subject, min(100, 1.1*widest)))
		}
		if kind.Rows != nil {
			page.Kinds = append(page.Kinds, kind)
		}
	}
	return page, nil
}

// topLevels is the first maxShares, after dropping the deepest accounts of a tree that has more.
func topLevels(subjects []api.Subject) []api.Subject {
	depthOf := func(s api.Subject) int {
		if s.Level == nil {
			return 0
		}
		return s.Level.Depth
	}
	for depth := spec.MaxAccountDepth; depth > 0; depth-- {
		for i := len(subjects) - 1; i >= 0 && len(subjects) > maxShares; i-- {
			if depthOf(subjects[i]) == depth {
				subjects = slices.Delete(subjects, i, i+1)
			}
		}
	}
	return subjects[:min(len(subjects), maxShares)]
}

// byUsage puts the heaviest users first, but leaves a tree of accounts in its order, ahead of the others.
func byUsage(a, b api.Subject) int {
	switch {
	case a.Level != nil && b.Level != nil:
		return 0
	case a.Level != nil:
		return -1
	case b.Level != nil:
		return 1
	}
	return cmp.Compare(b.Percent, a.Percent)
}

// ofParent measures an account of a tree against its parent, as the scheduler does.
func ofParent(s api.Subject) api.Subject {
	if s.Level == nil {
		return s
	}
	s.Percent = s.Level.Used
	s.Fairshare.Target = math.Round(s.Level.Target*100) / 100
	if s.Level.Parent != "" {
		s.Fairshare.Cap = 0 // which is of the cluster, and so has no place on this scale
	}
	return s
}

func shareRowOf(s api.Subject, scale float64) shareRow {
	row, f := shareRow{Subject: s, Used: format.PercentOf(s.Percent, scale)}, s.Fairshare
	if s.Level != nil {
		row.Indent = strings.Repeat("\u2003", s.Level.Depth)
	}
	var goals []string
	for i, value := range []float64{f.Target, f.Floor, f.Ceiling, f.Cap} {
		if value > 0 {
			goals = append(goals, fmt.Sprintf("%s%g%%", []string{"", "at least ", "at most ", "cap "}[i], value))
			row.Marks = append(row.Marks, format.PercentOf(value, scale))
		}
	}
	row.Goal = strings.Join(goals, ", ")
	const near = 0.5 // points
	switch low, high := cmp.Or(f.Target, f.Floor), cmp.Or(f.Target, f.Ceiling, f.Cap); {
	case high > 0 && s.Percent > high+near:
		row.Verdict = fmt.Sprintf("▲ %.1f over", s.Percent-high)
	case s.Percent < low-near:
		row.Verdict = fmt.Sprintf("▼ %.1f under", low-s.Percent)
	}
	return row
}
