package mail

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Settings is what a message is sent with.
type Settings struct {
	spec.Mail
	// Server is the server's name, and Host this machine's.
	Server string
	Host   HostName
	// Review, if set, is the lines that end a letter about a finished job.
	Review func(id string) []string
}

// HostName is a machine's name, with its domain if that is known.
type HostName string

// FindHostName looks for this machine's qualified name: in its declared name, its host name, /etc/hosts and /etc/mailname.
func FindHostName(ctx context.Context, declared string) HostName {
	own, _ := os.Hostname()
	mailName, _ := os.ReadFile("/etc/mailname")
	for _, name := range []string{declared, own, inHostsFile(ctx, declared), inHostsFile(ctx, own), string(mailName)} {
		name = strings.TrimSuffix(strings.TrimSpace(name), ".")
		if isQualified(name) {
			return HostName(name)
		}
	}
	return HostName(declared)
}

// inHostsFile is a name's canonical form. It asks no name server, which could keep the mail waiting.
func inHostsFile(ctx context.Context, name string) string {
	offline := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}
	canonical, _ := offline.LookupCNAME(ctx, name)
	return canonical
}

func isQualified(name string) bool {
	return strings.Contains(name, ".") && net.ParseIP(name) == nil && !strings.HasPrefix(name, "localhost.") && !strings.ContainsAny(name, " \t\r\n")
}

// qualify puts another host of the cluster in this one's domain.
func (h HostName) qualify(other string) string {
	_, domain, _ := strings.Cut(string(h), ".")
	if !isQualified(string(h)) || !strings.Contains(domain, ".") || strings.Contains(other, ".") || other == "localhost" {
		return other
	}
	return other + "." + domain
}

// senderDomain always has a dot, since relays refuse a sender without one.
func (s Settings) senderDomain() string {
	switch {
	case s.Domain != "":
		return s.Domain
	case isQualified(s.Server):
		return s.Server
	case isQualified(string(s.Host)):
		return string(s.Host)
	}
	return string(s.Host) + ".localdomain"
}

// greeting is the name for EHLO. A host without a qualified one gives its address, as RFC 5321 says in 4.1.4.
func (s Settings) greeting(ctx context.Context) (string, error) {
	switch {
	case isQualified(string(s.Host)):
		return string(s.Host), nil
	case isQualified(s.Domain):
		return string(s.Host) + "." + s.Domain, nil
	}
	// Connecting a UDP socket sends nothing, and shows which address leads to the relay.
	conn, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(s.Relay.Host, strconv.Itoa(s.Relay.Port)))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	ip := conn.LocalAddr().(*net.UDPAddr).IP
	if ip.To4() == nil {
		return "[IPv6:" + ip.String() + "]", nil
	}
	return "[" + ip.String() + "]", nil
}
