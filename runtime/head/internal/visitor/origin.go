package visitor

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Origin is how a request has come.
type Origin struct {
	// OnLoopback is whether the browser is on the server's host, or at the end of a tunnel to it.
	OnLoopback bool
	// HTTPS is whether the browser uses it, to the server or to a proxy.
	HTTPS bool
	// Secure is whether the request may carry credentials: no network has seen it in the clear.
	Secure bool
	// Network is the browser's, for limits. See NetworkOf.
	Network netip.Prefix
}

// NetworkOf is the addresses that count as one client: an IPv4 address, or an IPv6 host's subnet.
// It is the zero prefix for a text that is no address.
func NetworkOf(hostAndPort string) netip.Prefix {
	address, err := netip.ParseAddr(hostOf(hostAndPort))
	if err != nil {
		return netip.Prefix{}
	}
	address = address.Unmap()
	network, _ := address.Prefix(min(64, address.BitLen())) // the length is valid
	return network
}

// hostOf drops a port and the brackets of IPv6, where there are any.
func hostOf(hostAndPort string) string {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		return strings.Trim(hostAndPort, "[]")
	}
	return host
}

func isElsewhere(hostAndPort string) bool { return !spec.IsLoopback(hostOf(hostAndPort)) }

// OriginOf believes the headers of a peer on loopback, and of no other. ownHost is the name and port of the listener.
func OriginOf(r *http.Request, settings spec.Web, ownHost string) Origin {
	encrypted := r.TLS != nil
	if isElsewhere(r.RemoteAddr) {
		return Origin{HTTPS: encrypted, Secure: encrypted, Network: NetworkOf(r.RemoteAddr)}
	}
	f := forwardingOf(r)
	expectsProxy := behindProxy(settings)
	// Whoever owns another name can point it at 127.0.0.1, and their scripts could then read the pages.
	foreign := func(host string) bool { return isElsewhere(host) && !strings.EqualFold(host, ownHost) }
	unknownClient := len(f.clients) == 0 && f.proxied
	near := !unknownClient && !slices.ContainsFunc(f.clients, isElsewhere) && !foreign(r.Host) && !slices.ContainsFunc(f.hosts, foreign)

	// Unless told otherwise nginx passes on the browser's own headers, so their word for loopback opens no page.
	o := Origin{OnLoopback: near && !expectsProxy && !f.likeNginx, HTTPS: encrypted || expectsProxy, Network: NetworkOf(r.RemoteAddr)}
	if len(f.schemes) > 0 {
		o.HTTPS = !slices.ContainsFunc(f.schemes, func(scheme string) bool { return !strings.EqualFold(scheme, "https") })
	}
	if len(f.clients) > 0 {
		o.Network = NetworkOf(f.clients[len(f.clients)-1]) // the browser may have made up the others
	}
	o.Secure = o.HTTPS || near
	return o
}

// behindProxy reports whether web.url can only be the address of a proxy. One that adds no header looks like
// a browser on this host, so nobody is then taken for that.
func behindProxy(settings spec.Web) bool {
	public, err := url.Parse(settings.URL)
	if err != nil || public.Scheme != "https" || spec.IsLoopback(public.Hostname()) {
		return false
	}
	return settings.TLS == nil || !isElsewhere(settings.Listen)
}

// forwarding is what proxies say of a request.
type forwarding struct {
	proxied, likeNginx      bool
	clients, hosts, schemes []string
}

func forwardingOf(r *http.Request) forwarding {
	f := forwarding{
		clients: listed(r, "X-Real-Ip"),
		hosts:   listed(r, "X-Forwarded-Host"),
		schemes: listed(r, "X-Forwarded-Proto"),
	}
	hops := listed(r, "Forwarded")
	for _, hop := range hops {
		for pair := range strings.SplitSeq(hop, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
			value = strings.Trim(value, `"`)
			switch strings.ToLower(name) {
			case "for":
				f.clients = append(f.clients, value)
			case "host":
				f.hosts = append(f.hosts, value)
			case "proto":
				f.schemes = append(f.schemes, value)
			}
		}
	}
	f.clients = append(f.clients, listed(r, "X-Forwarded-For")...) // last, as the one that most proxies write
	// A bare proxy_pass of nginx adds no header, but asks as no browser does.
	f.likeNginx = !r.ProtoAtLeast(1, 1) && strings.EqualFold(r.Header.Get("Connection"), "close")
	f.proxied = f.likeNginx || len(hops)+len(f.hosts)+len(f.schemes) > 0 || r.Header.Get("Via") != ""
	return f
}

// listed is the items of a header that may be repeated, or hold several with commas.
func listed(r *http.Request, header string) (items []string) {
	for _, line := range r.Header.Values(header) {
		for item := range strings.SplitSeq(line, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}
