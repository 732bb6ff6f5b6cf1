package web

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/head/internal/workflow"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// maxTitle is about as many characters as fit across a box.
	maxTitle = 16
	// firstLine is the middle of the line below the title.
	firstLine = 33
)

var stateClasses = map[workflow.State]string{
	workflow.Failed: "failed", workflow.Running: "active", workflow.Queued: "eligible",
	workflow.Blocked: "blocked", workflow.Deleted: "finished", workflow.Succeeded: "succeeded",
}

// picture is a job's workflow, in words and links.
type picture struct {
	*workflow.Picture
	Boxes  []pictureBox
	Arrows []pictureArrow
	// Folded and Dashed say what the legend must explain.
	Folded, Dashed, Partial bool
}

type pictureBox struct {
	*workflow.Box
	Title, Short, Class, Link string
	Lines                     []pictureLine
}

// InnerWidth and InnerHeight leave room for the outline.
func (b pictureBox) InnerWidth() int  { return b.Width - 2 }
func (b pictureBox) InnerHeight() int { return b.Height - 2 }

type pictureLine struct {
	Text, Class, Link string
	Y                 int
}

type pictureArrow struct {
	*workflow.Arrow
	Title string
}

// pictureOf is nil for a job that no dependency joins to another that the viewer sees.
func (s *Site) pictureOf(v visit, j *job.Job) (*picture, error) {
	graph, err := s.asker(v).Workflow(j)
	if err != nil {
		return nil, err
	}
	drawn := workflow.Draw(graph)
	if drawn == nil {
		return nil, nil
	}
	p := &picture{Picture: drawn, Partial: graph.Partial}
	for _, b := range drawn.Boxes {
		p.Boxes = append(p.Boxes, pictureBoxOf(b))
		p.Folded = p.Folded || b.Jobs > 1
	}
	for _, a := range drawn.Arrows {
		var types []string
		for _, t := range a.Types {
			types = append(types, string(t))
		}
		p.Arrows = append(p.Arrows, pictureArrow{a, fmt.Sprintf("%s: %s %s", titleOf(a.To), strings.Join(types, ", "), titleOf(a.From))})
		p.Dashed = p.Dashed || a.OnFailure()
	}
	return p, nil
}

func pictureBoxOf(b *workflow.Box) pictureBox {
	box := pictureBox{Box: b, Title: titleOf(b), Class: stateClasses[b.Tallies[0].State], Link: jobPath(b.ID)}
	box.Short = box.Title
	if letters := []rune(box.Title); len(letters) > maxTitle {
		box.Short = string(letters[:maxTitle-1]) + "…"
	}
	for i, t := range b.Tallies {
		line := pictureLine{Text: t.State.String(), Class: stateClasses[t.State], Link: jobPath(t.First), Y: firstLine + i*workflow.LineHeight}
		if b.Jobs > 1 {
			line.Text = format.Number(t.Jobs) + " " + line.Text
		}
		box.Lines = append(box.Lines, line)
	}
	return box
}

func titleOf(b *workflow.Box) string {
	stem := workflow.Stem(b.Name)
	switch {
	case b.Jobs == 1:
		return fmt.Sprint(b.ID, " ", b.Name)
	case b.Fold != workflow.Alike:
		return fmt.Sprint(format.Number(b.Jobs), " ", b.Fold, " jobs")
	case stem == "":
		return format.Counted(b.Jobs, "job")
	}
	return format.Number(b.Jobs) + " × " + stem
}
