package spec

import (
	"path"
	"slices"
	"strings"
)

// ACL says who may submit to a queue. A nil list admits everyone and an empty
// one nobody; a job must pass all three, unless UserOrGroup is set.
type ACL struct {
	Users  []string `json:"users,omitzero"`
	Groups []string `json:"groups,omitzero"`
	Hosts  []string `json:"hosts,omitzero"`
	// An ignored list is kept, but admits everyone.
	IgnoreUsers  bool `json:"ignoreUsers,omitempty"`
	IgnoreGroups bool `json:"ignoreGroups,omitempty"`
	IgnoreHosts  bool `json:"ignoreHosts,omitempty"`
	// UserOrGroup makes either of those two lists enough, where both are in force.
	UserOrGroup bool `json:"userOrGroup,omitempty"`
}

// EitherSuffices reports whether a user who passes the list of users or that of groups need not pass the other.
func (a ACL) EitherSuffices() bool {
	return a.UserOrGroup && a.Users != nil && !a.IgnoreUsers && a.Groups != nil && !a.IgnoreGroups
}

// AdmitsUser reports whether user, submitting from host, passes the list of users in the cluster s.
func (a ACL) AdmitsUser(s *Spec, user, host string) bool {
	return a.Users == nil || a.IgnoreUsers || s.ListsUser(a.Users, user, host)
}

// AdmitsGroup reports whether any of the groups passes the list of groups.
func (a ACL) AdmitsGroup(groups ...string) bool {
	return a.Groups == nil || a.IgnoreGroups || slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(a.Groups, g) })
}

// AdmitsHost reports whether host passes the list of hosts.
func (a ACL) AdmitsHost(host string) bool {
	return a.Hosts == nil || a.IgnoreHosts || slices.ContainsFunc(a.Hosts, func(p string) bool { return MatchHost(p, host) })
}

// MatchHost reports whether host matches a pattern with * wildcards, in any letter case.
func MatchHost(pattern, host string) bool {
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(host))
	return matched
}
