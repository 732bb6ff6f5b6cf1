package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
)

var needsOperator = problem{http.StatusForbidden, "Only an operator or a manager may do this."}

// marking is one way to change a node's marks. Each may change the note too.
type marking struct {
	verb, label, text, done string
	offline                 *bool
}

var (
	takingOffline = marking{
		verb: "offline", label: "Take offline", offline: new(true),
		text: "No new job starts on it. Those that run there run on.", done: "You have taken this node offline.",
	}
	clearing = marking{
		verb: "clear", label: "Clear", offline: new(false),
		text: "It takes jobs again once it is up and healthy, and its failed starts are forgiven.", done: "You have cleared this node's offline mark.",
	}
	noting = marking{verb: "note", label: "Change the note", done: "You have changed this node's note."}
)

// Buttons is what the viewer may do to the node as it stands.
func (p *nodePage) Buttons(w viewer) (buttons []button) {
	h := p.host
	if !w.has(access.Operator) {
		return nil
	}
	markings := []marking{takingOffline, noting}
	if h.Offline {
		markings = []marking{clearing, noting}
	} else if h.Fault != "" || h.Power.Fault != "" {
		markings = []marking{takingOffline, clearing, noting}
	}
	for _, m := range markings {
		buttons = append(buttons, button{Label: m.label, Path: nodePath(h.Name) + "/" + m.verb})
	}
	return buttons
}

func (m marking) deed() deed { return deed{m.ask, m.do} }

func (m marking) ask(v visit) (*question, error) {
	if !v.viewer.has(access.Operator) {
		return nil, needsOperator
	}
	h := v.view.Host(v.PathValue("name"))
	if h == nil || h.Node == nil {
		return nil, problem{http.StatusNotFound, fmt.Sprintf("There is no compute node %.80s.", v.PathValue("name"))}
	}
	note := field{Name: "note", Label: "Note", Type: "text", Value: h.Note, Hint: "Every user can read it. Empty removes it."}
	return &question{Title: m.label + ": node " + h.Name, Text: m.text, Fields: []field{note}, Button: m.label, Back: nodePath(h.Name)}, nil
}

func (m marking) do(ctx context.Context, v visit, c *api.Client) (outcome, error) {
	marks := api.NodeMarks{Offline: m.offline}
	if v.Form.Has("note") {
		marks.Note = new(strings.TrimSpace(v.Form.Get("note")))
	}
	name := v.PathValue("name")
	return outcome{nodePath(name), m.done}, c.MarkNode(ctx, name, marks)
}
