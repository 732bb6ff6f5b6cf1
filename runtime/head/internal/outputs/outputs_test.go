package outputs

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func key(n int) link.Key { return link.Key{Job: job.NewID(int64(n)), Attempt: 1} }

func at(ms int) time.Time { return time.UnixMilli(1_800_000_000_000 + int64(ms)) }

// The job is submitted at 100, and its mom has seen file 1 by 105.
func TestContested(t *testing.T) {
	for name, c := range map[string]struct {
		file         link.FileID
		began, ended int
		want         bool
	}{
		"ended just before":          {1, 90, 99, false},
		"ended just after":           {1, 90, 101, true},
		"began and ended just after": {1, 101, 102, true},
		"not ended yet":              {1, 104, 0, true},
		"began after the look":       {1, 106, 0, false},
		"another file":               {2, 101, 102, false},
	} {
		var h History
		h.Begin(key(0), []link.OutputFile{{ID: c.file}}, at(c.began))
		if c.ended != 0 {
			h.End(key(0), at(c.ended))
		}
		h.Begin(key(1), []link.OutputFile{{ID: 1, Seen: 5 * time.Millisecond}}, at(105))
		if got := h.Contested(key(1), at(100)); (got != nil) != c.want {
			t.Errorf("%s: contested are %v", name, got)
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	var h History
	for n := range 3 * remembered {
		h.Begin(key(n), []link.OutputFile{{ID: link.FileID(n)}}, at(1))
		h.End(key(n), at(1))
	}
	if kept := len(h.open) + len(h.writers) + len(h.recent) + len(h.older); kept > 2*remembered {
		t.Errorf("%d entries are kept", kept)
	}
	h.Begin(key(0), []link.OutputFile{{ID: 2*remembered - 1, Seen: 1}}, at(2))
	if h.Contested(key(0), at(0)) == nil {
		t.Error("a recent delivery is forgotten")
	}
}

func TestWhatIsForgottenIsContested(t *testing.T) {
	contested := func(h *History, submitted int) bool {
		h.Begin(key(0), []link.OutputFile{{ID: 1, Seen: 1}}, at(1000))
		return h.Contested(key(0), at(submitted)) != nil
	}
	restarted := Since(at(100))
	if !contested(&restarted, 99) || contested(&restarted, 100) {
		t.Error("a restart should put just the jobs submitted before it in doubt")
	}
	var busy History
	for n := 1; n <= 2*remembered+1; n++ {
		busy.Begin(key(n), []link.OutputFile{{ID: link.FileID(n)}}, at(100))
		busy.End(key(n), at(100))
	}
	if !contested(&busy, 99) || contested(&busy, 101) {
		t.Error("a flood should put just the jobs submitted before it in doubt")
	}
}
