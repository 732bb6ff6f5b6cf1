package login

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/credentials"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
)

// cookie is one of the two that the site sets.
type cookie string

const (
	sessionCookie cookie = "session"
	// attemptCookie ties a provider's answer to the browser that went there.
	attemptCookie cookie = "oidc"
)

// nameOf is particular to the cluster, since a browser sends a host's cookies to all of its ports.
func (c *call) nameOf(which cookie) string {
	sum := sha256.Sum256([]byte(c.ClusterID))
	return fmt.Sprintf("torsion_%s_%x", which, sum[:4])
}

func (c *call) read(which cookie) string {
	found, err := c.r.Cookie(c.nameOf(which))
	if err != nil {
		return ""
	}
	return found.Value
}

// set uses Lax, because a strict cookie would not follow the redirect after a click on another site.
func (c *call) set(which cookie, value string, lifetime time.Duration) {
	http.SetCookie(c.w, &http.Cookie{
		Name: c.nameOf(which), Value: value, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: c.origin.HTTPS, SameSite: http.SameSiteLaxMode,
	})
}

func (c *call) clear(which cookie) { c.set(which, "", -time.Second) }

// begin gives the browser a session.
func (c *call) begin(session api.IssuedToken) error {
	c.set(sessionCookie, session.Secret, session.Expires.Sub(session.Created))
	return c.redirect(firstPage)
}

// identify takes a session that has ended for none.
func (c *call) identify() (visitor.Visitor, error) {
	who := visitor.Of(c.r)
	secret := c.read(sessionCookie)
	if secret == "" {
		return who, nil
	}
	if !c.origin.Secure {
		return who, inTheClear
	}
	caller, err := c.Credentials.Resolve(api.BrowserSession, secret)
	if _, ended := errors.AsType[*credentials.Refused](err); ended {
		return who, nil
	}
	if err != nil {
		return who, err
	}
	who.LoggedIn = true
	who.Caller = caller
	who.LogOut = func() error {
		c.clear(sessionCookie)
		return c.Credentials.Revoke(caller, caller.Token.ID)
	}
	return who, nil
}
