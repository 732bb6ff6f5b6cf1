package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/credentials"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
)

const (
	// RemoteCalls is how many calls one user may have under way on the web port, waits and streams included.
	RemoteCalls = 64
	// lastWords is how long a call whose token has ended may take to say so.
	lastWords = time.Second
)

// remote is /v1 on the web port, where a token says who calls.
type remote struct {
	router *router
	keys   *credentials.Keeper
	calls  throttle.Connections
}

// Remote serves the routes to those who show a token. It reads no cookie, so no other site's page can call it for a user.
func (s *Server) Remote(keys *credentials.Keeper) http.Handler {
	return &remote{router: s.router, keys: keys}
}

// bearer is a call that came with a valid token.
type bearer struct {
	*remote
	secret string
	// caller holds under settings.
	caller   access.Caller
	settings *state.Settings
}

// identify looks at the token again once the configuration has changed, which a stream outlasts.
func (b *bearer) identify() (access.Caller, error) {
	settings := b.router.view().Settings
	if settings == b.settings {
		return b.caller, nil
	}
	caller, err := b.keys.Resolve(api.BearerToken, b.secret)
	if err == nil {
		b.caller, b.settings = caller, settings
	}
	return caller, err
}

func (*bearer) hungUp() bool { return false }

func (h *remote) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox") // output is the user's text
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		challenge(w, "", "this needs the header Authorization: Bearer TOKEN, and torsion token create makes a token")
		return
	}
	if !visitor.Of(r).Secure {
		answer(w, http.StatusForbidden, api.Errorf(api.Unauthorized, "a token is refused over plain HTTP, except on loopback: revoke this one, and use HTTPS"))
		return
	}
	from := &bearer{remote: h, secret: secret}
	caller, err := from.identify()
	if err != nil {
		h.router.refuse(w, request{Request: r}, err)
		return
	}
	done, allowed := h.calls.Add(caller.Name, RemoteCalls)
	if !allowed {
		h.router.refuse(w, request{Request: r}, api.Errorf(api.Busy, "%s has %d calls under way: try again", caller.Name, RemoteCalls))
		return
	}
	defer done()
	defer throttle.Protect(r.Context())()

	// A wait or a stream may last beyond the port's timeouts, but not beyond its token.
	ctx, cancel := h.keys.While(r.Context(), secret, caller)
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetWriteDeadline(time.Time{}) // fails only if closed, as do those below
	bounded := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(bounded)
		left := requestTimeout
		if tokenEnded(ctx) != nil {
			left = lastWords
		}
		_ = deadlines.SetWriteDeadline(time.Now().Add(left))
		_ = deadlines.SetReadDeadline(time.Now().Add(left))
	})
	defer func() {
		cancel()
		<-bounded // the connection may go on to another call
	}()
	h.router.ServeHTTP(w, r.WithContext(context.WithValue(ctx, callKey{}, from)))
}

// tokenEnded is why a call's token has ceased to count since the call began, or nil.
func tokenEnded(ctx context.Context) error {
	if ended, ok := errors.AsType[*credentials.Refused](context.Cause(ctx)); ok {
		return ended
	}
	return nil
}

// challenge answers as RFC 6750 says. problem is its error code, or empty if no token was shown.
func challenge(w http.ResponseWriter, problem, cause string) {
	header := `Bearer realm="torsion"`
	if problem != "" {
		header += `, error="` + problem + `"`
	}
	w.Header().Set("WWW-Authenticate", header)
	answer(w, http.StatusUnauthorized, api.Errorf(api.Unauthorized, "%s", cause))
}
