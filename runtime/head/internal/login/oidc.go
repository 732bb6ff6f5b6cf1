package login

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// attemptLifetime is how long a user may take at the provider.
	attemptLifetime = 10 * time.Minute
	maxClaim        = 256
)

var noProvider = denial{http.StatusNotFound, "This site has no identity provider."}

// attempt is a secret that only the browser keeps during a login at the provider. All else follows from it,
// so a login costs the server no memory, and may end on another head.
type attempt string

func (a attempt) state() string    { return a.derive("state") }
func (a attempt) nonce() string    { return a.derive("nonce") }
func (a attempt) verifier() string { return a.derive("verifier") }

func (a attempt) derive(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + string(a)))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func (c *call) client() client {
	return client{settings: c.settings.OIDC, callback: c.address.JoinPath(callbackPath).String()}
}

func (c *call) goToProvider() error {
	return c.withProvider(func() error {
		a := attempt(rand.Text())
		address, err := c.provider.loginAddress(c.r.Context(), c.client(), a)
		if err != nil {
			return c.providerFailed(err)
		}
		c.set(attemptCookie, string(a), attemptLifetime)
		return c.redirect(address)
	})
}

func (c *call) returnFromProvider() error {
	return c.withProvider(func() error {
		a := attempt(c.read(attemptCookie))
		answer := c.r.URL.Query()
		if a == "" || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(a.state())) != 1 {
			return denial{http.StatusBadRequest, "This login was not begun in this browser, or took too long. Begin again."}
		}
		c.clear(attemptCookie)
		if answer.Get("code") == "" {
			return denial{http.StatusForbidden, fmt.Sprintf("The identity provider has refused the login (%.60s).", answer.Get("error"))}
		}
		said, err := c.provider.claimsOf(c.r.Context(), c.client(), a, answer.Get("code"))
		if err != nil {
			return c.providerFailed(err)
		}
		return c.admit(said)
	})
}

// withProvider runs a step that may call the provider, unless this client has failed too often.
func (c *call) withProvider(do func() error) error {
	if c.settings.OIDC == nil {
		return noProvider
	}
	if c.failures.tooMany(c.origin.Network, time.Now()) {
		c.w.Header().Set("Retry-After", fmt.Sprint(failureWindow.Seconds()))
		return denial{http.StatusTooManyRequests, "Too many logins from your address have failed. Try again in a minute."}
	}
	err := do()
	if err != nil {
		c.failures.add(c.origin.Network, time.Now())
	}
	return err
}

func (c *call) providerFailed(err error) error {
	c.Log.Warn().Err(err).Stringer("from", c.origin.Network).Msg("a login through the identity provider has failed")
	return denial{http.StatusBadGateway, "The identity provider did not confirm the login. The server's log says why. torsion login works without it."}
}

// admit begins a session for the local account that the provider has vouched for.
func (c *call) admit(said claims) error {
	oidc := c.settings.OIDC
	name, err := said.accountName(oidc)
	if err != nil {
		return err
	}
	session, err := c.Credentials.NewSession(name, oidc)
	if err != nil {
		return err
	}
	return c.begin(session)
}

func notAdmitted(format string, args ...any) error {
	return denial{http.StatusForbidden, "The login has failed: " + fmt.Sprintf(format, args...) + "."}
}

// claims is what an ID token says, by name.
type claims map[string]json.RawMessage

// text is "" for a claim that is missing or no string.
func (c claims) text(name string) string {
	var text string
	if json.Unmarshal(c[name], &text) != nil {
		return ""
	}
	return text
}

func (c claims) accountName(oidc *spec.WebOIDC) (string, error) {
	name := c.text(oidc.Claim)
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if name == "" || len(name) > maxClaim || strings.ContainsFunc(name, unprintable) {
		return "", notAdmitted("the identity provider has sent no name in the claim %q", oidc.Claim)
	}
	verified := string(c["email_verified"]) == "true" || c.text("email_verified") == "true" // some providers quote it
	if oidc.Claim == spec.EmailClaim && !verified {
		return "", notAdmitted("the identity provider has not verified the address %q", name)
	}
	if oidc.Domain == "" {
		return name, nil
	}
	local, domain, _ := strings.Cut(name, "@")
	// Equal lengths, since Unicode folds the Kelvin sign to k.
	if local == "" || len(domain) != len(oidc.Domain) || !strings.EqualFold(domain, oidc.Domain) {
		return "", notAdmitted("%q is not of the domain %s", name, oidc.Domain)
	}
	return local, nil
}
