package hub

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/frame"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHub(t testing.TB) *Hub {
	h := New()
	t.Cleanup(h.Close)
	return h
}

// open makes an end, and returns the process's three files.
func open(t testing.TB, h *Hub, name byte) (*End, [3]*os.File) {
	var ours, theirs [3]*os.File
	for i := range ours {
		var err error
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			t.Fatal(err)
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	e := must(h.Open(ID{name}, ours[0], ours[1], ours[2]))
	for i := range ours {
		ours[i].Close()
		t.Cleanup(func() { theirs[i].Close() })
	}
	return e, theirs
}

// start runs a shell line behind an end.
func start(t testing.TB, h *Hub, name byte, line string) *End {
	e, files := open(t, h, name)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[1], files[2]
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		f.Close()
	}
	go func() {
		_ = cmd.Wait()
		e.Exit(byte(cmd.ProcessState.ExitCode()))
	}()
	return e
}

func socketPair() (near, far *net.UnixConn) {
	var conns [2]*net.UnixConn
	for i, fd := range must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)) {
		f := os.NewFile(uintptr(fd), "socket")
		conns[i] = must(net.FileConn(f)).(*net.UnixConn)
		f.Close()
	}
	return conns[0], conns[1]
}

func connect(e *End) net.Conn {
	near, far := socketPair()
	e.Carry(far)
	return near
}

// call is a command's whole run. dial may be nil.
func call(t testing.TB, e *End, stdin io.Reader, dial func() net.Conn) (status int, stdout, stderr string) {
	c := channel.New()
	go func() {
		_, _ = io.Copy(c, stdin)
		c.EndInput()
	}()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, errs strings.Builder
	status, err := channel.Client{Stdout: &out, Stderr: &errs, Dial: func(context.Context) (net.Conn, error) {
		if dial == nil {
			return connect(e), nil
		} else if conn := dial(); conn != nil {
			return conn, nil
		}
		return nil, api.Errorf(api.Unreachable, "restarting")
	}}.Run(ctx, c)
	if err != nil {
		t.Errorf("%v, after %d bytes", err, out.Len())
	}
	return status, out.String(), errs.String()
}

// brittle passes bytes on in pieces of any size, and breaks after so many either way.
type brittle struct {
	net.Conn
	reads, writes int
	pieces        *rand.Rand
}

func (b *brittle) Read(p []byte) (n int, err error) {
	if b.reads == 0 {
		return 0, io.ErrClosedPipe
	}
	n, err = b.Conn.Read(p[:min(len(p), b.reads)])
	b.reads -= n
	return n, err
}

func (b *brittle) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if b.writes == 0 {
			b.Close()
		}
		var n int
		n, err = b.Conn.Write(p[written:min(len(p), written+b.writes, written+1+b.pieces.IntN(1<<b.pieces.IntN(16)))])
		written, b.writes = written+n, b.writes-n
	}
	return written, err
}

func TestNothingIsLostOrRepeated(t *testing.T) {
	h := newHub(t)
	var callers sync.WaitGroup
	for seed := range byte(12) {
		source := rand.NewChaCha8([32]byte{seed})
		random, input := rand.New(source), make([]byte, 1<<20)
		_, _ = source.Read(input)
		e := start(t, h, seed, []string{"", "dd bs=700 2>/dev/null | "}[seed%2]+"tee /dev/stderr; exit 7")
		callers.Go(func() {
			dials := 0
			status, stdout, stderr := call(t, e, bytes.NewReader(input), func() net.Conn {
				if dials++; dials%7 == 0 {
					return nil
				}
				return &brittle{connect(e), random.IntN(400_000), random.IntN(400_000), random}
			})
			if status != 7 || stdout != string(input) || stderr != stdout || dials < 5 {
				t.Errorf("seed %d: status %d, %d and %d of %d bytes, after %d dials", seed, status, len(stdout), len(stderr), len(input), dials)
			}
		})
	}
	callers.Wait()
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestUnreadInputHoldsUpNoOutput(t *testing.T) {
	for _, line := range []string{"", "exec <&-; "} {
		e := start(t, newHub(t), 1, line+"head -c 3000000 /dev/zero")
		if status, stdout, _ := call(t, e, endless{}, nil); status != 0 || len(stdout) != 3000000 {
			t.Errorf("%q: status %d after %d bytes", line, status, len(stdout))
		}
	}
}

func TestCallerThatReadsNothingHoldsUpNoOther(t *testing.T) {
	h := newHub(t)
	deaf := connect(start(t, h, 1, "exec yes"))
	defer deaf.Close()
	var err error
	for offset := uint64(0); err == nil; offset++ { // each byte gets an answer, until the socket is full of them
		_, err = deaf.Write(append(frame.Head{Kind: frame.Stdin, Number: offset, Size: 1}.AppendTo(nil), 'x'))
		_, _ = deaf.Write(frame.Head{Kind: frame.StdoutTaken, Number: offset * frame.MaxData}.AppendTo(nil))
	}
	if _, stdout, _ := call(t, start(t, h, 2, "cat"), strings.NewReader("hello"), nil); stdout != "hello" {
		t.Errorf("got %q", stdout)
	}
}

func TestDaemonIsNotWaitedForAndMayGoOnWriting(t *testing.T) {
	h := newHub(t)
	e, files := open(t, h, 1)
	must(files[1].WriteString("before the end"))
	e.Exit(3)
	must(files[1].WriteString("after it"))
	if status, stdout, _ := call(t, e, endless{}, nil); status != 3 || stdout != "before the end" {
		t.Errorf("status %d with %q", status, stdout)
	}
	e.Wait()
	if h.Find(ID{1}) != nil || h.Len() != 0 {
		t.Error("the end is still known")
	}
	must(files[1].Write(make([]byte, 1<<20)))
	files[1].Close()
	files[2].Close()
	for open := true; open; time.Sleep(time.Millisecond) {
		h.mu.Lock()
		open = h.ends[e]
		h.mu.Unlock()
	}
}

func TestStatusIsKeptUntilTheCallerHasIt(t *testing.T) {
	h := newHub(t)
	e, _ := open(t, h, 1)
	early := connect(e)
	must(early.Write(frame.Head{Kind: frame.Goodbye}.AppendTo(nil)))
	must(early.Write(frame.Head{Size: frame.MaxData + 1}.AppendTo(nil)))
	must(io.ReadAll(early)) // ends because the frame is too large
	e.Exit(9)
	connect(e).Close()
	if status, _, _ := call(t, h.Find(ID{1}), endless{}, nil); status != 9 {
		t.Errorf("status %d", status)
	}
}

func TestSilentCallerIsPingedThenHungUpOn(t *testing.T) {
	h := newHub(t)
	e, _ := open(t, h, 1)
	conn := connect(e)
	defer conn.Close()
	const pings = int(frame.Silence / frame.PingEvery)
	for range pings + 1 {
		h.ping()
	}
	if heard := must(io.ReadAll(conn)); len(heard) != (1+pings)*frame.HeadSize {
		t.Errorf("heard %d bytes", len(heard))
	}
}

func TestRefusedCallerIsToldWhy(t *testing.T) {
	status, _, stderr := call(t, nil, endless{}, func() net.Conn {
		near, far := socketPair()
		Refuse(far, 254, "no command\n")
		return near
	})
	if status != 254 || stderr != "no command\n" {
		t.Errorf("status %d with %q", status, stderr)
	}
}

func TestCloseLeavesNoFileOpen(t *testing.T) {
	h := New()
	e, files := open(t, h, 1)
	conn := connect(e)
	defer conn.Close()
	h.Close()
	e.Wait()
	e.Exit(0)
	must(io.ReadAll(conn))
	must(io.ReadAll(files[0]))
	var err error
	for err == nil { // a process that another test is starting may hold the pipe for a moment
		_, err = files[1].WriteString("x")
	}
	if !errors.Is(err, unix.EPIPE) {
		t.Errorf("writing gives %v", err)
	}
}
