package throttle

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestAFullPortEndsTheOldestConnectionThatIsNotProtected(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := NewPort(l, 3)
	defer port.Close()
	connect := func(from string) (client, server net.Conn) {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
		client, err := dialer.Dial("tcp", l.Addr().String())
		if err == nil {
			server, err = port.Accept()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { client.Close() })
		return client, server
	}
	_, quiet := connect("127.0.0.2")
	_, protected := connect("127.0.0.1")
	release := Protect(ConnContext(t.Context(), protected))
	defer release()
	oldest, _ := connect("127.0.0.1")
	for range 5 {
		connect("127.0.0.1")
	}
	_ = oldest.SetDeadline(time.Now().Add(time.Minute))
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the flood's oldest connection: %v", err)
	}
	for _, conn := range []net.Conn{quiet, protected} {
		if _, err := conn.Write([]byte("x")); err != nil {
			t.Error(err)
		}
	}
}
