package history

import (
	"bytes"
	"encoding/json"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// A head is stored as a line of JSON, and then its filter of words as it is. Every search reads up to all of them.

func (h *head) put() store.Op {
	line, _ := json.Marshal(h) // it has only numbers and bytes
	return store.PutRaw(h.key(), append(append(line, '\n'), h.words...))
}

// eachHead visits them from the newest on. A head's words are good only during its visit.
func eachHead(r store.Reader, visit func(head) error) error {
	return r.Scan(records.BlockHeadPrefix, store.End(records.BlockHeadPrefix), func(key string, value []byte) error {
		h, err := store.DecodeRaw(key, value, func(stored []byte) (h head, err error) {
			line, words, _ := bytes.Cut(stored, []byte("\n"))
			h.words = words
			err = json.Unmarshal(line, &h)
			return h, err
		})
		if err != nil {
			return err
		}
		return visit(h)
	})
}
