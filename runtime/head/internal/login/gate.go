// Package login is the gate of the web port. It logs browsers in, by a link or through an OpenID Connect provider,
// tells the pages who visits, and turns away requests that other sites make or that bring credentials in the clear.
package login

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/credentials"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The paths that set or clear a cookie are at the top of the site. A cookie without a Path is for the folder
// of the page that set it, which is then the whole site and no more, under whatever path a proxy serves it.
const (
	linkPath     = "login"
	providerPath = "oidc"
	callbackPath = "oidc-callback"
	// firstPage is relative, for the same proxy.
	firstPage = "my"
)

const (
	// maxAddress leaves room for a provider's code.
	maxAddress = 8 << 10
	maxForm    = 64 << 10
	// sources forbids the browser anything but the site's own files, any script in a page, and any frame around one.
	sources = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Gate stands before the pages and the API.
type Gate struct {
	Settings    func() spec.Web
	Credentials *credentials.Keeper
	// ClusterID is the same on each head. It keeps apart the cookies of two clusters on one host.
	ClusterID string
	// API answers under /v1. It gets no cookie, and checks tokens itself.
	API http.Handler
	Log zerolog.Logger

	provider provider
	failures failures
}

// Pages is the site behind the gate.
type Pages interface {
	http.Handler
	// Refuse answers with a page that has the text.
	Refuse(w http.ResponseWriter, r *http.Request, status int, text string)
}

// denial is an error that is for the visitor to read.
type denial struct {
	status int
	text   string
}

func (d denial) Error() string { return d.text }

var inTheClear = denial{http.StatusForbidden, "Credentials are refused over plain HTTP. Use HTTPS, or a tunnel to the server's loopback."}

// call is a request at the gate.
type call struct {
	*Gate
	w        http.ResponseWriter
	r        *http.Request
	settings spec.Web
	origin   visitor.Origin
	// address is where users reach the site.
	address *url.URL
}

// Guard is the handler of a listener whose own address is own.
func (g *Gate) Guard(pages Pages, own *url.URL) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", sources)
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		settings := g.Settings()
		c := &call{Gate: g, w: w, settings: settings, origin: visitor.OriginOf(r, settings, own.Host), address: settings.Address(own)}
		guest := visitor.Visitor{Origin: c.origin}
		if settings.OIDC != nil {
			guest.ProviderLink = c.address.JoinPath(providerPath).String()
		}
		c.r = visitor.With(r, guest)
		if err := c.serve(pages); err != nil {
			d := c.denialOf(err)
			pages.Refuse(w, c.r, d.status, d.text)
		}
	})
}

func (c *call) serve(pages Pages) error {
	path := strings.TrimPrefix(c.r.URL.Path, "/")
	if c.API != nil && strings.HasPrefix(path+"/", "v1/") {
		c.r.Header.Del("Cookie")
		c.API.ServeHTTP(c.w, c.r)
		return nil
	}
	if len(c.r.RequestURI) > maxAddress {
		return denial{http.StatusRequestURITooLong, "The address is too long."}
	}
	c.r.Body = http.MaxBytesReader(c.w, c.r.Body, maxForm)
	switch path {
	case linkPath:
		return c.step(c.redeemLink)
	case providerPath:
		return c.step(c.goToProvider)
	case callbackPath:
		return c.step(c.returnFromProvider)
	}
	if err := c.checkSameSite(); err != nil {
		return err
	}
	who, err := c.identify()
	if err != nil {
		return err
	}
	pages.ServeHTTP(c.w, visitor.With(c.r, who))
	return nil
}

// checkSameSite refuses a change that a page of another origin asks for.
func (c *call) checkSameSite() error {
	var protection http.CrossOriginProtection
	// An older browser sends only Origin, which is compared with Host, and a proxy may have changed that.
	if err := protection.AddTrustedOrigin(c.address.Scheme + "://" + c.address.Host); err != nil {
		return err
	}
	if protection.Check(c.r) != nil {
		return denial{http.StatusForbidden, "This request comes from another site, and is refused."}
	}
	return nil
}

// step runs a step of a login, if a browser's window has come here on purpose.
func (c *call) step(do func() error) error {
	c.w.Header().Set("Referrer-Policy", "no-referrer") // the address holds a secret
	destination := c.r.Header.Get("Sec-Fetch-Dest")
	switch {
	case c.r.Method != http.MethodGet && c.r.Method != http.MethodHead:
		c.w.Header().Set("Allow", "GET, HEAD")
		return denial{http.StatusMethodNotAllowed, "Open this address in a browser."}
	case !c.origin.Secure:
		return inTheClear
	case c.r.Method == http.MethodHead: // something checks the link, and must not use it up
		return nil
	case c.r.Header.Get("Sec-Purpose") != "", destination != "" && destination != "document": // a prefetch, an image or a frame
		return denial{http.StatusForbidden, "Open this address in a browser's window to log in."}
	}
	return do()
}

func (c *call) redeemLink() error {
	code := c.r.URL.Query().Get("code")
	if code == "" {
		return c.redirect(firstPage) // which says how to log in
	}
	session, err := c.Credentials.Redeem(code)
	if err != nil {
		return err
	}
	return c.begin(session)
}

// redirect leaves a relative address as it is, which http.Redirect does not.
func (c *call) redirect(address string) error {
	c.w.Header().Set("Location", address)
	c.w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (c *call) denialOf(err error) denial {
	if d, ok := errors.AsType[denial](err); ok {
		return d
	}
	if refused, ok := errors.AsType[*credentials.Refused](err); ok {
		return denial{http.StatusForbidden, "The login has failed: " + refused.Cause + "."}
	}
	c.Log.Error().Err(err).Msg("cannot check a login to the dashboard")
	return denial{http.StatusServiceUnavailable, "The login cannot be checked now. The server's log says why."}
}
