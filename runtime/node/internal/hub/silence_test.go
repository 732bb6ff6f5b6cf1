package hub

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

func TestOnlyAnEndWithALimitIsClosedAfterSilence(t *testing.T) {
	h := newHub(t)
	open(t, h, 1)
	limited, _ := open(t, h, 2)
	limited.CloseAfterSilence(20 * frame.PingEvery)
	for range 10 {
		h.ping()
	}
	if h.Len() != 2 {
		t.Fatal("an end was closed early")
	}
	for range 11 {
		h.ping()
	}
	if h.Find(ID{1}) == nil || h.Find(ID{2}) != nil {
		t.Error("the end with a limit is not the one that was closed")
	}
}
