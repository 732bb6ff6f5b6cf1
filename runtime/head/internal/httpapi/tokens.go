package httpapi

import (
	"fmt"
	"net"
	"net/url"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/credentials"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Tokens is the routes that make, list and revoke tokens and logins.
type Tokens struct {
	Keys *credentials.Keeper
	// Dashboard says how the web port stands, or is nil while it is off.
	Dashboard func() *api.WebStatus
}

func (h *Tokens) addTo(mux *router) {
	route(mux, socketOnly("POST /v1/tokens"), h.create)
	route(mux, socketOnly("POST /v1/logins"), h.login)
	list := reads("GET /v1/tokens", "List your tokens, login links and sessions", flag("all", "Everybody's. For managers."))
	route(mux, list, func(r request, _ *api.None) ([]api.Token, error) {
		return h.Keys.List(r.caller, r.URL.Query().Get("all") == "true")
	})
	route(mux, changes("POST /v1/tokens/{id}/revoke", "Revoke a token, login link or session"), func(r request, _ *api.None) (api.None, error) {
		return api.None{}, h.Keys.Revoke(r.caller, api.TokenID(r.PathValue("id")))
	})
}

// create works while the port is off, so that a portal can be set up first.
func (h *Tokens) create(r request, asked *api.NewToken) (api.IssuedToken, error) {
	issued, err := h.Keys.NewToken(r.caller, *asked)
	if err != nil {
		return issued, err
	}
	address, warning := webAddress(h.Dashboard(), r.view.Settings.Spec.Web)
	issued.Warning = warning
	if address != "" {
		issued.URL = address + "v1/"
	}
	return issued, nil
}

func (h *Tokens) login(r request, _ *api.None) (api.IssuedToken, error) {
	address, warning := webAddress(h.Dashboard(), r.view.Settings.Spec.Web)
	if address == "" {
		return api.IssuedToken{}, api.Errorf(api.BadState, "%s", warning)
	}
	issued, err := h.Keys.NewLink(r.caller)
	if err != nil {
		return issued, err
	}
	issued.URL = address + "login?code=" + issued.Secret
	issued.Warning = warning
	return issued, nil
}

// webAddress is where the web port takes credentials. It is empty if the port is off. The warning says what is in the way.
func webAddress(status *api.WebStatus, settings spec.Web) (address, warning string) {
	if status == nil {
		return "", "this cluster serves neither a dashboard nor the API on a port: web.listen is not set"
	}
	site, err := url.Parse(status.URL)
	if status.Error != "" || err != nil {
		return "", "the server cannot serve web.listen: " + status.Error
	}
	if site.Scheme == "https" || spec.IsLoopback(site.Hostname()) {
		return status.URL, ""
	}
	const plain = "is plain HTTP, over which logins and tokens are refused except on loopback. An administrator can set web.tls"
	host, _, _ := net.SplitHostPort(settings.Listen) // the server listens there
	if settings.URL != "" || host != "" && !net.ParseIP(host).IsUnspecified() {
		return status.URL, status.URL + " " + plain
	}
	port := site.Port()
	tunnel := fmt.Sprintf("ssh -L %s:127.0.0.1:%s %s", port, port, site.Hostname())
	return "http://127.0.0.1:" + port + "/", fmt.Sprintf("%s %s. Until then, go through a tunnel: %s", status.URL, plain, tunnel)
}
