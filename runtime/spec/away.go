package spec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// awayMarks finds the entries of nodes that declare no node, and only say that nodes of other entries are away.
// It returns their patterns, and the note of each such node. Where two name a node, the narrower counts.
func (s *Spec) awayMarks() (marks map[string]bool, notes map[string]string) {
	patterns := names(s.Nodes)
	candidates := slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return s.Nodes[p].Away == "" })
	if len(candidates) == 0 {
		return nil, nil
	}
	hosts := map[string][]string{}
	declaredBy := map[string]string{}
	total := 0
	for _, pattern := range patterns {
		hosts[pattern] = ExpandHosts(pattern)
		total += len(hosts[pattern])
		if total > 2*MaxNodes { // the check refuses these files
			return nil, nil
		}
		if s.Nodes[pattern].Away == "" {
			for _, host := range hosts[pattern] {
				declaredBy[host] = pattern
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return cmp.Compare(len(hosts[b]), len(hosts[a])) })
	marks = map[string]bool{}
	notes = map[string]string{}
	for _, pattern := range candidates {
		node := s.Nodes[pattern]
		marks[pattern] = len(hosts[pattern]) > 0 && !slices.ContainsFunc(hosts[pattern], func(host string) bool {
			entry, declared := declaredBy[host]
			return !declared || !node.onlyMarks(s.Nodes[entry])
		})
		for _, host := range hosts[pattern] {
			if marks[pattern] {
				notes[host] = node.Away
			} else {
				declaredBy[host] = pattern
			}
		}
	}
	return marks, notes
}

// onlyMarks reports whether Away is all that n adds to a declaration. A pattern in the files may have given both the same fields.
func (n Node) onlyMarks(declared Node) bool {
	n.Away = ""
	own, other := reflect.ValueOf(n), reflect.ValueOf(declared)
	for i := range own.NumField() {
		if !own.Field(i).IsZero() && !reflect.DeepEqual(own.Field(i).Interface(), other.Field(i).Interface()) {
			return false
		}
	}
	return true
}

// SplitAway gives each node that is away inside a range an entry of its own, so that no two entries have one node.
// It is the last step of compiling.
func (s *Spec) SplitAway() {
	marks, notes := s.awayMarks()
	if len(notes) == 0 {
		return
	}
	split := map[string]Node{}
	for pattern, node := range s.Nodes {
		if marks[pattern] {
			continue
		}
		hosts := ExpandHosts(pattern)
		byNote := map[string][]string{}
		for _, host := range hosts {
			note := cmp.Or(notes[host], node.Away)
			byNote[note] = append(byNote[note], host)
		}
		if len(byNote[node.Away]) == len(hosts) {
			split[pattern] = node
			continue
		}
		for note, alike := range byNote {
			node.Away = note
			for _, part := range hostlist.Fold(alike) {
				split[part] = node
			}
		}
	}
	s.Nodes = split
}

func (c *checker) checkAway() {
	marks, _ := c.awayMarks()
	var ranges []string
	for _, pattern := range names(c.Nodes) {
		if strings.Contains(pattern, "[") && !c.Nodes[pattern].onlyMarks(Node{}) {
			ranges = append(ranges, pattern)
		}
	}
	for _, pattern := range names(c.Nodes) {
		node, here := c.Nodes[pattern], c.at("nodes", pattern, "away")
		if node.Away == "" {
			continue
		}
		for _, host := range ExpandHosts(pattern) {
			if slices.Contains(c.Server.Hosts, host) {
				here.errorf("%s is a head, and cannot be away: first replace it in server.hosts", host)
			}
		}
		if marks[pattern] || !node.onlyMarks(Node{}) {
			continue
		}
		near := slices.IndexFunc(ranges, func(r string) bool { return stem(r) == stem(pattern) })
		if near >= 0 {
			here.warnf("%s is not in %q, so this declares a new node and takes none out", pattern, ranges[near])
		}
	}
}

// stem is a pattern up to its first number.
func stem(pattern string) string {
	if i := strings.IndexAny(pattern, "[0123456789"); i >= 0 {
		return pattern[:i]
	}
	return pattern
}
