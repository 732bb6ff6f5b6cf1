package reconcile

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestOnlyTheBeginningOfAFileWaitsForItsRest(t *testing.T) {
	files := func(text string) spec.Files { return spec.Files{"a.cue": []byte(text)} }
	for saved, want := range map[string]time.Duration{"a": slowSave, "abc": slowSave, "abcd": 0, "abcde": 0, "ax": 0} {
		if got := delay(files("ab"), files(saved), files("abcd")); got != want {
			t.Errorf("%q waits %s", saved, got)
		}
	}
}
