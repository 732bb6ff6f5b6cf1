package job

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Hosts narrows the nodes that a job may get. A zero field asks for nothing.
type Hosts struct {
	// Only is those to choose from.
	Only hostlist.List `json:"only,omitempty"`
	// Include is those that must all be among the job's nodes.
	Include hostlist.List `json:"include,omitempty"`
	// Exclude is those that must not.
	Exclude hostlist.List `json:"exclude,omitempty"`
}

// over takes Only and Include together, since they are two ways to ask for one thing.
func (h Hosts) over(base Hosts) Hosts {
	if h.Only == "" && h.Include == "" {
		h.Only = base.Only
		h.Include = base.Include
	}
	h.Exclude = cmp.Or(h.Exclude, base.Exclude)
	return h
}

func (h Hosts) check() error {
	return errors.Join(checkHosts(h.Only), checkHosts(h.Include), checkHosts(h.Exclude))
}

func checkHosts(list hostlist.List) error {
	if _, err := list.Names(); err != nil {
		return fmt.Errorf("the host list %.80q %w", list, err)
	}
	return nil
}
