// Package steps reads the values of srun's own options.
package steps

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Distribution is how ranks are dealt to nodes. The zero value is in blocks, one for each node.
type Distribution struct {
	// Plane is how many ranks a node gets in its turn, or 0 for all of its own.
	Plane int
	// Arbitrary puts each rank on the node that a list names for it.
	Arbitrary bool
	// Pack uses as few nodes as will do.
	Pack bool
}

// ParseDistribution reads a value such as cyclic, plane=4 or block:block,Pack.
// The parts after a colon are about sockets and cores, which tasks take in order.
func ParseDistribution(text string) (d Distribution, err error) {
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		levels := strings.Split(item, ":")
		method, size, sized := strings.Cut(levels[0], "=")
		switch {
		case item == "pack" || item == "nopack":
			d.Pack = item == "pack"
		case method == "plane" && sized:
			d.Plane, err = strconv.Atoi(size)
			if err != nil || d.Plane < 1 {
				return d, fmt.Errorf("the size of a plane, %.20q, is not a number above 0", size)
			}
		case !sized && (method == "block" || method == "*" || method == "cyclic" || method == "arbitrary"):
			d.Arbitrary = method == "arbitrary"
			d.Plane = 0
			if method == "cyclic" {
				d.Plane = 1
			}
		default:
			return d, fmt.Errorf("%.40q is not block, cyclic, plane=SIZE or arbitrary", levels[0])
		}
		for _, level := range levels[1:] {
			if !slices.Contains([]string{"*", "block", "cyclic", "fcyclic"}, level) {
				return d, fmt.Errorf("%.40q is not block, cyclic or fcyclic", level)
			}
		}
	}
	return d, nil
}

// String is SLURM_DISTRIBUTION, which a step inside the step inherits.
func (d Distribution) String() string {
	switch d.Plane {
	case 0:
		return "block"
	case 1:
		return "cyclic"
	}
	return "plane=" + strconv.Itoa(d.Plane)
}

// Deal gives the node of each rank, for nodes with so many tasks.
func (d Distribution) Deal(tasks []int) (nodeOf []int) {
	left := slices.Clone(tasks)
	for dealt := true; dealt; {
		dealt = false
		for node := range left {
			turn := min(left[node], cmp.Or(d.Plane, left[node]))
			for range turn {
				nodeOf = append(nodeOf, node)
			}
			left[node] -= turn
			dealt = dealt || turn > 0
		}
	}
	return nodeOf
}

// HostOfEach reads a list of hosts in its order and with its repeats. HOST*3 stands for three, and # begins a comment.
func HostOfEach(text string, most int) (hosts []string, err error) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		inBrackets := false
		separates := func(c rune) bool {
			inBrackets = c == '[' || inBrackets && c != ']'
			return !inBrackets && strings.ContainsRune(", \t\r\n", c)
		}
		for item := range strings.FieldsFuncSeq(line, separates) {
			pattern, timesText, repeats := strings.Cut(item, "*")
			times, err := strconv.Atoi(timesText)
			if !repeats {
				times = 1
			} else if err != nil || times < 1 || times > most {
				return nil, fmt.Errorf("%.40q: the count is not from 1 to %d", item, most)
			}
			names, err := hostlist.List(pattern).Names()
			if err != nil {
				return nil, err
			}
			if len(hosts)+len(names)*times > most {
				return nil, fmt.Errorf("more than %d hosts are listed", most)
			}
			for _, name := range names {
				hosts = append(hosts, slices.Repeat([]string{name}, times)...)
			}
		}
	}
	return hosts, nil
}

// ParseBinding reads --cpu-bind, and reports whether each task is to keep to processors of its own.
func ParseBinding(text string) (bind bool, err error) {
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		switch word {
		case "q", "quiet", "v", "verbose":
		case "no", "none":
			bind = false
		case "core", "cores", "thread", "threads", "rank":
			bind = true
		default:
			return false, &getopt.Unsupported{Advice: "it may be cores, threads, rank or none"}
		}
	}
	return bind, nil
}
