package state

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

func TestStrandedMemoryIsWithheldUntilItIsFree(t *testing.T) {
	const gb = 1 << 30
	w := newWorld()
	w.server.Connect("n1", link.Hello{Facts: api.Facts{Mem: 8 * gb}})
	w.server.Beat("n1", link.Beat{Stranded: link.Stranded{Bytes: 3 * gb, Of: 8 * gb}})
	if h := w.server.Host("n1"); h.withheldMem() != 3*gb || !strings.HasPrefix(h.Shortage(), "offers 5gb ") || !h.TakesJobs() {
		t.Errorf("%d bytes are withheld: %q", h.withheldMem(), h.Shortage())
	}
	w.server.Beat("n1", link.Beat{})
	if h := w.server.Host("n1"); h.withheldMem() != 0 || h.Shortage() != "" {
		t.Errorf("%d bytes are still withheld: %q", h.withheldMem(), h.Shortage())
	}
}
