package web

import (
	"maps"
	"net/url"
	"sync"
	"time"
)

// noticeLife is how long a page goes on saying what an action did.
const noticeLife = 30 * time.Second

// notices has the outcome of each session's last action. It is kept here and not in the address, so no link can claim one.
type notices struct {
	mu        sync.Mutex
	bySession map[string]notice
}

type notice struct {
	path, text string
	until      time.Time
}

func (n *notices) put(v visit, done outcome) {
	path, _ := url.PathUnescape("/" + done.page) // it was made by escaping
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.bySession == nil {
		n.bySession = map[string]notice{}
	}
	maps.DeleteFunc(n.bySession, func(_ string, old notice) bool { return v.now.After(old.until) })
	n.bySession[v.viewer.Caller.Via()] = notice{path, done.text, time.Now().Add(noticeLife)}
}

// of is what the visited page has to tell its viewer, if anything.
func (n *notices) of(v visit) string {
	if !v.viewer.LoggedIn {
		return ""
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	last := n.bySession[v.viewer.Caller.Via()]
	if last.path != v.URL.Path || v.now.After(last.until) {
		return ""
	}
	return last.text
}
