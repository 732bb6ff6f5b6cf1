package channel

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// The tests with a real far end are the hub's.

func say(conn net.Conn, kind frame.Kind, number uint64, data string) error {
	_, err := conn.Write(append(frame.Head{Kind: kind, Number: number, Size: uint32(len(data))}.AppendTo(nil), data...))
	return err
}

func TestSilentConnectionIsReplacedAndIdleOneKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dials, starts := 0, 0
		idle := func(far net.Conn) {
			for end := time.Now().Add(time.Hour); time.Now().Before(end); {
				_ = say(far, frame.StdinTaken, 0, "")
				_ = far.SetReadDeadline(time.Now().Add(frame.Silence))
				if _, err := far.Read(make([]byte, 1<<10)); err != nil {
					t.Errorf("no ping: %v", err)
				}
			}
			_ = say(far, frame.Exit, 7, "")
			_, _ = io.Copy(io.Discard, far)
		}
		status, err := Client{Started: func() { starts += dials }, Dial: func(context.Context) (net.Conn, error) {
			near, far := net.Pipe()
			if dials++; dials > 1 { // nobody is behind the first
				go idle(far)
			}
			return near, nil
		}}.Run(t.Context(), New())
		if status != 7 || err != nil || dials != 2 || starts != 2 {
			t.Errorf("status %d, error %v, after %d dials, started at dial %d", status, err, dials, starts)
		}
		time.Sleep(time.Second) // lets the dialling goroutine see the end
	})
}

func TestRefusalEndsTheClientAfterTheOutputThatHasCome(t *testing.T) {
	refusal, dials := api.Errorf(api.BadState, "the job has ended"), 0
	var stdout strings.Builder
	_, err := Client{Stdout: &stdout, Dial: func(context.Context) (net.Conn, error) {
		if dials++; dials > 1 {
			return nil, refusal
		}
		near, far := net.Pipe()
		go func() {
			_ = errors.Join(say(far, frame.Stdout, 0, "last"), say(far, 200, 0, "of a later version"), say(far, frame.Stdout, 2, "st words"))
			far.Close()
		}()
		return near, nil
	}}.Run(t.Context(), New())
	if !errors.Is(err, refusal) || stdout.String() != "last words" {
		t.Errorf("got %v after %q", err, stdout.String())
	}
}

func TestChannelHangsUpPastItsLimits(t *testing.T) {
	for _, c := range []struct{ frames, size, kept int }{{3, frame.MaxData / 2, frame.MaxData}, {1, frame.MaxData + 1, 0}} {
		near, far := net.Pipe()
		go func() {
			for i := range c.frames {
				_ = say(far, frame.Stdout, uint64(i*c.size), strings.Repeat("x", c.size))
			}
		}()
		channel := New()
		if channel.carry(near); len(channel.output[0].rest) != c.kept {
			t.Errorf("%d frames of %d bytes: kept %d, want %d", c.frames, c.size, len(channel.output[0].rest), c.kept)
		}
	}
}
