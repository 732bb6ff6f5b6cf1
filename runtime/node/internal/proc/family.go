package proc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// entry is a process as /proc lists it. A pid that is used again gets another inode.
type entry struct {
	pid   int32
	inode uint32
}

// entries yields every process, by rising pid. os.ReadDir would not give the inodes.
func entries(yield func(entry) bool) {
	fd, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer syscall.Close(fd)
	const lengthAt, nameAt = 16, 19 // in a linux_dirent64
	var buffer [1 << 10]byte
	for n, _ := syscall.Getdents(fd, buffer[:]); n > 0; n, _ = syscall.Getdents(fd, buffer[:]) {
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name, _, _ := bytes.Cut(rest[nameAt:], []byte{0})
			if name[0] < '1' || name[0] > '9' {
				continue
			}
			pid, _ := strconv.ParseInt(string(name), 10, 32)
			if !yield(entry{int32(pid), uint32(binary.NativeEndian.Uint64(rest))}) {
				return
			}
		}
	}
}

// Family finds the descendants of one process again and again. It remembers who cannot be one,
// so that a poll costs little on a machine with thousands of other processes.
type Family struct{ strangers, spare []entry }

// Below lists the descendants of root, parents first.
func (f *Family) Below(root int) []Process { return f.below(root, entries, Read) }

func (f *Family) below(root int, table iter.Seq[entry], read func(pid int) (Process, bool)) []Process {
	var candidates []Process
	var inodes []uint32 // of the candidates
	known, strangers := f.strangers, f.spare[:0]
	ofStranger := func(p Process) bool {
		_, ok := find(strangers, p.Parent)
		return ok || p.Parent == 0
	}
	for e := range table {
		if i, ok := find(known, int(e.pid)); ok && known[i] == e {
			strangers = append(strangers, e)
		} else if p, ok := read(int(e.pid)); ok && p.PID != root {
			if ofStranger(p) {
				strangers = append(strangers, e)
			} else {
				candidates, inodes = append(candidates, p), append(inodes, e.inode)
			}
		}
	}
	// Once pids have wrapped around, a parent may be listed after its child.
	for i, p := range candidates {
		if ofStranger(p) {
			at, _ := find(strangers, p.PID)
			strangers = slices.Insert(strangers, at, entry{int32(p.PID), inodes[i]})
		}
	}
	f.strangers, f.spare = strangers, known
	return descendants(candidates, root)
}

func find(list []entry, pid int) (int, bool) {
	return slices.BinarySearchFunc(list, pid, func(e entry, pid int) int { return cmp.Compare(int(e.pid), pid) })
}

// descendants picks from all the processes, which it sorts, those below the given ones, parents first.
func descendants(all []Process, roots ...int) []Process {
	slices.SortStableFunc(all, func(a, b Process) int { return cmp.Compare(a.Parent, b.Parent) })
	found, taken := make([]Process, 0, len(all)), make([]bool, len(all))
	adopt := func(pid int) {
		i, _ := slices.BinarySearchFunc(all, pid, func(p Process, pid int) int { return cmp.Compare(p.Parent, pid) })
		for ; i < len(all) && all[i].Parent == pid && !taken[i]; i++ {
			found, taken[i] = append(found, all[i]), true
		}
	}
	for _, pid := range roots {
		adopt(pid)
	}
	for i := 0; i < len(found); i++ {
		adopt(found[i].PID)
	}
	return found
}

// Marked lists the live processes that were started with the NAME=value, and their descendants.
func Marked(variable string) []int {
	var all []Process
	var pids []int
	for e := range entries {
		p, ok := Read(int(e.pid))
		if !ok {
			continue
		}
		all = append(all, p)
		if slices.Contains(strings.Split(string(Append(nil, file(p.PID, "environ"))), "\x00"), variable) {
			pids = append(pids, p.PID)
		}
	}
	for _, p := range descendants(all, pids...) {
		if !p.Zombie {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
