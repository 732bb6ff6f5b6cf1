// Package hub is a supervisor's end of the channels of its tasks and its terminal.
//
// A job may have a task on each of hundreds of slots, and goroutines and buffers for each would make
// the supervisor many times its size. So one goroutine serves them all and never waits for any, and
// no bytes rest here: output stays in the process's pipe, and input with its sender, until it is taken.
package hub

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// ID tells a hub's ends apart.
type ID [16]byte

// descriptor is a file that never blocks, outside Go's poller.
type descriptor int32

const none descriptor = -1

// Hub serves any number of ends. Any goroutine may use it, and them.
type Hub struct {
	mu      sync.Mutex
	forgot  sync.Cond
	ends    []*End // with gaps; epoll names an end by its place here
	epoll   descriptor
	poller  *os.File // epoll, as Go's poller waits for it
	null    descriptor
	scratch [2]int        // a pipe through which output is copied without being used up
	buffer  [7 << 10]byte // which keeps the hub within 8 kB
	wire    [frame.HeadSize]byte
}

// New starts a hub.
func New() (*Hub, error) {
	h := &Hub{scratch: [2]int{-1, -1}}
	h.forgot.L = &h.mu
	epoll, epollErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	null, nullErr := unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	err := errors.Join(epollErr, nullErr, unix.SetNonblock(epoll, true), unix.Pipe2(h.scratch[:], unix.O_CLOEXEC|unix.O_NONBLOCK))
	h.epoll, h.null, h.poller = descriptor(epoll), descriptor(null), os.NewFile(uintptr(epoll), "epoll")
	if err != nil {
		h.Close()
		return nil, fmt.Errorf("prepare for streams: %w", err)
	}
	go h.serve()
	return h, nil
}

// Close drops every end. The hub must not be used afterwards, but its ends may, to no effect.
func (h *Hub) Close() {
	h.mu.Lock()
	for _, e := range h.ends {
		if e != nil {
			e.drop()
		}
	}
	h.mu.Unlock()
	h.poller.Close()
	for _, fd := range []int{int(h.null), h.scratch[0], h.scratch[1]} {
		unix.Close(fd)
	}
}

// Find is the end of that name, or nil once its caller has had the exit status.
func (h *Hub) Find(id ID) *End {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.ends, func(e *End) bool { return e.known() && e.id == id }); i >= 0 {
		return h.ends[i]
	}
	return nil
}

// Len is how many ends Find knows.
func (h *Hub) Len() (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.ends {
		if e.known() {
			n++
		}
	}
	return n
}

func (h *Hub) serve() {
	var events [32]unix.EpollEvent
	serveReady := func(epoll uintptr) (some bool) {
		n, err := unix.EpollWait(int(epoll), events[:], 0)
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, event := range events[:max(n, 0)] {
			if e := h.ends[event.Pad]; e != nil {
				e.ready(descriptor(event.Fd))
			}
		}
		return n > 0 || errors.Is(err, unix.EINTR)
	}
	raw, err := h.poller.SyscallConn()
	for err == nil {
		for err = h.poller.SetReadDeadline(time.Now().Add(frame.PingEvery)); err == nil; {
			err = raw.Read(serveReady)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = nil
			h.ping()
		}
	}
}

func (h *Hub) ping() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.ends {
		if e.known() {
			e.ping()
		}
	}
}

// adopt gives the end a copy of a file, which reports nothing until it is watched.
func (h *Hub) adopt(e *End, file syscall.Conn) (descriptor, error) {
	fd := -1
	raw, err := file.SyscallConn()
	if err != nil {
		return none, err
	}
	if closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil || err != nil {
		return none, errors.Join(closed, err)
	}
	event := unix.EpollEvent{Events: unix.EPOLLONESHOT, Fd: int32(fd), Pad: e.place}
	if err := errors.Join(unix.SetNonblock(fd, true), unix.EpollCtl(int(h.epoll), unix.EPOLL_CTL_ADD, fd, &event)); err != nil {
		unix.Close(fd)
		return none, err
	}
	return descriptor(fd), nil
}

func (e *End) watch(fd descriptor, events uint32) {
	event := unix.EpollEvent{Events: events, Fd: int32(fd), Pad: e.place}
	_ = unix.EpollCtl(int(e.hub.epoll), unix.EPOLL_CTL_MOD, int(fd), &event) // only adding can fail
}

func (h *Hub) release(fd *descriptor) {
	if *fd != none {
		_ = unix.EpollCtl(int(h.epoll), unix.EPOLL_CTL_DEL, int(*fd), nil) // closing would not do it while a copy is open
		unix.Close(int(*fd))
		*fd = none
	}
}

// move takes up to n bytes out of a pipe, and returns how many.
func move(pipe, to descriptor, n int) (int, error) {
	moved, err := unix.Splice(int(pipe), nil, int(to), nil, n, unix.SPLICE_F_NONBLOCK)
	return int(max(moved, 0)), err
}
