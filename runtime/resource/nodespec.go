package resource

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// NodeSpec is the value of nodes=, such as "2:ppn=8:bigmem+n7".
type NodeSpec string

// Chunks parses the specification. An empty one has none.
func (n NodeSpec) Chunks() (Shape, error) {
	if n == "" {
		return nil, nil
	}
	return parseChunks(string(n), Chunk{Count: 1, Procs: 1}, func(c *Chunk, key, text string) (err error) {
		switch key {
		case "ppn":
			c.Procs, err = parsePositive(key, text)
		case "gpus":
			err = c.setGPUs(text)
		default:
			if isName(key) && !BuiltIn(key) {
				return c.setNamed(key, text)
			}
			err = fmt.Errorf("%.40q does not belong inside nodes=: put a comma before it, not a colon", key+"=")
		}
		return err
	})
}

func (n *NodeSpec) set(text string) error {
	*n = NodeSpec(text)
	_, err := n.Chunks()
	return err
}

func (n *NodeSpec) text() string { return string(*n) }

// UnmarshalJSON accepts a number of nodes as well as a string.
func (n *NodeSpec) UnmarshalJSON(data []byte) error { return n.set(unquoted(data)) }

func parseChunks(text string, blank Chunk, assign func(c *Chunk, key, text string) error) (Shape, error) {
	var shape Shape
	for part := range strings.SplitSeq(text, "+") {
		c := blank
		for i, item := range chunkItems(part) {
			var err error
			switch key, value, assigned := strings.Cut(item, "="); {
			case assigned && namesGPUType(key):
				err = c.setGPUType(value)
			case assigned:
				err = assign(&c, key, value)
			case i == 0 && strings.Trim(item, "0123456789") == "":
				c.Count, err = parsePositive("the number of nodes", item)
			case c.Named.Get(GPUs) > 0 && isGPUMode(item):
			default:
				err = c.need(item)
			}
			if err != nil {
				return nil, err
			}
		}
		shape = append(shape, c)
	}
	return shape, nil
}

// isGPUMode tells TORQUE's compute modes from properties. They ask for nothing, since a job's GPUs are always its alone.
func isGPUMode(word string) bool {
	return slices.Contains([]string{"default", "shared", "exclusive", "exclusive_process", "exclusive_thread"}, word)
}

func (c *Chunk) setNamed(name, text string) error {
	q, err := ParseQuantity(text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	c.Named = c.Named.Without(name).Plus(Of(name, q))
	return checkNamedCount(c.Named)
}

func checkNamedCount(a Amounts) error {
	n := 0
	for range a.All() {
		n++
	}
	if n > MaxNamed {
		return fmt.Errorf("the request names more than %d resources", MaxNamed)
	}
	return nil
}

func (c *Chunk) need(name string) error {
	if err := hostlist.CheckName(name); err != nil {
		return fmt.Errorf("the host or property %.40q %w", name, err)
	}
	c.Needs = append(c.Needs, name)
	return nil
}

func parsePositive(what, text string) (int, error) {
	n, err := parseCount(text)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%s must be a whole number from 1 to %d, not %.40q", what, MaxCount, text)
	}
	return n, nil
}
