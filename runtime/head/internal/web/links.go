package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func jobPath(id job.ID) string { return "jobs/" + url.PathEscape(id.String()) }

// choice is one of a row of links.
type choice struct {
	Label, Link string
	Chosen      bool
}

// with is the address of the same page with pairs of parameters changed. An empty value removes one.
func (v visit) with(pairs ...string) string {
	query := v.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return "?" + query.Encode()
}

// spanChoices offers the spans, and returns the one that the visit asks for.
func (v visit) spanChoices(usual string) (chosen samples.Span, choices []choice, err error) {
	name := cmp.Or(v.FormValue("span"), usual)
	for _, s := range samples.Spans() {
		if s.Name == name {
			chosen = s
		}
		choices = append(choices, choice{s.Name, v.with("span", s.Name), s.Name == name})
	}
	if chosen.Name == "" {
		err = problem{http.StatusBadRequest, "The span is hour, day, week or month."}
	}
	return chosen, choices, err
}
