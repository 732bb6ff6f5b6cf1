package capture

import (
	"slices"
	"sync"
)

// mostHeld bounds what one hook can show on a terminal.
const mostHeld = 1 << 20

// Held is a hook's output for a terminal, which may have no reader until the job has started.
type Held struct {
	mu      sync.Mutex
	text    []byte
	dropped int
}

func (h *Held) add(data []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fits := min(len(data), mostHeld-len(h.text))
	h.text = append(h.text, data[:fits]...)
	h.dropped += len(data) - fits
}

func (h *Held) take() (text []byte, dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.text), h.dropped
}
