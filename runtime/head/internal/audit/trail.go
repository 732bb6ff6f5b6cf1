// Package audit is the trail of who changed what. Its entries are records of the store, so they are committed
// with their changes and go wherever the store goes.
//
// Each user's changes of one kind form a series, which is bounded by itself. So no number of changes pushes out
// another user's entries, or the user's own of another kind.
package audit

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

const (
	// kept is the length of a series, and keptOfOwnJobs that of one about the user's own jobs, which anybody can fill.
	kept          = 10_000
	keptOfOwnJobs = 1000

	maxTargets = 100  // of one entry
	maxName    = 256  // bytes
	maxDetail  = 2000 // bytes
)

// series is the entries that share a bound.
type series struct {
	User    string          `json:"user"`
	Action  api.AuditAction `json:"action"`
	OwnJobs bool            `json:"ownJobs,omitempty"`
}

func (s series) name() string {
	name := string(s.Action) + "@" + url.QueryEscape(s.User)
	if s.OwnJobs {
		return "own-" + name
	}
	return name
}

func (s series) prefix() string { return records.AuditPrefix + s.name() + "/" }

func (s series) key(n int64) string { return fmt.Sprintf("%s%012x", s.prefix(), n) }

func (s series) length() int64 {
	if s.OwnJobs {
		return keptOfOwnJobs
	}
	return kept
}

// head is how far a series has come.
type head struct {
	series
	Next int64 `json:"next"`
}

func (h head) put() store.Op { return store.Put(records.AuditNextPrefix+h.name(), h) }

// oldest is the number of the first entry that the bound leaves.
func (h head) oldest() int64 { return max(0, h.Next-h.length()) }

func readHeads(r store.Reader) (heads []head, err error) {
	err = store.Each(r, records.AuditNextPrefix, func(_ string, h head) error {
		heads = append(heads, h)
		return nil
	})
	return heads, err
}

// Trail numbers the entries. It is for the one writer.
type Trail struct{ next map[series]int64 }

// Load reads how far the trail has come.
func Load(r store.Reader) (Trail, error) {
	heads, err := readHeads(r)
	t := Trail{next: map[series]int64{}}
	for _, h := range heads {
		t.next[h.series] = h.Next
	}
	return t, err
}

// Add returns what stores an entry: one small group or, if it has many targets, several.
// ownJobs says that the change needed no privilege.
func (t Trail) Add(e api.AuditEntry, ownJobs bool) (groups []store.Group) {
	e.Author = line(e.Author, maxName)
	e.Detail = line(e.Detail, maxDetail)
	s := series{e.User, e.Action, ownJobs}
	if len(e.Targets) == 0 {
		return []store.Group{t.add(s, e)}
	}
	for targets := range slices.Chunk(e.Targets, maxTargets) {
		e.Targets = make([]string, len(targets))
		for i, target := range targets {
			e.Targets[i] = line(target, maxName)
		}
		groups = append(groups, t.add(s, e))
	}
	return groups
}

func (t Trail) add(s series, e api.AuditEntry) store.Group {
	n := t.next[s]
	t.next[s] = n + 1
	group := store.Group{store.Put(s.key(n), e), head{s, n + 1}.put()}
	if n >= s.length() {
		group = append(group, store.Delete(s.key(n-s.length())))
	}
	return group
}

// line is text as one line of about so many bytes at most.
func line(text string, most int) string {
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}
