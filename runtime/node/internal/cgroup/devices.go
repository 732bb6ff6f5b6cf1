package cgroup

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Device is a character device.
type Device struct {
	Major uint32 `json:"major"`
	Minor uint32 `json:"minor"`
}

// DeviceAt is the character device at a path, if there is one.
func DeviceAt(path string) (Device, bool) {
	var s unix.Stat_t
	err := unix.Stat(path, &s)
	return Device{unix.Major(s.Rdev), unix.Minor(s.Rdev)}, err == nil && s.Mode&unix.S_IFMT == unix.S_IFCHR
}

func (g Group) deny(devices []Device) error {
	if g.Unified != "" {
		return attach(g.Unified, filter(devices))
	}
	for _, d := range devices {
		if err := write(g.Legacy["devices"], "devices.deny", fmt.Sprintf("c %d:%d rwm", d.Major, d.Minor)); err != nil {
			return err
		}
	}
	return nil
}

// instruction is the kernel's struct bpf_insn on a little-endian machine.
type instruction struct {
	code      uint8
	registers uint8 // source<<4 | destination
	offset    int16
	value     int32
}

// filter is the program by which version 2 refuses devices. Register 1 points
// at three words: the access with the kind of device, the major and the minor.
func filter(devices []Device) []instruction {
	const (
		load    = unix.BPF_LDX | unix.BPF_MEM | unix.BPF_W
		and     = unix.BPF_ALU64 | unix.BPF_AND | unix.BPF_K
		set     = unix.BPF_ALU64 | unix.BPF_MOV | unix.BPF_K
		skipNot = unix.BPF_JMP | unix.BPF_JNE | unix.BPF_K
		exit    = unix.BPF_JMP | unix.BPF_EXIT
	)
	program := []instruction{{load, 0x12, 0, 0}, {and, 2, 0, 0xffff}, {load, 0x13, 4, 0}, {load, 0x14, 8, 0}}
	for _, d := range devices {
		program = append(program,
			instruction{skipNot, 2, 4, unix.BPF_DEVCG_DEV_CHAR},
			instruction{skipNot, 3, 3, int32(d.Major)},
			instruction{skipNot, 4, 2, int32(d.Minor)},
			instruction{code: set, value: 0}, instruction{code: exit})
	}
	return append(program, instruction{code: set, value: 1}, instruction{code: exit})
}

func attach(dir string, program []instruction) error {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	licence := new(byte)
	pinned.Pin(licence)
	pinned.Pin(&program[0])
	load := struct {
		kind, count           uint32
		instructions, licence uint64
	}{unix.BPF_PROG_TYPE_CGROUP_DEVICE, uint32(len(program)), uint64(uintptr(unsafe.Pointer(&program[0]))), uint64(uintptr(unsafe.Pointer(licence)))}
	loaded, err := bpf(unix.BPF_PROG_LOAD, &load)
	if err != nil {
		return fmt.Errorf("load the device filter: %w", err)
	}
	defer unix.Close(int(loaded))
	group, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer group.Close()
	if _, err := bpf(unix.BPF_PROG_ATTACH, &[4]uint32{uint32(group.Fd()), loaded, unix.BPF_CGROUP_DEVICE, unix.BPF_F_ALLOW_MULTI}); err != nil {
		return fmt.Errorf("attach the device filter: %w", err)
	}
	return nil
}

func bpf[T any](command uintptr, attr *T) (uint32, error) {
	for {
		fd, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr))
		if errno == 0 {
			return uint32(fd), nil
		} else if errno != unix.EAGAIN { // a signal interrupted the verifier
			return 0, errno
		}
	}
}
