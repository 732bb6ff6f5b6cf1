package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

// table reads every process.
func table() []Process {
	var all []Process
	entries, _ := os.ReadDir("/proc") // a part is better than nothing
	var pids []int
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	// As a rule a parent is then read before its child, which by then names a parent that has been read.
	slices.Sort(pids)
	for _, pid := range pids {
		if p, ok := Read(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

// Descendants lists the processes below root, parents first.
func Descendants(root int) []Process { return below(table(), root) }

// SampleDescendants is Descendants without reading the whole host's table, where the kernel lists each thread's
// children. Those lists may leave a process out while another ends, so they serve for measuring but not for signals.
func SampleDescendants(root int) []Process {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return Descendants(root)
	}
	var found []Process
	seen := map[int]bool{}
	for parents := []int{root}; len(parents) > 0; parents = parents[1:] {
		for _, pid := range children(parents[0]) {
			if p, ok := Read(pid); ok && !seen[pid] {
				seen[pid] = true
				found = append(found, p)
				parents = append(parents, pid)
			}
		}
	}
	return found
}

func children(parent int) (pids []int) {
	threads, _ := os.ReadDir(file(parent, "task")) // it may have ended
	for _, thread := range threads {
		for word := range bytes.FieldsSeq(ReadFile(file(parent, "task/"+thread.Name()+"/children"))) {
			pid, _ := strconv.Atoi(string(word))
			pids = append(pids, pid)
		}
	}
	return pids
}

// below picks from the processes those below the given ones, parents first.
func below(all []Process, roots ...int) []Process {
	byParent := map[int][]Process{}
	for _, p := range all {
		byParent[p.Parent] = append(byParent[p.Parent], p)
	}
	var found []Process
	for parents := slices.Clone(roots); len(parents) > 0; parents = parents[1:] {
		for _, p := range byParent[parents[0]] {
			found = append(found, p)
			parents = append(parents, p.PID)
		}
		delete(byParent, parents[0])
	}
	return found
}

// Marked lists the live processes that were started with the NAME=value, and their descendants.
func Marked(variable string) []int {
	all := table()
	var pids []int
	for _, p := range all {
		if slices.Contains(strings.Split(string(ReadFile(file(p.PID, "environ"))), "\x00"), variable) {
			pids = append(pids, p.PID)
		}
	}
	for _, p := range below(all, pids...) {
		if !p.Zombie {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
