package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// NewWebClient calls the API on the web port, at the dashboard's address, such as https://hpc.example.org:8443/.
// config may be nil. Calls that are served only on the socket are refused.
func NewWebClient(address, token string, config *tls.Config) (*Client, error) {
	site, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token is empty, or has a blank or a character that no token has")
	}
	dial := (&tls.Dialer{Config: config}).DialContext
	port := cmp.Or(site.Port(), "443")
	switch {
	case site.Scheme == "https" && site.Host != "":
	case site.Scheme == "http" && spec.IsLoopback(site.Hostname()):
		dial = new(net.Dialer).DialContext
		port = cmp.Or(site.Port(), "80")
	default:
		return nil, fmt.Errorf("%.200q is neither an https address nor an http one on loopback", address)
	}
	return &Client{
		Patience: defaultPatience,
		Dial: func(ctx context.Context) (net.Conn, error) {
			return dial(ctx, "tcp", net.JoinHostPort(site.Hostname(), port))
		},
		prefix:  strings.TrimSuffix(strings.TrimSuffix(site.EscapedPath(), "/"), "/v1"),
		headers: "Host: " + site.Host + "\r\nAuthorization: Bearer " + token + "\r\n",
	}, nil
}
