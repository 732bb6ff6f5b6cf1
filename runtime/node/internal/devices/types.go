package devices

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Type is the short name by which jobs ask for the GPU, such as a100, rtx4090, mi250x or 1g.10gb, or "".
func (g GPU) Type() string {
	name := strings.ReplaceAll(g.Profile, "+", "-")
	if name == "" {
		name = shortName(g.Model)
	}
	gpuType, _ := resource.ParseGPUType(name) // a model with no usable name has no type
	return gpuType
}

// shortName is a model's number, with its series if that is a word of its own, and without maker, memory or form.
func shortName(model string) string {
	words := strings.FieldsFunc(strings.ToLower(model), func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') })
	brands := []string{"nvidia", "tesla", "geforce", "quadro", "amd", "radeon", "instinct"}
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(brands, word) })
	number := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, "0123456789") })
	switch {
	case number < 0:
		return strings.Join(words, "")
	case words[number][0] >= 'a':
		return words[number]
	}
	end := number + 1
	for end < len(words) && slices.Contains([]string{"ti", "super", "ada", "xt", "xtx"}, words[end]) {
		end++
	}
	return strings.Join(words[:end], "")
}

// Describe is the list for the server.
func (inv *Inventory) Describe() []api.GPU {
	var list []api.GPU
	for index, g := range inv.GPUs {
		model := g.Model
		if g.Profile != "" {
			model += " MIG " + g.Profile
		}
		list = append(list, api.GPU{Index: index, Type: g.Type(), Model: model, Mem: g.Mem, UUID: g.UUID, PCI: g.PCI, File: g.File})
	}
	return list
}
