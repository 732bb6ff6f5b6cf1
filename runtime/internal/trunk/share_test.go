package trunk

import (
	"testing"
	"time"
)

func TestLargeWritesKeepToTheRate(t *testing.T) {
	const piece = 100_000
	s, now := NewShare(window, 10*piece), time.Now()
	for i := range 100 {
		want := min(max(0, time.Duration(i)*100*time.Millisecond-burst), longestPause)
		if got := s.pause(now, piece); got != want {
			t.Fatalf("write %d waits %v, not %v", i, got, want)
		}
	}
	if got := s.pause(now, smallWrite); got != 0 {
		t.Errorf("a small write waits %v", got)
	}
	if got := s.pause(now.Add(2*longestPause), piece); got != 0 {
		t.Errorf("a write waits %v after the flood is over", got)
	}
}
