package state

import "strings"

// MomFor is the declared name of a host as a user wrote it, or "". Where all
// nodes are on the server's machine, that has no mom of its own, and the given node stands in for it.
func (v *View) MomFor(host, node string) string {
	short, _, _ := strings.Cut(host, ".")
	for _, name := range []string{host, short} {
		if v.Site.OneMachine && name == v.Site.Host {
			return node
		} else if v.Host(name) != nil {
			return name
		}
	}
	return ""
}
