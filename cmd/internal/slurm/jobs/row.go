package jobs

import (
	"cmp"
	"os"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Null is how Slurm shows text that is not set.
const Null = "(null)"

// OrNull is the text, or Null.
func OrNull(text string) string { return cmp.Or(text, Null) }

// Row is a job, an element, or elements of an array that are alike and have not started.
type Row struct {
	// Brief is the array's for elements without a record. The fields below are the row's own.
	Brief *api.JobBrief
	ID    job.ID
	State show.State
	Holds job.Holds
	// Indices is set if ID is an array's.
	Indices   idset.Set
	SlotLimit *int
	Lister    *Lister
	// LikelyStart is set only by squeue --start.
	LikelyStart time.Time
}

// Label is 12, 12_3 or 12_[4-9%2].
func (r *Row) Label() string {
	if !r.ID.IsArray() {
		return slurm.FormatID(r.ID)
	}
	return slurm.FormatID(r.ID) + "_[" + r.Tasks() + "]"
}

// usualIndicesLength is where Slurm cuts a list of indices short, unless SLURM_BITSTR_LEN gives another length, or 0.
const usualIndicesLength = 64

// Tasks is the index or the indices of elements, and empty for other jobs.
func (r *Row) Tasks() string {
	if index, isElement := r.ID.Index(); isElement {
		return strconv.Itoa(index)
	}
	if !r.ID.IsArray() {
		return ""
	}
	text := show.Indices(r.Indices, r.SlotLimit)
	most, err := strconv.Atoi(os.Getenv("SLURM_BITSTR_LEN"))
	if err != nil {
		most = usualIndicesLength
	}
	if most > len("...") && len(text) > most {
		return text[:most-len("...")] + "..."
	}
	return text
}

// FirstID is ID, but for several elements that of the first.
func (r *Row) FirstID() job.ID {
	if !r.ID.IsArray() {
		return r.ID
	}
	first, _ := r.Indices.Bounds()
	return r.ID.Element(first)
}

// Exit is nil unless the job is over, and had started.
func (r *Row) Exit() *job.Exit {
	if r.Brief.Array != nil {
		return nil
	}
	return r.Brief.Exit
}

// Reason is why the job waits, or why it failed.
func (r *Row) Reason() string {
	if r.State == show.Pending {
		return show.WaitReason(r.Brief.Wait, r.Holds)
	}
	return show.EndReason(r.Exit())
}

// NodeList is the job's nodes, folded, with the one that runs the script first.
func (r *Row) NodeList() string { return Fold(r.Brief.Nodes) }

// Fold is names as a host list that keeps their order.
func Fold(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	a := job.Attempt{Parts: make([]job.Part, len(names))}
	for i, name := range names {
		a.Parts[i].Node = name
	}
	return slurm.NodeList(&a)
}

// NodesOrReason is the last column of squeue.
func (r *Row) NodesOrReason() string {
	switch r.State {
	case show.Pending, show.Failed, show.Timeout, show.OutOfMemory:
		return "(" + r.Reason() + ")"
	}
	return r.NodeList()
}

// BatchHost is the node that runs the script, or empty.
func (r *Row) BatchHost() string {
	if len(r.Brief.Nodes) == 0 {
		return ""
	}
	return r.Brief.Nodes[0]
}

// Priority is that of a waiting job. As in Slurm, it is 0 only if the job is held.
func (r *Row) Priority() int64 {
	if r.Holds&^job.SlotLimitHold != 0 && r.State == show.Pending {
		return 0
	}
	if r.Brief.Priority < 0 {
		return r.Brief.Priority
	}
	return r.Brief.Priority + 1
}

// Limit is the time limit, and resource.MaxDuration for none.
func (r *Row) Limit() resource.Duration { return cmp.Or(r.Brief.Walltime, resource.MaxDuration) }

// Bit is how Slurm shows yes and no.
func Bit(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

// Pick names the row and no more.
func (r *Row) Pick() Pick {
	p := Pick{Text: r.Label(), Number: r.ID.Number(), Indices: r.Indices}
	if index, isElement := r.ID.Index(); isElement {
		p.Indices = idset.Of(index)
	}
	return p
}
