package mom

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// What a node keeps, beside its ledger, for a server that has lost its state.
const (
	memoFile = "memo.json"
	// numberFile outlasts the ledger. Apply reads it too.
	numberFile = "number.json"
	// numberStep is how far job numbers rise before the file is written again. A server skips more than that.
	numberStep = 100_000
)

// usedNumber is a job number that a store has given out, within numberStep of the highest that has run here.
type usedNumber struct {
	StoreTag string `json:"store"`
	Number   int64  `json:"number"`
}

// keepMemo does not sync: the memo is needed only when it is the server that has failed.
func (m *mom) keepMemo(memo json.RawMessage) {
	var err error
	if len(memo) == 0 {
		err = os.Remove(m.path(memoFile))
	} else {
		err = os.WriteFile(m.path(memoFile), memo, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.Log.Error().Err(err).Msg("cannot keep the node's marks and reservations")
	}
}

func (m *mom) keepNumber(storeTag string, number int64) {
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	if last := m.ledger.number; last.StoreTag == storeTag && number < last.Number+numberStep {
		return
	}
	used := usedNumber{storeTag, number}
	if stored, ok := m.storedNumber(); ok && stored.Number > number {
		used.Number = stored.Number
	}
	text, _ := json.Marshal(used) // a string and a number
	if err := durable.WriteFile(m.path(numberFile), text, 0o600); err != nil {
		m.Log.Error().Err(err).Msg("cannot record the job number")
		return
	}
	m.ledger.number = used
}

func (m *mom) storedNumber() (used usedNumber, ok bool) {
	text, err := os.ReadFile(m.path(numberFile))
	ok = err == nil && json.Unmarshal(text, &used) == nil
	return used, ok
}

// addMemory completes a hello to a store. It needs the mom's lock.
func (m *mom) addMemory(h *link.Hello, storeTag string) {
	if memo, err := os.ReadFile(m.path(memoFile)); err == nil && json.Valid(memo) {
		h.Memo = memo
	}
	saw := func(tag string, number int64) {
		if tag != storeTag && (h.UsedNumber == nil || number > *h.UsedNumber) {
			h.UsedNumber = &number
		}
	}
	for _, r := range m.runs {
		saw(r.storeTag, r.key.Job.Number())
	}
	if used, ok := m.storedNumber(); ok {
		saw(used.StoreTag, used.Number)
		return
	}
	// No job has ended here since the file was introduced, so the ledger's newest page stands in.
	pages, _ := os.ReadDir(m.ledger.dir) // without pages there is nothing to tell
	if len(pages) == 0 {
		return
	}
	page := pages[len(pages)-1].Name()
	tag := strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(page, pageSuffix)), ".")
	if tag != storeTag {
		_ = readPage(filepath.Join(m.ledger.dir, page), time.Time{}, func(j *job.Job) error { // a part is better than nothing
			saw(tag, j.ID.Number())
			return nil
		})
	}
}
