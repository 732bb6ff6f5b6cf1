package records

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// longScript is the size from which a script is kept apart, so that listing jobs does not read it.
const longScript = 8 << 10

// payload is a stored job.Payload.
type payload struct {
	job.Payload
	Apart bool `json:"apart,omitempty"` // the script is in a record of its own
}

// PutPayload stores a job's script and environment.
func PutPayload(id job.ID, p job.Payload) (groups []store.Group) {
	stored := payload{Payload: p}
	if len(p.Script) >= longScript {
		groups, stored.Script, stored.Apart = store.PutBlob(PayloadKey(id)+"s", p.Script), nil, true
	}
	return append(groups, store.PutBlob(PayloadKey(id)+"e", stored)...)
}

// Environment reads a job's payload without its script. Both go when the job leaves qstat, but see history.LeaveQstat.
func Environment(r store.Reader, id job.ID) (job.Payload, error) {
	p, err := store.GetBlob[payload](r, PayloadKey(id)+"e")
	p.Script = nil
	return p.Payload, err
}

// Payload reads a job's whole payload.
func Payload(r store.Reader, id job.ID) (job.Payload, error) {
	p, err := store.GetBlob[payload](r, PayloadKey(id)+"e")
	if err == nil && p.Apart {
		p.Script, err = store.GetBlob[[]byte](r, PayloadKey(id)+"s")
	}
	return p.Payload, err
}

// HasPayload reports whether a job's payload is still kept.
func HasPayload(r store.Reader, id job.ID) (bool, error) { return store.HasBlob(r, PayloadKey(id)+"e") }
