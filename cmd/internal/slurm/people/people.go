// Package people finds the numbers of users and groups, which Slurm's commands show and take, and jobs do not record.
package people

import (
	"os/exec"
	"os/user"
	"strings"
)

// Directory remembers its answers. The zero value is ready.
type Directory struct{ known map[question]entry }

type question struct{ database, key string }

type entry struct{ name, number string }

// Unknown is the number of a name that this host does not know: that of nobody in Slurm.
const Unknown = "99"

// User finds a user by name or number. If this host knows none, it gives the key and Unknown.
func (d *Directory) User(key string) (name, uid string, found bool) {
	return d.find(question{"passwd", key})
}

// Group is User for a group.
func (d *Directory) Group(key string) (name, gid string, found bool) {
	return d.find(question{"group", key})
}

// UID is a user's number, or Unknown.
func (d *Directory) UID(name string) string {
	_, uid, _ := d.User(name)
	return uid
}

// GID is a group's number, or Unknown.
func (d *Directory) GID(name string) string {
	_, gid, _ := d.find(question{"group", name})
	return gid
}

func (d *Directory) find(q question) (name, number string, found bool) {
	e, asked := d.known[q]
	if !asked {
		e = q.ask()
		if d.known == nil {
			d.known = map[question]entry{}
		}
		d.known[q] = e
	}
	if e.name == "" {
		return q.key, Unknown, false
	}
	return e.name, e.number, true
}

// ask falls back on getent, since a static program reads only the files and so misses LDAP's users.
func (q question) ask() entry {
	if q.database == "group" {
		if g, err := user.LookupGroup(q.key); err == nil {
			return entry{g.Name, g.Gid}
		}
	} else if u, err := user.Lookup(q.key); err == nil {
		return entry{u.Username, u.Uid}
	} else if u, err := user.LookupId(q.key); err == nil {
		return entry{u.Username, u.Uid}
	}
	out, err := exec.Command("getent", q.database, "--", q.key).Output()
	fields := strings.Split(string(out), ":")
	if err != nil || len(fields) < 3 {
		return entry{}
	}
	return entry{fields[0], fields[2]}
}
