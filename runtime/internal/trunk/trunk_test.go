package trunk

import (
	"io"
	"net"
	"testing"
	"time"
)

func connect(t *testing.T) (open func() (near, far *Conn)) {
	a, b := net.Pipe()
	client, server := Client(a), Server(b, NewShare(2*window, 1<<30))
	t.Cleanup(func() { client.Close() })
	return func() (near, far *Conn) {
		near, err := client.Open()
		if err == nil {
			far, err = server.Accept()
		}
		if err != nil {
			t.Fatal(err)
		}
		return near, far
	}
}

func TestAConnectionThatIsNotReadHoldsUpNoOther(t *testing.T) {
	open := connect(t)
	_, flooding := open()
	_ = flooding.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
	n, err := flooding.Write(make([]byte, 8<<20))
	if err == nil || n > 256<<10 {
		t.Errorf("%d bytes are taken for a reader that reads none: %v", n, err)
	}
	near, far := open()
	_, _ = io.WriteString(far, "whole")
	far.Close()
	got, err := io.ReadAll(near)
	if string(got) != "whole" || err != nil {
		t.Errorf("the other connection gives %q, %v", got, err)
	}
}

func TestATrunkIsNotReadWhileItsRoomIsTaken(t *testing.T) {
	open := connect(t)
	var near, far [3]*Conn
	for i := range near {
		near[i], far[i] = open()
	}
	for _, conn := range near[:2] {
		_, _ = conn.Write(make([]byte, window)) // the read below reports a failure
	}
	go func() { _, _ = near[2].Write([]byte{1}) }()
	_ = far[2].SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if n, _ := far[2].Read(make([]byte, 1)); n > 0 {
		t.Fatal("more is buffered than there is room for")
	}
	_ = far[2].SetReadDeadline(time.Time{})
	go func() { _, _ = io.ReadFull(far[0], make([]byte, window)) }()
	if _, err := far[2].Read(make([]byte, 1)); err != nil {
		t.Error(err)
	}
}

func TestAClosedConnectionKeepsNothingAndCountsUntilBothEndsAreClosed(t *testing.T) {
	near, far := connect(t)()
	gone := make(chan struct{})
	far.Gone = func() { close(gone) }
	_ = far.SetReadDeadline(time.Now())
	far.Close()
	_, err := near.Write(make([]byte, 8<<20))
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-gone:
		t.Fatal("it is gone while the other end still writes")
	default:
	}
	near.Close()
	<-gone
}
