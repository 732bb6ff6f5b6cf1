package pastjobs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// numberFile outlasts the pages. Apply reads it too.
	numberFile = "number.json"
	// numberStep is how far job numbers rise before the file is written again. A server skips more than that.
	numberStep = 100_000
)

// usedNumber is a job number that a store has given out, within numberStep of the highest that has run here.
type usedNumber struct {
	StoreTag string `json:"store"`
	Number   int64  `json:"number"`
}

func (r *Record) noteNumber(storeTag string, number int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.number; last.StoreTag == storeTag && number < last.Number+numberStep {
		return nil
	}
	used := usedNumber{storeTag, number}
	if stored, ok := r.storedNumber(); ok && stored.Number > number {
		used.Number = stored.Number
	}
	text, _ := json.Marshal(used) // a string and a number
	if err := durable.WriteFile(r.numberPath, text, 0o600); err != nil {
		return fmt.Errorf("record the job number: %w", err)
	}
	r.number = used
	return nil
}

func (r *Record) storedNumber() (used usedNumber, ok bool) {
	text, err := os.ReadFile(r.numberPath)
	ok = err == nil && json.Unmarshal(text, &used) == nil
	return used, ok
}

// NumberOfOtherStore is a job number that a store other than the given one has used, near the highest that has run here.
func (r *Record) NumberOfOtherStore(storeTag string) (number int64, ok bool) {
	if used, ok := r.storedNumber(); ok {
		return used.Number, used.StoreTag != storeTag
	}
	// No job has ended here since the file was introduced, so the newest page stands in.
	pages, _ := os.ReadDir(r.dir) // without pages there is nothing to tell
	if len(pages) == 0 {
		return 0, false
	}
	page := pages[len(pages)-1].Name()
	if strings.HasSuffix(page, "."+storeTag+pageSuffix) {
		return 0, false
	}
	_ = readPage(filepath.Join(r.dir, page), time.Time{}, func(j *job.Job) error { // a part is better than nothing
		number = max(number, j.ID.Number())
		ok = true
		return nil
	})
	return number, ok
}
