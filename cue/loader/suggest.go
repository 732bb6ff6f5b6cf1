package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/torsion-hpc/torsion/cue/schema"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// unknownField reports a label that a block does not have, and returns the field that it probably means.
func (c *compiler) unknownField(t *schema.Type, path spec.Path, label string) *schema.Field {
	here := path.With(label)
	var names []string
	for _, f := range t.Fields {
		names = append(names, f.Name)
	}
	near, below := nearest(label, names), deeper(t, label)
	if other := synonym(label); t.Field(other) != nil {
		near = other
	}
	switch {
	case len(below) > 0 && fold(near) != fold(label):
		c.refuse(here, "unknown field; did you mean %s?", strings.Join(below, " or "))
	case near != "":
		c.refuse(here, "unknown field; did you mean %q?", near)
		return t.Field(near)
	case len(path) == 0:
		c.refuse(here, "unknown field; the top level has %s, and a helper of your own begins with _", strings.Join(names, ", "))
	default:
		c.refuse(here, "unknown field; this block has %s", strings.Join(names, ", "))
	}
	return nil
}

// deeper finds a field that was written one level too high.
func deeper(t *schema.Type, label string) []string {
	var found []string
	for _, f := range t.Fields {
		if f.Type.Field(label) != nil {
			found = append(found, fmt.Sprintf(`"%s: %s"`, f.Name, label))
		}
	}
	return found
}

// synonym is our name for what TORQUE or Slurm calls otherwise.
func synonym(label string) string {
	return map[string]string{
		"cpus": "np", "ncpus": "np", "cores": "np", "slots": "np", "procs": "np", "ppn": "np",
		"memory": "mem", "ram": "mem", "features": "properties", "partitions": "queues", "time": "walltime",
		"resourcesdefault": "default", "resourcesmin": "min", "resourcesmax": "max", "routedestinations": "route",
	}[fold(label)]
}

func fold(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", ""), "-", "")
}

func didYouMean(name string, choices []string) string {
	if near := nearest(name, choices); near != "" && near != name {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// nearest is the choice that name is a slip for, or "".
func nearest(name string, choices []string) string {
	if name = fold(name); name == "" || len(name) > 100 {
		return ""
	}
	best, least := "", max(1, len(name)/3)+1
	for _, choice := range choices {
		folded := fold(choice)
		distance := levenshtein.ComputeDistance(name, folded)
		if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(folded)))) {
			distance = 1 // two letters swapped
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	if best != "" {
		return best
	}
	if i := slices.IndexFunc(choices, func(choice string) bool {
		return min(len(name), len(choice)) >= 2 && (strings.HasPrefix(fold(choice), name) || strings.HasPrefix(name, fold(choice)))
	}); i >= 0 {
		return choices[i]
	}
	return ""
}
