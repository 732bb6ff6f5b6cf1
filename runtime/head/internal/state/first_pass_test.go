package state

import "testing"

// After a failed commit the state is loaded anew, and its first input may be the reload that failed.
func TestEveryViewHasAPass(t *testing.T) {
	w, _ := withLongQueue(t)
	w.restart()
	revise(w.server, modelCluster("n[1-3]"))
	if _, view := w.server.Finish(); view.LastPass == nil {
		t.Error("readers get a view without a pass")
	}
}
