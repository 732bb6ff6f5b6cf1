package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	providerTimeout = 10 * time.Second
	// maxProviderCalls is how many logins may wait for the provider. Each holds one of the port's connections.
	maxProviderCalls = 32
	maxAnswer        = 1 << 20
	maxSecret        = 4 << 10
	rediscoverAfter  = time.Hour
)

// client is the site as the provider knows it.
type client struct {
	settings *spec.WebOIDC
	callback string
}

// provider speaks OpenID Connect. It calls out only during a login, and holds no lock meanwhile.
type provider struct {
	calls atomic.Int32

	mu         sync.Mutex
	issuer     string
	known      *oidc.Provider
	discovered time.Time
}

// call runs a conversation with the provider, within the limits.
func (p *provider) call(ctx context.Context, issuer string, talk func(context.Context, *oidc.Provider) error) error {
	waiting := p.calls.Add(1)
	defer p.calls.Add(-1)
	if waiting > maxProviderCalls {
		return fmt.Errorf("%d logins wait for %s already", maxProviderCalls, issuer)
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	ctx = oidc.ClientContext(ctx, &http.Client{Transport: carefulTransport{}, Timeout: providerTimeout})
	known, err := p.discover(ctx, issuer)
	if err != nil {
		return fmt.Errorf("discover %s: %.300s", issuer, err.Error()) // the provider's answer may be long
	}
	return talk(ctx, known)
}

func (p *provider) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	p.mu.Lock()
	known := p.known
	current := p.issuer == issuer && time.Since(p.discovered) < rediscoverAfter
	p.mu.Unlock()
	if current {
		return known, nil
	}
	known, err := oidc.NewProvider(ctx, issuer)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.issuer = issuer
	p.known = known
	p.discovered = time.Now()
	return known, nil
}

func (c client) config(known *oidc.Provider) *oauth2.Config {
	others := slices.DeleteFunc(slices.Clone(c.settings.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
	return &oauth2.Config{
		ClientID: c.settings.ClientID, Endpoint: known.Endpoint(), RedirectURL: c.callback,
		Scopes: append([]string{oidc.ScopeOpenID}, others...),
	}
}

// loginAddress is where the browser goes to log in.
func (p *provider) loginAddress(ctx context.Context, c client, a attempt) (address string, err error) {
	err = p.call(ctx, c.settings.Issuer, func(_ context.Context, known *oidc.Provider) error {
		address = c.config(known).AuthCodeURL(a.state(), oidc.Nonce(a.nonce()), oauth2.S256ChallengeOption(a.verifier()))
		parsed, err := url.Parse(address)
		if err != nil {
			return err
		}
		return checkEncrypted(parsed)
	})
	return address, err
}

// claimsOf exchanges the code that the browser has brought back for an ID token, and verifies that.
func (p *provider) claimsOf(ctx context.Context, c client, a attempt, code string) (said claims, err error) {
	secret, err := readSecret(c.settings.ClientSecretFile)
	if err != nil {
		return nil, fmt.Errorf("web.oidc.clientSecretFile: %w", err)
	}
	err = p.call(ctx, c.settings.Issuer, func(ctx context.Context, known *oidc.Provider) error {
		config := c.config(known)
		config.ClientSecret = secret
		tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(a.verifier()))
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may repeat the secret
			return fmt.Errorf("the provider refuses the code or the client: status %d, %.60q", refused.Response.StatusCode, refused.ErrorCode)
		}
		if err != nil {
			return err
		}
		signed, _ := tokens.Extra("id_token").(string) // a missing one does not verify
		token, err := known.Verifier(&oidc.Config{ClientID: c.settings.ClientID}).Verify(ctx, signed)
		if err != nil {
			return err
		}
		if token.Nonce != a.nonce() {
			return errors.New("the ID token is for another login")
		}
		return token.Claims(&said)
	})
	if party := said.text("azp"); err == nil && party != "" && party != c.settings.ClientID {
		return nil, fmt.Errorf("the ID token was issued to the client %.80q", party)
	}
	return said, err
}

func readSecret(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSecret {
		return "", fmt.Errorf("%s is no file of up to %d bytes", path, maxSecret)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if secret == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return secret, nil
}

func checkEncrypted(u *url.URL) error {
	if u.Scheme == "https" || u.Scheme == "http" && spec.IsLoopback(u.Hostname()) {
		return nil
	}
	return fmt.Errorf("the provider names an address at %.80q that is not HTTPS", u.Host)
}

// carefulTransport sends nothing in the clear, wherever the provider points, and cuts long answers short.
type carefulTransport struct{}

func (carefulTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := checkEncrypted(r.URL); err != nil {
		return nil, err
	}
	answer, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	answer.Body = http.MaxBytesReader(nil, answer.Body, maxAnswer)
	return answer, nil
}
