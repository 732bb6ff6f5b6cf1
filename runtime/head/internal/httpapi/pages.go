package httpapi

import (
	"bytes"
	"cmp"
	"iter"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// viewLifetime is how long a listing may keep a view, and with it all that has been replaced since.
const viewLifetime = time.Minute

// listing writes jobs a page at a time, so that a million elements are never in memory at once.
// It holds one of its user's turns while it fills a page, and none while the page waits to be read.
// If it has lost its view by then, it goes on from the same id in the newest.
type listing[T api.Job | api.JobRow | api.JobBrief] struct {
	router   *router
	w        http.ResponseWriter
	request  request // without a view
	query    api.JobQuery
	only     *job.Job
	jobs     func(*state.View, api.JobQuery, *job.Job, job.ID, time.Time) iter.Seq[*job.Job]
	describe func(request, api.JobQuery, *job.Job, time.Time) T

	view   atomic.Pointer[state.View]
	expiry *time.Timer
	now    time.Time
	last   job.ID
	page   bytes.Buffer
}

func (l *listing[T]) dropView() { l.view.Store(nil) }

// write takes a request that has its turn.
func (l *listing[T]) write(r request) {
	l.view.Store(r.view)
	name := r.view.Name()
	r.view = nil
	l.request = r
	l.now = time.Now()
	l.last = query.BeforeAllJobs
	l.expiry = time.AfterFunc(viewLifetime, l.dropView)
	defer l.expiry.Stop()
	defer func() { l.request.leave() }()

	l.w.Header().Set("Content-Type", "application/json")
	var gone error
	err := api.WriteListing(&l.page, name, l.now, func(yield func(T) bool) {
		for gone == nil && l.fillPage(yield) {
			gone = l.sendPage()
			if gone == nil {
				gone = l.awaitTurn()
			}
		}
	})
	// A listing without its end tells the client that it is not whole.
	if err == nil && gone == nil {
		_ = l.sendPage() // fails only if the client has gone
	}
}

// fillPage yields jobs until WriteListing has filled the page, and reports whether it did.
func (l *listing[T]) fillPage(yield func(T) bool) bool {
	r := l.request
	r.view = l.currentView()
	for j := range l.jobs(r.view, l.query, l.only, l.last, l.now) {
		if !query.Sees(r.view, r.caller, j) {
			continue
		}
		l.last = j.ID
		if !yield(l.describe(r, l.query, j, l.now)) {
			return false
		}
		if l.page.Len() > 0 {
			return true
		}
	}
	return false
}

func (l *listing[T]) currentView() *state.View {
	if v := l.view.Load(); v != nil {
		return v
	}
	v := l.router.view()
	l.view.Store(v)
	l.expiry.Reset(viewLifetime)
	l.now = time.Now()
	if l.only != nil {
		l.only = cmp.Or(v.Job(l.only.ID), l.only)
	}
	return v
}

func (l *listing[T]) sendPage() error {
	l.request.leave()
	defer l.page.Reset()
	return l.router.unread.write(l.w, l.request.caller.Name, l.page.Bytes(), l.dropView)
}

func (l *listing[T]) awaitTurn() error {
	leave, err := l.router.throttle.Resume(l.request.Context(), l.request.caller.Name)
	if err == nil {
		l.request.leave = leave
	}
	return err
}
