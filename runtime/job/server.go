package job

import (
	"net/netip"
	"slices"
	"strings"
)

// NamesServer reports whether the server in a job id or a destination, as a user typed it, means the
// one that is known by these names. Case, domain and port do not count. No name and localhost always do.
func NamesServer(typed string, names ...string) bool {
	host := shortHost(typed)
	if typed == "" || host == "localhost" {
		return true
	}
	return host != "" && slices.ContainsFunc(names, func(name string) bool { return shortHost(name) == host })
}

// shortHost is a host's name in lower case, without domain and port. An IP address stays whole.
func shortHost(name string) string {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.String()
	}
	name, _, _ = strings.Cut(name, ":")
	if _, err := netip.ParseAddr(name); err != nil {
		name, _, _ = strings.Cut(name, ".")
	}
	return strings.ToLower(name)
}
