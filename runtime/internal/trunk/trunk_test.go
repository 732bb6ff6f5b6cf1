package trunk

import (
	"io"
	"net"
	"testing"
	"time"
)

func connect(t *testing.T) (open func() (near, far *Conn)) {
	a, b := net.Pipe()
	client, server := Client(a), Server(b)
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
