package channel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// brittle breaks after so many bytes, in the middle of a frame as a rule.
type brittle struct {
	net.Conn
	left int
}

func (b *brittle) Write(p []byte) (int, error) {
	if b.left -= len(p); b.left >= 0 {
		return b.Conn.Write(p)
	}
	n, _ := b.Conn.Write(p[:len(p)+b.left])
	b.Close()
	return n, io.ErrClosedPipe
}

// echo is the far end: it sends its input back, then exits with 7.
func echo(c *Channel) {
	for f, ok := c.Receive(); ok && len(f.Data) > 0; f, ok = c.Receive() {
		_ = c.Send(Stdout, f.Data)
	}
	_ = c.Send(Exit, []byte{7})
}

func TestNothingIsLostOrRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := rand.NewChaCha8([32]byte{1})
		input := make([]byte, 4<<20)
		_, _ = source.Read(input)
		near, far, dials := New(), New(), 0
		defer far.Close()
		go echo(far)
		go func() {
			_ = near.Pour(Stdin, bytes.NewReader(input))
			_ = near.Send(Stdin, nil)
		}()
		var output bytes.Buffer
		status, err := Client{Stdout: &output, Dial: func(context.Context) (net.Conn, error) {
			if dials++; dials%5 == 0 {
				return nil, api.Errorf(api.Unreachable, "restarting")
			}
			a, b := net.Pipe()
			go far.Carry(&brittle{b, rand.New(source).IntN(300_000)})
			return &brittle{a, rand.New(source).IntN(300_000)}, nil
		}}.Run(t.Context(), near)
		if status != 7 || err != nil || !bytes.Equal(output.Bytes(), input) || dials < 10 {
			t.Errorf("status %d, error %v, %d of %d bytes, after %d dials", status, err, output.Len(), len(input), dials)
		}
		time.Sleep(time.Second) // lets the dialling goroutine see the end
	})
}

func TestSilentConnectionIsReplacedAndIdleOneKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far, dials := New(), New(), 0
		defer far.Close()
		go echo(far)
		time.AfterFunc(time.Hour, func() { _ = near.Send(Stdin, nil) })
		status, err := Client{Dial: func(context.Context) (net.Conn, error) {
			a, b := net.Pipe()
			if dials++; dials > 1 { // nobody is behind the first
				go far.Carry(b)
			}
			return a, nil
		}}.Run(t.Context(), near)
		if status != 7 || err != nil || dials != 2 {
			t.Errorf("status %d, error %v, after %d dials", status, err, dials)
		}
		time.Sleep(time.Second)
	})
}

func TestRefusalEndsTheClient(t *testing.T) {
	refusal := api.Errorf(api.BadState, "the job has ended")
	_, err := Client{Dial: func(context.Context) (net.Conn, error) { return nil, refusal }}.Run(t.Context(), New())
	if !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}

func TestStreamMakesNoGarbage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0") // the deadlines of net.Pipe allocate
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	a, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	b, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	near, far, data := New(), New(), make([]byte, sendData)
	defer near.Close()
	defer far.Close()
	go near.Carry(a)
	go far.Carry(b)
	go echo(far)
	if n := testing.AllocsPerRun(1000, func() {
		_ = near.Send(Stdin, data)
		near.Receive()
	}); n != 0 {
		t.Errorf("%v allocations for each frame", n)
	}
}

func TestReceiverHangsUpPastItsLimits(t *testing.T) {
	for _, c := range []struct{ frames, size, kept int }{{window + 1, maxData, window}, {1, maxData + 1, 0}} {
		var wire []byte
		for i := range uint64(c.frames) {
			wire = encode(wire, i, Frame{Stdin, make([]byte, c.size)})
		}
		a, b := net.Pipe()
		go func() { _, _ = a.Write(wire) }()
		far, kept := New(), 0
		far.Carry(b)
		far.Close()
		for f, ok := far.Receive(); ok && len(f.Data) == c.size; f, ok = far.Receive() {
			kept++
		}
		if kept != c.kept {
			t.Errorf("%d frames of %d bytes: kept %d, want %d", c.frames, c.size, kept, c.kept)
		}
	}
}
