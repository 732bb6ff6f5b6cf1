package spec

import (
	"path"
	"slices"
	"strings"
)

// ACL says who may submit to a queue. A nil list admits everyone and an empty
// one nobody; a job must pass all three.
type ACL struct {
	Users  []string `json:"users,omitzero"`
	Groups []string `json:"groups,omitzero"`
	Hosts  []string `json:"hosts,omitzero"`
	// An ignored list is kept, but admits everyone.
	IgnoreUsers  bool `json:"ignoreUsers,omitempty"`
	IgnoreGroups bool `json:"ignoreGroups,omitempty"`
	IgnoreHosts  bool `json:"ignoreHosts,omitempty"`
}

// AdmitsUser reports whether user, submitting from host, passes the list of users.
func (a ACL) AdmitsUser(user, host string) bool {
	return a.Users == nil || a.IgnoreUsers || ListsUser(a.Users, user, host)
}

// AdmitsGroup reports whether any of the groups passes the list of groups.
func (a ACL) AdmitsGroup(groups ...string) bool {
	return a.Groups == nil || a.IgnoreGroups || slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(a.Groups, g) })
}

// AdmitsHost reports whether host passes the list of hosts.
func (a ACL) AdmitsHost(host string) bool {
	return a.Hosts == nil || a.IgnoreHosts || slices.ContainsFunc(a.Hosts, func(p string) bool { return MatchHost(p, host) })
}

// ListsUser reports whether an entry, "user" or "user@host" with * wildcards, matches.
func ListsUser(entries []string, user, host string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		name, from, hasHost := strings.Cut(entry, "@")
		matched, _ := path.Match(name, user) // a malformed pattern matches nobody
		return matched && (!hasHost || MatchHost(from, host))
	})
}

// MatchHost reports whether host matches a pattern with * wildcards, in any letter case.
func MatchHost(pattern, host string) bool {
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(host))
	return matched
}
