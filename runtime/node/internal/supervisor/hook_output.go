package supervisor

import (
	"slices"
	"sync"
	"time"
)

// mostHeld bounds what one hook can show on a terminal.
const mostHeld = 1 << 20

// heldOutput is a hook's output for a terminal, which may have no reader until the job has started.
type heldOutput struct {
	mu      sync.Mutex
	text    []byte
	dropped int
}

func (h *heldOutput) add(data []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fits := min(len(data), mostHeld-len(h.text))
	h.text = append(h.text, data[:fits]...)
	h.dropped += len(data) - fits
}

func (h *heldOutput) take() (text []byte, dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.text), h.dropped
}

// awaitHookOutput waits for the end of a hook's pipes, which a tee may still be writing to. What a prologue
// has left may be a daemon for the job, and is still heard while the job runs, so it gets only a moment.
func (a *attempt) awaitHookOutput(from source, epilogue bool) {
	limit := 250 * time.Millisecond
	if epilogue {
		limit = outputWait
	}
	pipes := a.pipesOf(from.name)
	a.await(limit, func() bool { return allEnded(pipes) })
}

// settleHookOutput writes the last of a hook's output. It returns the hook's last line after a colon, if there is one.
func (a *attempt) settleHookOutput(from source) (lastWords string) {
	pipes := a.pipesOf(from.name)
	a.flush(pipes)
	for _, p := range pipes {
		if p.lastLine != "" {
			lastWords = ": " + p.lastLine
		}
		if p.failure != nil {
			a.note("%s: %s", from.name, p.loss())
			a.say("=>> PBS: %s: %s", from.name, p.loss())
		}
	}
	if from.held != nil {
		text, dropped := from.held.take()
		terminal := a.stdout
		a.inBackground(5*time.Second, func() {
			_, _ = terminal.write(text, 0) // it fails only once the user has gone
		})
		if dropped > 0 {
			a.note("%s: the last %d bytes of its output were not shown", from.name, dropped)
		}
	}
	return lastWords
}
