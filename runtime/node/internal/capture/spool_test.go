package capture

import (
	"errors"
	"fmt"
	"testing"
)

// disk is a file system that several jobs' guards share.
type disk struct{ size, free int64 }

func (d *disk) write(g *spoolGuard, n int64) *FloodError {
	var flood *FloodError
	if errors.As(g.judge(n, d.free, d.size), &flood) {
		return flood
	}
	d.free -= n
	g.count(int(n))
	return nil
}

func (d *disk) flood(g *spoolGuard) *FloodError {
	for {
		if flood := d.write(g, max(32<<10, d.size>>12)); flood != nil {
			return flood
		}
	}
}

func TestFloodersLeaveRoom(t *testing.T) {
	for _, size := range []int64{4 << 20, 64 << 20, 1 << 40} {
		for _, usedPercent := range []int64{0, 50, 80} {
			for _, flooders := range []int{1, 2, 8} {
				t.Run(fmt.Sprint(size, usedPercent, flooders), func(t *testing.T) {
					d := &disk{size, size / 100 * (100 - usedPercent)}
					guards := make([]spoolGuard, flooders)
					for writing := true; writing && d.free > 0; {
						writing = false
						for i := range guards {
							if d.write(&guards[i], max(8<<10, size>>12)) == nil {
								writing = true
							}
						}
					}
					if d.free <= 0 {
						t.Error("the spool is full")
					}
				})
			}
		}
	}
}

func TestALargeNeighbourOutlivesAFlooder(t *testing.T) {
	d := &disk{1 << 30, 1 << 30}
	var neighbour, flooder spoolGuard
	if flood := d.write(&neighbour, 500<<20); flood != nil {
		t.Fatalf("half of an empty spool is refused: %v", flood)
	}
	flood := d.flood(&flooder)
	if flood.Keep == 0 || 2*flood.Keep > d.free {
		t.Errorf("%d bytes are kept, with %d free", flood.Keep, d.free)
	}
	for range 1000 {
		if flood := d.write(&neighbour, 1<<10); flood != nil {
			t.Fatalf("the neighbour is ended: %v", flood)
		}
	}
}

func TestOutputIsNotCutForASpoolThatAnotherHasFilled(t *testing.T) {
	d := &disk{1 << 30, 1 << 30}
	var g spoolGuard
	if flood := d.write(&g, 200<<20); flood != nil {
		t.Fatal(flood)
	}
	d.free = 0
	if flood := d.flood(&g); flood.Keep != 0 {
		t.Errorf("the output is cut to %d bytes", flood.Keep)
	}
}
