// Package members keeps track of which groups a user is in.
//
// The server's loop cannot wait for a directory, and the server need not even know its users. So it
// remembers what it is told: by the host that a user submits from, and by its own lookups in the background.
package members

import "slices"

const (
	// MaxGroups is how many of a user's groups are kept.
	MaxGroups = 2048
	// maxSightings bounds a record. A user's jobs may submit from any node.
	maxSightings = 4
)

// Server stands for the server's own host, whichever that is at the time.
const Server = ""

// Sighting is a user's groups on one host, the primary one first.
type Sighting struct {
	Host   string   `json:"host"`
	Groups []string `json:"groups"`
}

// Record is the last sighting on each of a few hosts, the latest change first. It never changes.
type Record []Sighting

// Groups is those of all the sightings, so that a host which lacks a group is no way out of it.
func (r Record) Groups() []string {
	var groups []string
	seen := map[string]bool{}
	for _, s := range r {
		for _, name := range s.Groups {
			if !seen[name] {
				seen[name] = true
				groups = append(groups, name)
			}
		}
	}
	return groups
}

// Agrees reports whether the record has the sighting, and no other that differs from it.
func (r Record) Agrees(s Sighting) bool {
	differs := func(o Sighting) bool { return !slices.Equal(o.Groups, s.Groups) }
	return r.Has(s) && !slices.ContainsFunc(r, differs)
}

// Has reports whether the sighting is the last one on its host.
func (r Record) Has(s Sighting) bool {
	return slices.ContainsFunc(r, func(o Sighting) bool { return o.Host == s.Host && slices.Equal(o.Groups, s.Groups) })
}

// With adds a sighting. A group that its host had and no longer has is one that the user has left, so it goes from all.
func (r Record) With(s Sighting) Record {
	left := map[string]bool{}
	for _, old := range r {
		if old.Host == s.Host {
			for _, name := range old.Groups {
				left[name] = true
			}
		}
	}
	for _, name := range s.Groups {
		delete(left, name)
	}
	next := Record{s}
	for _, old := range r {
		if old.Host != s.Host {
			kept := slices.DeleteFunc(slices.Clone(old.Groups), func(name string) bool { return left[name] })
			next = append(next, Sighting{old.Host, kept})
		}
	}
	if len(next) <= maxSightings {
		return next
	}
	oldest := len(next) - 1
	if next[oldest].Host == Server {
		oldest--
	}
	return slices.Delete(next, oldest, oldest+1)
}
