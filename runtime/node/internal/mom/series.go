package mom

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

// shelf keeps such things for a moment. Its zero value is ready.
type shelf[T any] struct {
	mu    sync.Mutex
	items []*shelved[T]
}

type shelved[T any] struct {
	thing T
	after series
}

// put calls discard unless the thing is taken soon.
func (s *shelf[T]) put(after series, thing T, discard func()) {
	item := &shelved[T]{thing, after}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
	time.AfterFunc(runfolder.Short, func() {
		if _, ok := s.remove(func(other *shelved[T]) bool { return other == item }); ok {
			discard()
		}
	})
}

func (s *shelf[T]) take(after series) (thing T, ok bool) {
	return s.remove(func(item *shelved[T]) bool { return item.after == after })
}

// remove prefers the newest, so that any that are too many expire.
func (s *shelf[T]) remove(wanted func(*shelved[T]) bool) (thing T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, item := range slices.Backward(s.items) {
		if wanted(item) {
			s.items = slices.Delete(s.items, i, i+1)
			return item.thing, true
		}
	}
	return thing, false
}
