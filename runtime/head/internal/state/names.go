package state

import (
	"encoding/json"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxNames bounds the names that the server remembers having had.
const maxNames = 100

// withName puts a name last, as the newest.
func withName(names []string, name string) []string {
	if name == "" {
		return names
	}
	names = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
	names = append(names, name)
	return names[max(0, len(names)-maxNames):]
}

// namesInHistory is the names that the kept revisions have replaced, for a store whose head lists none.
func namesInHistory(r store.Reader) ([]string, error) {
	history, err := records.History(r)
	var names []string
	for _, revision := range history {
		for _, c := range revision.Changes {
			var name string
			if slices.Equal(c.Path, spec.Path{"server", "name"}) && json.Unmarshal(c.Old, &name) == nil {
				names = withName(names, name)
			}
		}
	}
	return names, err
}
