package head

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
)

func TestAPeerThatFallsSilentLeavesTheGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, ours := net.Pipe()
		conn := &pacedConn{Conn: ours, gate: make(gate, 1)}
		places := conn.gate
		go func() { _, _ = io.ReadAll(conn) }()
		_, err := peer.Write([]byte("half a greeting"))
		must(t, err)
		if synctest.Wait(); len(places) != 0 {
			t.Error("it holds a place while the server waits for more")
		}
		peer.Close()
		if synctest.Wait(); len(places) != 1 {
			t.Error("what was read is dealt with outside the gate")
		}
		if conn.finish(); len(places) != 0 {
			t.Error("it holds a place for good")
		}
	})
}
