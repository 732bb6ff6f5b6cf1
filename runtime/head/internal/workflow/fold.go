package workflow

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// maxRows are shown around the first step. Those before and those after fold into a box each.
	maxRows = 9
	// A row of more than maxUnfolded jobs is folded, into at most maxBoxes.
	maxUnfolded = 4
	maxBoxes    = 6
)

// Fold says why jobs share a box.
type Fold string

// The folds. A box of one job has none.
const (
	Alike   Fold = "alike" // their names differ only in digits
	Other   Fold = "other"
	Earlier Fold = "earlier"
	Later   Fold = "later"
)

// Box is one job or several. Its Step is the one with the lowest id.
type Box struct {
	Step
	Fold Fold
	Jobs int
	// Subject marks the graph's first step.
	Subject bool
	Tallies []Tally
	Place

	steps []int
	row   int
}

// Tally is a box's jobs in one state.
type Tally struct {
	State State
	Jobs  int
	First job.ID
}

// Stem is a name without its digits, and without what would then dangle at its ends.
func Stem(name string) string {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, name)
	return strings.Trim(letters, "-_. ")
}

// rows puts every step that is joined to the first in a box.
func (g Graph) rows() (rows [][]*Box) {
	depths := g.depths()
	byDepth := make([][]int, slices.Max(depths)+1)
	for step, depth := range depths {
		if depth >= 0 {
			byDepth[depth] = append(byDepth[depth], step)
		}
	}
	byDepth = slices.DeleteFunc(byDepth, func(steps []int) bool { return steps == nil }) // a circle leaves depths out
	own := slices.IndexFunc(byDepth, func(steps []int) bool { return steps[0] == 0 })
	first := max(0, min(own-maxRows/2, len(byDepth)-maxRows))
	end := min(len(byDepth), first+maxRows)
	if first > 0 {
		rows = append(rows, []*Box{g.box(Earlier, slices.Concat(byDepth[:first]...))})
	}
	for _, steps := range byDepth[first:end] {
		rows = append(rows, g.foldRow(steps))
	}
	if end < len(byDepth) {
		rows = append(rows, []*Box{g.box(Later, slices.Concat(byDepth[end:]...))})
	}
	return rows
}

func (g Graph) foldRow(steps []int) (boxes []*Box) {
	var groups [][]int
	places := map[string]int{}
	for _, step := range steps {
		if step == 0 || len(steps) <= maxUnfolded {
			boxes = append(boxes, g.box("", []int{step}))
			continue
		}
		stem := Stem(g.Steps[step].Name)
		place, known := places[stem]
		if !known {
			place = len(groups)
			places[stem] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], step)
	}
	if room := maxBoxes - len(boxes); len(groups) > room {
		slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
		boxes = append(boxes, g.box(Other, slices.Concat(groups[room-1:]...)))
		groups = groups[:room-1]
	}
	for _, group := range groups {
		boxes = append(boxes, g.box(Alike, group))
	}
	slices.SortFunc(boxes, func(a, b *Box) int { return a.ID.Compare(b.ID) })
	return boxes
}

func (g Graph) box(fold Fold, steps []int) *Box {
	b := &Box{Step: g.Steps[steps[0]], Jobs: len(steps), Subject: steps[0] == 0, steps: steps}
	if len(steps) > 1 {
		b.Fold = fold
	}
	var tallies [states]Tally
	for _, i := range steps {
		step := g.Steps[i]
		if step.ID.Compare(b.ID) < 0 {
			b.Step = step
		}
		t := &tallies[step.State]
		if t.Jobs == 0 || step.ID.Compare(t.First) < 0 {
			t.First = step.ID
		}
		t.State = step.State
		t.Jobs++
	}
	b.Tallies = slices.DeleteFunc(tallies[:], func(t Tally) bool { return t.Jobs == 0 })
	return b
}
