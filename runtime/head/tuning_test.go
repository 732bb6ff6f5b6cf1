package head

import "testing"

func TestTheCollectorsRoomFollowsTheHeap(t *testing.T) {
	const mb = 1 << 20
	for live, want := range map[uint64]int{0: smallGCPercent, 6 * mb: 100, 500 * mb: mostGCPercent, 750 * mb: 40, 3000 * mb: leastGCPercent} {
		if got := gcPercentFor(live); got != want {
			t.Errorf("with %d MB live the heap may grow by %d%%, want %d%%", live/mb, got, want)
		}
	}
}
