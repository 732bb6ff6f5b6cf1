package link

import (
	"encoding/json"

	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
)

// A Progress may pass through a supervisor, a run folder, a mom or a server of the first release,
// which knows only numbers and sentences. So its JSON has those beside the values, and either is read.

// plainProgress has no methods.
type plainProgress Progress

// MarshalJSON adds what the first release reads.
func (p Progress) MarshalJSON() ([]byte, error) {
	p.Result = wording.Result(p.Result)
	p.Events = wording.Events(p.Events)
	return json.Marshal(plainProgress(p))
}

// UnmarshalJSON converts what the first release wrote.
func (p *Progress) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, (*plainProgress)(p)); err != nil {
		return err
	}
	legacy.Lack(p.Result)
	legacy.Result(p.Result)
	legacy.Events(p.Events)
	return nil
}
