package credentials

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

// recheckEvery is how long a call that lasts may outlive its credential.
const recheckEvery = 500 * time.Millisecond

// Refused says why a secret stands for nobody, in words for whoever showed it. Any other error is the server's own.
type Refused struct{ Cause string }

func (r *Refused) Error() string { return r.Cause }

func refused(format string, args ...any) error { return &Refused{fmt.Sprintf(format, args...)} }

// makesCredentials reports whether the host is a head or a submit host.
func makesCredentials(v *state.View, host string) bool {
	h := v.Host(host)
	return v.Settings.Access.OnServer(host) || h != nil && h.Submits
}

func (k *Keeper) find(kind api.TokenKind, secret string) (records.Credential, error) {
	hash := api.HashOfSecret(secret)
	r, found, err := k.get(hash[:api.TokenIDLength])
	switch {
	case err != nil:
		return r, err
	case found && r.Kind == kind && subtle.ConstantTimeCompare([]byte(r.Hash), []byte(hash)) == 1:
	case kind == api.LoginLink:
		return r, refused("this link has been used, has expired, or was never one")
	default:
		return r, refused("this %s has been revoked, has expired, or was never one", kind)
	}
	if !k.now().Before(r.Expires) {
		return r, refused("this %s expired at %s", kind, r.Expires.Format(time.RFC3339))
	}
	return r, nil
}

// Resolve says whom a secret of that kind stands for. The caller has the rights that its maker had
// on that host and still has there, and is never Root. Nothing is committed, and a link is not used up.
func (k *Keeper) Resolve(kind api.TokenKind, secret string) (access.Caller, error) {
	r, err := k.find(kind, secret)
	if err != nil {
		return access.Caller{}, err
	}
	user, err := k.FindUser(r.User)
	if errors.Is(err, account.ErrUnknown) || err == nil && user.UID != r.UID {
		return access.Caller{}, refused("the user %s, who made this %s, no longer exists", r.User, kind)
	}
	if err != nil {
		return access.Caller{}, err
	}
	view := k.Loop.View()
	if !makesCredentials(view, r.Host) {
		return access.Caller{}, refused("%s, where this %s was made, is no longer a submit host", r.Host, kind)
	}
	c, _ := view.Settings.Access.Identify(user, r.Host)
	if r.Host == view.Site.Host && int(user.UID) == os.Geteuid() { // as on the socket
		c.Role = access.Root
	}
	if r.Provider != "" {
		c, err = throughProvider(c, r.Provider, view.Settings.Spec.Web.OIDC)
		if err != nil {
			return access.Caller{}, err
		}
	}
	c.Role = min(c.Role, access.ParseRole(r.Role), access.Manager)
	return c.Through(r.Token, r.Groups, r.Accounts), nil
}

// While is for a call that lasts. Its context ends once the secret no longer gives the rights of c, whom Resolve returned.
func (k *Keeper) While(ctx context.Context, secret string, c access.Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		tick := time.Tick(recheckEvery)
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			now, err := k.Resolve(c.Token.Kind, secret)
			if err == nil && now.Role < c.Role {
				err = refused("%s is no longer %s", c.Name, c.Role.WithArticle())
			}
			if _, gone := errors.AsType[*Refused](err); gone {
				cancel(err)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
