package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const maxSearch = 200

var longSearch = problem{http.StatusBadRequest, fmt.Sprintf("A search is at most %d bytes long.", maxSearch)}

// jobFilter is what a page's lists of jobs are narrowed to.
type jobFilter struct {
	Search, Queue string
	Rule          job.Rule
	// Owner or Account is set on the viewer's own page. The account includes those below it.
	Owner, Account string

	terms []term
}

// term is a word of a search. id is set if it could be one.
type term struct {
	keyword.Word
	id *job.ID
}

func filterOf(v visit) (jobFilter, error) {
	f := jobFilter{Search: strings.TrimSpace(v.FormValue("q")), Queue: v.FormValue("queue")}
	if max(len(f.Search), len(f.Queue)) > maxSearch {
		return f, longSearch
	}
	for _, word := range keyword.Parse(f.Search) {
		t := term{Word: word}
		if id, err := v.view.ParseID(word.String()); err == nil {
			t.id = &id
		}
		f.terms = append(f.terms, t)
	}
	return f, nil
}

// names reports whether the term is a job's id, that of its array, or that of one of its elements.
func (t *term) names(id job.ID) bool {
	if t.id == nil || t.id.Number() != id.Number() {
		return false
	}
	_, isElement := t.id.Index()
	return !isElement || *t.id == id || id.IsArray()
}

// matching is the jobs that pass the filter and that the viewer sees, and how many they stand for.
func (f *jobFilter) matching(v visit, jobs []query.Counted) (found []query.Counted, count int) {
	seesAll := v.viewer.seesAll()
	if seesAll && f.Queue == "" && f.Rule == "" && f.terms == nil {
		for _, j := range jobs {
			count += j.Count
		}
		return jobs, count
	}
	for _, j := range jobs {
		if (f.Rule == "" || f.Rule == j.Rule) && (seesAll || v.viewer.sees(j.Kind())) && f.matches(j.Job) {
			found = append(found, j)
			count += j.Count
		}
	}
	return found, count
}

func (f *jobFilter) matches(p *packed.Job) bool {
	if f.Queue != "" && f.Queue != p.Kind().Queue {
		return false
	}
	for i := range f.terms {
		if t := &f.terms[i]; !t.names(p.ID) && !mentions(p, &t.Word) {
			return false
		}
	}
	return true
}

// mentions is history.Row.Mentions for a job that qstat lists.
func mentions(p *packed.Job, w *keyword.Word) bool {
	j := p.Kind()
	for _, text := range [...]string{j.Owner, j.Group, j.Account, j.Queue, j.QOS, p.Name()} {
		if keyword.In(w, text) {
			return true
		}
	}
	a := p.Attempt()
	return j.Phase != job.Waiting && a != nil && slices.ContainsFunc(a.Parts, func(part job.Part) bool { return w.Is(part.Node) })
}
