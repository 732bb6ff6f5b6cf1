package spec

import (
	"encoding/json"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// MaxGPUs is the most GPUs of one node.
const MaxGPUs = 1024

// AutoGPUs stands for as many GPUs as the node has.
const AutoGPUs = -1

// GPUSetting is Node.GPUs as the configuration spells it.
type GPUSetting int

// MarshalJSON writes a number or "auto".
func (s GPUSetting) MarshalJSON() ([]byte, error) {
	if s == AutoGPUs {
		return []byte(autoJSON), nil
	}
	return json.Marshal(int(s))
}

// UnmarshalJSON reads a number or "auto".
func (s *GPUSetting) UnmarshalJSON(data []byte) error {
	if string(data) == autoJSON {
		*s = AutoGPUs
		return nil
	}
	return json.Unmarshal(data, (*int)(s))
}

// GPUTypes is one type for all of a node's GPUs, or the type of each.
type GPUTypes []string

// MarshalJSON writes a single type as a string.
func (t GPUTypes) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// UnmarshalJSON reads a string or a list.
func (t *GPUTypes) UnmarshalJSON(data []byte) error {
	var single string
	if json.Unmarshal(data, &single) == nil {
		*t = GPUTypes{single}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// FoundGPUs is what a node's mom has discovered.
type FoundGPUs struct {
	Count int `json:"count,omitempty"`
	// Types has that of each, joined by commas so that the whole can be compared.
	Types string `json:"types,omitempty"`
}

// GPUCount is how many GPUs the node hands out.
func (n *Node) GPUCount(found FoundGPUs) int {
	if n.GPUs == AutoGPUs {
		return found.Count
	}
	return n.GPUs
}

// TypeOfEachGPU is by index: the declared type, else the discovered one, else "".
func (n *Node) TypeOfEachGPU(found FoundGPUs) []string {
	types := make([]string, n.GPUCount(found))
	if len(types) == 0 {
		return nil
	}
	copy(types, strings.Split(found.Types, ","))
	for i := range types {
		if len(n.GPUType) == 1 {
			types[i] = strings.ToLower(n.GPUType[0])
		} else if i < len(n.GPUType) {
			types[i] = strings.ToLower(n.GPUType[i])
		}
	}
	return types
}

// Amounts is all that the node has besides processors and memory.
func (n *Node) Amounts(found FoundGPUs) resource.Amounts {
	gpus := resource.Of(resource.GPUs, resource.Count(n.GPUCount(found)))
	return resource.AmountsOf(n.Resources).Plus(gpus).Plus(resource.CountGPUTypes(n.TypeOfEachGPU(found)))
}

// plainNode has no methods.
type plainNode Node

// nodeJSON is a node whose gpus is a number or "auto".
type nodeJSON struct {
	*plainNode
	GPUs *GPUSetting `json:"gpus"`
}

// MarshalJSON writes AutoGPUs as "auto".
func (n Node) MarshalJSON() ([]byte, error) {
	if n.GPUs == AutoGPUs {
		return json.Marshal(nodeJSON{(*plainNode)(&n), (*GPUSetting)(&n.GPUs)})
	}
	return json.Marshal(plainNode(n))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (n *Node) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &nodeJSON{(*plainNode)(n), (*GPUSetting)(&n.GPUs)})
}

func (p place) checkGPUTypes(n Node) {
	switch listed := len(n.GPUType); {
	case listed == 0 || n.GPUs == AutoGPUs:
	case n.GPUs == 0:
		p.at("gpuType").errorf(`this node has no GPUs: set gpus to their number, or to "auto"`)
	case listed > 1 && listed != n.GPUs:
		p.at("gpuType").errorf("there are %d types for %d GPUs: give one for all, or one for each", listed, n.GPUs)
	}
	for _, gpuType := range n.GPUType {
		if _, err := resource.ParseGPUType(gpuType); err != nil {
			p.at("gpuType").errorf("%v", err)
		}
	}
}
