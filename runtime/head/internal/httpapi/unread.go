package httpapi

import (
	"container/list"
	"net/http"
	"sync"
	"time"
)

// A reader may stop for as long as it likes, in a pager for one. Meanwhile it holds
// none of its user's turns, and what it keeps in memory is bounded for each user.
const (
	// userUnreadBytes may wait to be read. Beyond it the oldest answers are broken off, and their clients ask again.
	userUnreadBytes = 64 << 20
	// unreadGrace keeps large answers that are being read from breaking each other off.
	unreadGrace = 2 * time.Second
	// answerOverhead is about what a connection's buffers and stack take.
	answerOverhead = 48 << 10
	// userUnreadViews of the waiting listings keep the view that they began with.
	userUnreadViews = 16
)

// unread is the writes that wait for their readers, by user.
type unread struct {
	mu    sync.Mutex
	users map[string]*backlog
}

type backlog struct {
	writes list.List // of *pendingWrite, oldest first
	bytes  int
}

type pendingWrite struct {
	since    time.Time
	bytes    int
	to       http.ResponseWriter
	dropView func() // may be nil
	counted  bool
}

// write sends part of an answer. dropView, which may be nil, is called if too many others wait behind it.
func (u *unread) write(w http.ResponseWriter, user string, data []byte, dropView func()) error {
	place := u.add(user, &pendingWrite{since: time.Now(), bytes: cap(data) + answerOverhead, to: w, dropView: dropView, counted: true})
	defer u.finish(user, place)
	_, err := w.Write(data)
	return err
}

func (u *unread) add(user string, p *pendingWrite) *list.Element {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.users == nil {
		u.users = map[string]*backlog{}
	}
	if u.users[user] == nil {
		u.users[user] = new(backlog)
	}
	b := u.users[user]
	place := b.writes.PushBack(p)
	b.bytes += p.bytes
	b.dropOldView()
	for b.bytes > userUnreadBytes {
		oldest := b.writes.Front().Value.(*pendingWrite)
		if p.since.Sub(oldest.since) < unreadGrace {
			break
		}
		_ = http.NewResponseController(oldest.to).SetWriteDeadline(p.since) // fails only if the client has gone
		b.remove(b.writes.Front())
	}
	return place
}

// dropOldView tells the write that the newest has just pushed beyond userUnreadViews.
func (b *backlog) dropOldView() {
	if b.writes.Len() <= userUnreadViews {
		return
	}
	place := b.writes.Back()
	for range userUnreadViews {
		place = place.Prev()
	}
	if p := place.Value.(*pendingWrite); p.dropView != nil {
		p.dropView()
	}
}

func (b *backlog) remove(place *list.Element) {
	p := b.writes.Remove(place).(*pendingWrite)
	b.bytes -= p.bytes
	p.counted = false
}

func (u *unread) finish(user string, place *list.Element) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !place.Value.(*pendingWrite).counted {
		return
	}
	b := u.users[user]
	b.remove(place)
	if b.writes.Len() == 0 {
		delete(u.users, user)
	}
}
