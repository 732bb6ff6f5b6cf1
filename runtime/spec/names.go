package spec

import (
	"path"
	"slices"
	"strings"
)

// A directory may give users names like alice@ad.example.org, while TORQUE's lists have user@host.
// So what follows an entry's only "@" is a host if it has a wildcard or is one of the cluster's, and else a domain.

// CutHost splits user@host at its last "@".
func CutHost(text string) (name, host string, found bool) {
	i := strings.LastIndexByte(text, '@')
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+1:], true
}

// HasHost reports whether name is a server host, a submit host or a node, in any letter case.
func (s *Spec) HasHost(name string) bool {
	name = strings.ToLower(name)
	covers := func(pattern string) bool {
		pattern = strings.ToLower(pattern)
		fixed, _, _ := strings.Cut(pattern, "[")
		mayCover := strings.HasPrefix(name, fixed) || strings.Contains(fixed, ",")
		return mayCover && slices.Contains(ExpandHosts(pattern), name)
	}
	for pattern := range s.Nodes {
		if covers(pattern) {
			return true
		}
	}
	return slices.ContainsFunc(s.Server.Hosts, covers) || slices.ContainsFunc(s.Server.SubmitHosts, covers)
}

// IsDomain reports whether what follows the "@" of a name can only be a directory's domain:
// it has a dot and no wildcard, and is neither a host of the cluster nor one with a domain added.
func (s *Spec) IsDomain(text string) bool {
	short, _, dotted := strings.Cut(text, ".")
	return dotted && !strings.Contains(text, "*") && !s.HasHost(text) && !s.HasHost(short)
}

// ListsUser reports whether an entry, "user" or "user@host" with * wildcards, gives its right to user on host.
func (s *Spec) ListsUser(entries []string, user, host string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		name, from, qualified := CutHost(entry)
		if !qualified {
			return matchName(entry, user)
		}
		if matchName(name, user) && MatchHost(from, host) {
			return true
		}
		return !strings.Contains(name, "@") && !strings.Contains(from, "*") && matchName(entry, user) && !s.HasHost(from)
	})
}

// ListsUser is Spec.ListsUser for a list that gives no right, such as that of qstat -u. It takes either reading of an entry.
func ListsUser(entries []string, user, host string) bool {
	var noHosts Spec
	return noHosts.ListsUser(entries, user, host)
}

// matchName takes the backslash of DOMAIN\name as it is.
func matchName(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, `\`, `\\`), name) // a malformed pattern matches nobody
	return matched
}

// GroupAmong reads TORQUE's group@host as the one of a user's groups that it names. Any other text it returns as it is.
func (s *Spec) GroupAmong(text string, groups []string) string {
	name, host, qualified := CutHost(text)
	if !qualified || slices.Contains(groups, text) || !slices.Contains(groups, name) {
		return text
	}
	if s.IsDomain(host) && !strings.Contains(name, "@") {
		return text
	}
	return name
}
