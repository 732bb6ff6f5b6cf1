// Package proc reads the kernel's table of processes.
package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of times in /proc, which is the same on every Linux.
const tick = 10 * time.Millisecond

// Process is a line of the table.
type Process struct {
	PID, Parent int
	Zombie      bool
	// Busy is set if it runs, could run, or waits for a disk.
	Busy bool
	// CPU includes that of the children it has waited for.
	CPU  time.Duration
	VMem int64
}

func file(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Read looks up one process; ok is false if it is gone.
func Read(pid int) (p Process, ok bool) {
	text := ReadFile(file(pid, "stat"))
	// The name, in brackets, may hold anything. The third field, the state, follows it.
	_, rest, ok := bytes.Cut(text[max(0, bytes.LastIndexByte(text, ')')):], []byte(" "))
	if !ok || len(rest) == 0 {
		return p, false
	}
	state := rest[0]
	var field [24]int64
	for i := 3; i < len(field); i++ {
		var word []byte
		if word, rest, _ = bytes.Cut(rest, []byte(" ")); i > 3 {
			field[i], _ = strconv.ParseInt(string(word), 10, 64)
		}
	}
	return Process{
		PID:    pid,
		Parent: int(field[4]),
		Busy:   state == 'R' || state == 'D',
		Zombie: state == 'Z' && field[20] <= 1, // a leader also shows Z while its other threads run
		CPU:    time.Duration(field[14]+field[15]+field[16]+field[17]) * tick,
		VMem:   field[23],
	}, true
}

// Name is the name of a process's program, as ps shows it.
func Name(pid int) string {
	return strings.TrimSuffix(string(ReadFile(file(pid, "comm"))), "\n")
}

// Mem is a process's resident bytes, with each shared page divided among those that share it.
func Mem(pid int) int64 {
	return Field(ReadFile(file(pid, "smaps_rollup")), "Pss:") << 10
}

// AddressSpace is a process's VMem, unless it is one of Torsion's programs. Go reserves a gigabyte of addresses
// for each, so a job that calls qsub or mpirun is charged only the memory that they take.
func (p Process) AddressSpace() int64 {
	if p.VMem < 512<<20 {
		return p.VMem
	}
	program, _ := os.Readlink(file(p.PID, "exe"))
	if name := filepath.Base(strings.TrimSuffix(program, " (deleted)")); name == "torsion-node" || name == "torsion" {
		return Mem(p.PID)
	}
	again, _ := Read(p.PID) // it may have been one of them a moment ago
	return min(p.VMem, again.VMem)
}

// Field is the number that follows a name at the start of a line, or 0.
func Field(text []byte, name string) int64 {
	for line := range bytes.Lines(text) {
		if !bytes.HasPrefix(line, []byte(name)) {
			continue
		}
		if words := bytes.Fields(line); len(words) > 1 && string(words[0]) == name {
			n, _ := strconv.ParseInt(string(words[1]), 10, 64)
			return n
		}
	}
	return 0
}

// Runnable is how many of the machine's threads are on a processor, or waiting for one.
func Runnable() int { return int(Field(ReadFile("/proc/stat"), "procs_running")) }
