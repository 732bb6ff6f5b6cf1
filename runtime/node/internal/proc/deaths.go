package proc

import (
	"encoding/binary"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Offsets in a message of the kernel's process connector: two headers, then struct proc_event.
const (
	eventAt  = 16 + 20
	statusAt = eventAt + 24
	parentAt = eventAt + 36
)

// Deaths hears of the processes, anywhere on the host, that a limit on file size or processor
// time has killed. Otherwise only their parents would know. Inside a container it hears nothing.
type Deaths struct{ socket *os.File }

// Death is the end of one process.
type Death struct {
	Parent int
	Signal syscall.Signal
}

// WatchDeaths starts listening.
func WatchDeaths() (*Deaths, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_CONNECTOR)
	if err != nil {
		return nil, err
	}
	const load, equal, accept = unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
	filter := []unix.SockFilter{ // spares the listener every other fork and exit
		{Code: load, K: eventAt + 3}, {Code: equal, K: 0x80, Jf: 5}, // PROC_EVENT_EXIT, little-endian
		{Code: load, K: statusAt}, {Code: unix.BPF_ALU | unix.BPF_AND, K: 0x7f},
		{Code: equal, K: uint32(unix.SIGXFSZ), Jt: 1}, {Code: equal, K: uint32(unix.SIGXCPU), Jf: 1},
		{Code: accept, K: 256}, {Code: accept},
	}
	const processes, listen = 1, 1
	request, _ := binary.Append(nil, binary.NativeEndian, [10]uint32{40, unix.NLMSG_DONE, 0, 0, processes, processes, 0, 0, 4, listen})
	if err := errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}),
		unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: processes}),
		unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}),
	); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &Deaths{os.NewFile(uintptr(fd), "process events")}, nil
}

// Next waits for a death. It fails once the watch is closed.
func (d *Deaths) Next() (Death, error) {
	for message := make([]byte, 256); ; {
		n, err := d.socket.Read(message)
		if err != nil && !errors.Is(err, unix.ENOBUFS) {
			return Death{}, err
		} else if n >= parentAt+4 {
			return Death{int(binary.NativeEndian.Uint32(message[parentAt:])), syscall.Signal(message[statusAt] & 0x7f)}, nil
		}
	}
}

// Close ends the watch.
func (d *Deaths) Close() {
	if d != nil {
		d.socket.Close()
	}
}
