package spec

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Web says where the server shows its dashboard and metrics.
type Web struct {
	Listen string  `json:"listen,omitempty"`
	TLS    *WebTLS `json:"tls,omitempty"`
	// URL is where users reach the dashboard, if not at the server host's own name and port.
	URL  string   `json:"url,omitempty"`
	OIDC *WebOIDC `json:"oidc,omitempty"`
}

// Address is where users reach a listener whose own address is own. Its path ends in a slash.
func (w Web) Address(own *url.URL) *url.URL {
	public, err := url.Parse(strings.TrimRight(w.URL, "/") + "/")
	if w.URL == "" || err != nil { // the check of the files refuses the latter
		return own
	}
	return public
}

// WebOIDC is an OpenID Connect provider, and how its users map to local accounts.
type WebOIDC struct {
	Issuer           string   `json:"issuer"`
	ClientID         string   `json:"clientID"`
	ClientSecretFile string   `json:"clientSecretFile"`
	Claim            string   `json:"claim"`
	Domain           string   `json:"domain,omitempty"`
	Scopes           []string `json:"scopes"`
	MinUID           uint32   `json:"minUID"`
	ManagerRights    bool     `json:"managerRights"`
}

// EmailClaim is the claim that counts only if the provider has verified it.
const EmailClaim = "email"

// maxWebAddress bounds web.url and the issuer.
const maxWebAddress = 500

// IsLoopback reports whether a host name or an IP address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	if err == nil {
		return address.Unmap().IsLoopback()
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// WebTLS names files on the server hosts.
type WebTLS struct {
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
}

func (c *checker) checkWeb() {
	w, here := c.Web, c.at("web")
	if w.Listen == "" {
		if w.TLS != nil {
			here.at("tls").errorf("has no effect without web.listen")
		}
		if w.URL != "" {
			here.at("url").errorf("has no effect without web.listen")
		}
		if w.OIDC != nil {
			here.at("oidc").errorf("has no effect without web.listen")
		}
		return
	}
	host, text, err := net.SplitHostPort(w.Listen)
	port, portErr := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || portErr != nil:
		here.at("listen").errorf(`%.80q is not an address and a port, such as "127.0.0.1:8080", or ":8080" for every interface`, w.Listen)
	case port != 0 && int(port) == c.Server.Port:
		here.at("listen").errorf("port %d is server.port, where the moms connect: choose another", port)
	}
	if w.URL != "" {
		here.at("url").checkLoginAddress(w.URL)
	}
	if w.OIDC == nil {
		return
	}
	oidc := here.at("oidc")
	oidc.at("issuer").checkLoginAddress(w.OIDC.Issuer)
	if w.OIDC.Claim == EmailClaim && w.OIDC.Domain == "" {
		oidc.at("claim").errorf("needs web.oidc.domain, or alice@ any domain would be the account alice")
	}
	if w.URL == "" && w.TLS == nil && !IsLoopback(host) {
		oidc.errorf("logins are refused over plain HTTP: set web.tls, or web.url to the address of an HTTPS proxy")
	}
}

// checkLoginAddress is for an address to which credentials are sent.
func (p place) checkLoginAddress(text string) {
	u, err := url.Parse(text)
	switch {
	case len(text) > maxWebAddress:
		p.errorf("is longer than %d bytes", maxWebAddress)
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		p.errorf(`%.80q is not an address such as "https://hpc.example.org/"`, text)
	case u.User != nil || strings.ContainsAny(text, "?#; "):
		p.errorf("must have no user, query, fragment, semicolon or space")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		p.errorf("must begin with https://, since credentials are refused over plain HTTP except on loopback")
	}
}
