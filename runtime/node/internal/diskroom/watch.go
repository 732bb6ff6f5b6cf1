package diskroom

import (
	"sync"
	"time"
)

const lookEvery = time.Second

// Watch follows a disk that has been found full. It looks at none otherwise, since a file system may hang.
type Watch struct {
	changed func()
	roomAt  func(path string) room

	mu   sync.Mutex
	full string // a folder on that disk
}

// NewWatch calls changed, which must not wait, whenever Trouble has a new answer.
func NewWatch(changed func()) *Watch { return &Watch{changed: changed, roomAt: roomAt} }

// Trouble is why the node is unfit, or "".
func (w *Watch) Trouble() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.full == "" {
		return ""
	}
	return "the file system of " + w.full + " is full"
}

// Look reports whether one of the folders is on a full disk, or a disk was full a moment ago.
func (w *Watch) Look(folders ...string) bool {
	for _, folder := range folders {
		if w.roomAt(folder).full() {
			w.begin(folder)
			return true
		}
	}
	return w.Trouble() != ""
}

func (w *Watch) begin(folder string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.full == "" {
		w.full = folder
		w.changed()
		go w.awaitRoom(folder)
	}
}

func (w *Watch) awaitRoom(folder string) {
	for full := true; full; full = w.roomAt(folder).full() {
		time.Sleep(lookEvery)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.full = ""
	w.changed()
}
