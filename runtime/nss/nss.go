// Package nss connects to hosts by the names that the machine's other programs know them by.
// A static program reads only /etc/hosts and DNS, and would miss a name in NIS, LDAP or sssd.
package nss

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	// lookupTimeout allows for a first name server that is down.
	lookupTimeout = 15 * time.Second
	// addressTimeout is how long an address gets if there are more to try.
	addressTimeout = 2 * time.Second
)

// Dial opens a TCP connection to host:port.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ips := lookUp(ctx, host)
	if len(ips) == 0 {
		// Go's resolver stands in where there is no getent, and says why a name is unknown.
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	var first error
	for i, ip := range ips {
		var dialer net.Dialer
		if i < len(ips)-1 {
			dialer.Timeout = addressTimeout
		}
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), port))
		if err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// lookUp lists a name's addresses in the C library's order. It finds none for what is an address already.
func lookUp(ctx context.Context, host string) (ips []netip.Addr) {
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "getent", "ahosts", "--", host)
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output() // a failure prints no address
	for line := range strings.Lines(string(output)) {
		word, _, _ := strings.Cut(line, " ")
		ip, err := netip.ParseAddr(word)
		if err == nil && !slices.Contains(ips, ip) {
			ips = append(ips, ip)
		}
	}
	return ips
}
