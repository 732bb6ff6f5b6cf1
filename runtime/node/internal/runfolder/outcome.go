package runfolder

import (
	"encoding/json"
	"os"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// outcomeFile has how the attempt ended, from before its epilogues. It is apart from
// the end record, which says that nothing is left to do.
const outcomeFile = "outcome.json"

type outcome struct {
	Progress link.Progress `json:"progress"`
	// Spooled is the size of each stream. A power cut can take output and spare this file.
	Spooled map[string]int64 `json:"spooled"`
}

// RecordOutcome keeps a progress that has its result, in case the supervisor dies. Sync makes it survive a power cut.
func (f Folder) RecordOutcome(p link.Progress) error {
	text, err := json.Marshal(outcome{Progress: p, Spooled: map[string]int64{Stdout: f.size(Stdout), Stderr: f.size(Stderr)}})
	if err != nil {
		return err
	}
	return f.Write(outcomeFile, text, 0o600)
}

// Outcome reads what RecordOutcome kept; ok is false if there is none, or the output until then is not whole.
func (f Folder) Outcome() (p link.Progress, ok bool) {
	text, _ := os.ReadFile(f.File(outcomeFile)) // most attempts have none
	_, key, _ := f.Attempt()
	var o outcome
	if json.Unmarshal(text, &o) != nil || o.Progress.Key != key || o.Progress.Result == nil {
		return p, false
	}
	for stream, size := range o.Spooled {
		if f.size(stream) < size {
			return p, false
		}
	}
	return o.Progress, true
}

// size is 0 for a file that is missing.
func (f Folder) size(name string) int64 {
	info, err := os.Stat(f.File(name))
	if err != nil {
		return 0
	}
	return info.Size()
}
