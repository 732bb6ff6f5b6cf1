package link

import (
	"testing"
	"time"
)

func TestLeaseRunsFromWhenTheAnsweredLineWasSent(t *testing.T) {
	const second, silence = Uptime(time.Second), 20 * time.Second
	var p Pulse
	p.Answered(second, silence)
	if p.Lease().Valid(second) {
		t.Error("an answer to nothing gave a lease")
	}
	p.Sending(10 * second)
	p.Answered(11*second, silence)
	p.Sending(15 * second)
	p.Answered(16*second, silence)
	if l := p.Lease(); !l.UnbrokenSince(11*second, 29*second) || l.Valid(30*second) {
		t.Errorf("after two prompt answers the lease is %+v", l)
	}

	// The mom is paused, and on waking sends a beat before it reads the answer to the last.
	p.Sending(20 * second)
	p.Sending(500 * second)
	p.Answered(500*second, silence)
	if p.Lease().Valid(500 * second) {
		t.Error("an old answer renewed the lease")
	}
	p.Answered(501*second, silence)
	if l := p.Lease(); !l.Valid(501*second) || l.UnbrokenSince(20*second, 501*second) {
		t.Errorf("after a fresh answer the lease is %+v", l)
	}
}
