package step

import (
	"fmt"
	"slices"
	"strings"
)

// MaxValue bounds a value of PMI, with the NUL that ends it.
const MaxValue = 1024

// Mapping is PMI_process_mapping for ranks on those nodes, which count from 0. A library repeats it
// until it has placed every rank. It is empty if it does not fit a value.
func Mapping(nodeOf []int) string {
	nodeOf = nodeOf[:period(nodeOf)]
	var text strings.Builder
	text.WriteString("(vector")
	for len(nodeOf) > 0 && text.Len() < MaxValue {
		first, each, nodes := nodeOf[0], leading(nodeOf), 0
		for len(nodeOf) > 0 && nodeOf[0] == first+nodes && leading(nodeOf) == each {
			nodeOf = nodeOf[each:]
			nodes++
		}
		fmt.Fprintf(&text, ",(%d,%d,%d)", first, nodes, each)
	}
	if text.Len()+len(")") >= MaxValue {
		return ""
	}
	return text.String() + ")"
}

// leading counts the ranks at the start that share a node.
func leading(nodeOf []int) int {
	other := slices.IndexFunc(nodeOf, func(node int) bool { return node != nodeOf[0] })
	if other < 0 {
		return len(nodeOf)
	}
	return other
}

// period is the length of one round if the ranks go round the nodes, and else that of the whole list.
func period(nodeOf []int) int {
	first := leading(nodeOf)
	again := slices.Index(nodeOf[first:], nodeOf[0])
	round := first + again
	if again < 0 || !slices.Equal(nodeOf[round:], nodeOf[:len(nodeOf)-round]) {
		return len(nodeOf)
	}
	return round
}
