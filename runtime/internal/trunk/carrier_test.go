package trunk

import (
	"io"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"
)

// slowToClose is like a TLS connection whose peer does not read.
type slowToClose struct{ net.Conn }

const closingTakes = 200 * time.Millisecond

func (c slowToClose) Close() error {
	time.Sleep(closingTakes)
	return c.Conn.Close()
}

func processorTime(t *testing.T) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		t.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func TestReadersSleepWhileATrunkClosesAndLoseNothing(t *testing.T) {
	a, b := net.Pipe()
	client, server := Client(a), Server(slowToClose{b}, NewShare(window, 1<<30))
	defer client.Close()
	var readers sync.WaitGroup
	for range 4 {
		near, err := client.Open()
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(near, "last") // the read below reports a failure
		far, err := server.Accept()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := far.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		readers.Go(func() {
			if rest, err := io.ReadAll(far); string(rest) != "ast" || err != nil {
				t.Errorf("a reader gets %q, %v", rest, err)
			}
		})
	}
	before := processorTime(t)
	server.Close()
	readers.Wait()
	if used := processorTime(t) - before; used > closingTakes/2 {
		t.Errorf("waiting has taken %v of processor time", used)
	}
}
