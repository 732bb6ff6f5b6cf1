package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
)

const maxSearch = 200

var longSearch = problem{http.StatusBadRequest, fmt.Sprintf("A search is at most %d bytes long.", maxSearch)}

// jobFilter is what a page's lists of jobs are narrowed to.
type jobFilter struct {
	catalog.Filter
	Search string
	// Owner or Account is set on the viewer's own page. The account includes those below it.
	Owner, Account string
}

func filterOf(v visit) (jobFilter, error) {
	f := jobFilter{Search: strings.TrimSpace(v.FormValue("q"))}
	f.Queue = v.FormValue("queue")
	if max(len(f.Search), len(f.Queue)) > maxSearch {
		return f, longSearch
	}
	for _, word := range keyword.Parse(f.Search) {
		t := catalog.Term{Word: word}
		if id, err := v.view.ParseID(word.String()); err == nil {
			t.ID = &id
		}
		f.Terms = append(f.Terms, t)
	}
	return f, nil
}
