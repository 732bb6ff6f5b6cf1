package head

import "testing"

func TestASwellComesOutOfALargeHeapsRoom(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		name   string
		recent []uint64
		want   int
	}{
		{"before the first collection", []uint64{0}, smallGCPercent},
		{"a heap that is not large", []uint64{100 * mb, 500 * mb}, mostGCPercent},
		{"a swell soon after a start", []uint64{100 * mb, 750 * mb}, 20},
		{"a steady heap", []uint64{750 * mb, 750 * mb}, 40},
		{"a swell within the room", []uint64{750 * mb, 875 * mb}, 20},
		{"a swell beyond the room", []uint64{750 * mb, 1200 * mb}, swollenGCPercent},
		{"a swell that is over", []uint64{1200 * mb, 750 * mb}, 40},
	} {
		if got := gcPercentAfter(c.recent); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", c.name, got, c.want)
		}
	}
}
