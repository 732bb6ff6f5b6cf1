package credentials

import (
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// nobodyUID is the account that stands for unknown users.
const nobodyUID = 65534

// NewSession is for a user whom an identity provider vouched for. It has their rights on this head, as far as the settings allow.
// The error is a *Refused if the name is no ordinary account's.
func (k *Keeper) NewSession(name string, oidc *spec.WebOIDC) (api.IssuedToken, error) {
	user, err := k.FindUser(name)
	if errors.Is(err, account.ErrUnknown) {
		return api.IssuedToken{}, refused("the cluster has no account %.80q", name)
	}
	if err != nil {
		return api.IssuedToken{}, err
	}
	view := k.Loop.View()
	c, _ := view.Settings.Access.Identify(user, view.Site.Host)
	c, err = throughProvider(c, providerOf(oidc), oidc)
	if err != nil {
		return api.IssuedToken{}, err
	}
	r := recordOf(c, api.Token{Kind: api.BrowserSession, Name: "OIDC"})
	r.Provider = providerOf(oidc)
	k.changing.Lock()
	defer k.changing.Unlock()
	return k.issue(c, r, SessionLifetime, nil)
}

// providerOf is the settings that decide who is taken for whom. Under others, a session may be the wrong person's.
func providerOf(oidc *spec.WebOIDC) string {
	return fmt.Sprintf("%q", []string{oidc.Issuer, oidc.ClientID, oidc.Claim, oidc.Domain})
}

// throughProvider is what the settings in force leave of a caller for whom that provider vouched.
func throughProvider(c access.Caller, provider string, oidc *spec.WebOIDC) (access.Caller, error) {
	switch {
	case oidc == nil || provider != providerOf(oidc):
		return access.Caller{}, refused("web.oidc has changed since you logged in")
	case c.UID == 0 || c.UID < oidc.MinUID || c.UID == nobodyUID:
		return access.Caller{}, refused("%q is a system account", c.Name)
	case !oidc.ManagerRights:
		c.Role = access.User
	}
	return c, nil
}
