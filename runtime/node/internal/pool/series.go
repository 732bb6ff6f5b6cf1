package pool

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// series is the jobs of one owner whose names differ only in numbers. What a short
// job leaves behind, its supervisor and its folder, may go to the next of its series.
type series struct{ owner, name string }

func seriesOf(j *job.Job) series {
	return series{j.Owner, strings.Join(strings.FieldsFunc(j.Name, unicode.IsDigit), "")}
}

// spares keeps idle supervisors or folders for a moment. Its zero value is ready.
type spares[T any] struct {
	mu    sync.Mutex
	items []*spare[T]
}

type spare[T any] struct {
	value T
	after series
}

// put calls discard unless the value is taken soon.
func (s *spares[T]) put(after series, value T, discard func()) {
	item := &spare[T]{value, after}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
	time.AfterFunc(runfolder.Short, func() {
		if _, ok := s.remove(func(other *spare[T]) bool { return other == item }); ok {
			discard()
		}
	})
}

func (s *spares[T]) take(after series) (value T, ok bool) {
	return s.remove(func(item *spare[T]) bool { return item.after == after })
}

// remove prefers the newest, so that any that are too many expire.
func (s *spares[T]) remove(wanted func(*spare[T]) bool) (value T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, item := range slices.Backward(s.items) {
		if wanted(item) {
			s.items = slices.Delete(s.items, i, i+1)
			return item.value, true
		}
	}
	return value, false
}
