package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	// TokenPrefix begins every token, so that a scanner can find one that has leaked.
	TokenPrefix = "torsion_"
	// TokenIDLength is how much of its secret's hash names a token, link or session.
	TokenIDLength = 16
)

// HashOfSecret is what the server keeps of one.
func HashOfSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// TokenID is the id of a token. Any other text is returned as it is, so it may be given either.
func TokenID(text string) string {
	if !strings.HasPrefix(text, TokenPrefix) {
		return text
	}
	return HashOfSecret(text)[:TokenIDLength]
}

// TokenKind is what a secret is good for.
type TokenKind string

// The kinds.
const (
	// BearerToken is for the API on the web port.
	BearerToken TokenKind = "token"
	// LoginLink is exchanged once for a BrowserSession.
	LoginLink TokenKind = "link"
	// BrowserSession is the cookie of the dashboard.
	BrowserSession TokenKind = "session"
)

// Token describes a token, a login link or a browser's session. It has no secret.
type Token struct {
	ID   string    `json:"id"`
	Kind TokenKind `json:"kind"`
	Name string    `json:"name,omitempty"`
	// User and Host are its maker, whose rights on that host it has at most.
	User     string    `json:"user"`
	Host     string    `json:"host"`
	ReadOnly bool      `json:"readOnly,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`
}

// NewToken asks for a token.
type NewToken struct {
	// Name tells it from the user's others in a list.
	Name string `json:"name,omitempty"`
	// Lifetime is 30 days if zero.
	Lifetime resource.Duration `json:"lifetime,omitempty"`
	ReadOnly bool              `json:"readOnly,omitempty"`
}

// IssuedToken has the only copy of a secret.
type IssuedToken struct {
	Token
	Secret string `json:"secret"`
	// URL is that of the API for a token, and the link itself for a login.
	URL string `json:"url,omitempty"`
	// Warning says what keeps it from being used from another host, if anything.
	Warning string `json:"warning,omitempty"`
}

// CreateToken is torsion token create. It works only on the socket of a submit or server host, as does Login.
func (c *Client) CreateToken(ctx context.Context, t NewToken) (IssuedToken, error) {
	return Call[IssuedToken](ctx, c, "POST", "/v1/tokens", &t)
}

// Login is torsion login.
func (c *Client) Login(ctx context.Context) (IssuedToken, error) {
	return Call[IssuedToken](ctx, c, "POST", "/v1/logins", &None{})
}

// Tokens lists the caller's tokens, links and sessions, oldest first. With all, a manager gets everybody's.
func (c *Client) Tokens(ctx context.Context, all bool) ([]Token, error) {
	if all {
		return Get[[]Token](ctx, c, "/v1/tokens?all=true")
	}
	return Get[[]Token](ctx, c, "/v1/tokens")
}

// RevokeToken ends a token, link or session.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return post(ctx, c, "/v1/tokens/"+url.PathEscape(id)+"/revoke", None{})
}
