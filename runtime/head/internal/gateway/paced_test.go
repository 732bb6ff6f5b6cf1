package gateway

import (
	"io"
	"net"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"
)

func TestAPeerThatFallsSilentHoldsNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, ours := net.Pipe()
		turns := semaphore.NewWeighted(1)
		held := func() bool {
			synctest.Wait()
			free := turns.TryAcquire(1)
			if free {
				turns.Release(1)
			}
			return !free
		}
		conn := &pacedConn{Conn: ours, turns: turns}
		go func() { _, _ = io.ReadAll(conn) }()
		if _, err := peer.Write([]byte("half a greeting")); err != nil {
			t.Fatal(err)
		}
		if held() {
			t.Error("it holds a turn while the server waits for more")
		}
		peer.Close()
		if !held() {
			t.Error("what was read is dealt with out of turn")
		}
		conn.finish()
		if held() {
			t.Error("it holds a turn for good")
		}
	})
}
