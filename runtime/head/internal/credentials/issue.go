package credentials

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// How long each kind lasts.
const (
	LinkLifetime     = 5 * time.Minute
	SessionLifetime  = 12 * time.Hour
	TokenLifetime    = 30 * 24 * time.Hour
	MaxTokenLifetime = 366 * 24 * time.Hour
)

const (
	// perUser bounds each kind. One more token is refused; one more link or session ends the oldest.
	perUser = 50
	maxName = 64
	// maxNames bounds the groups and the accounts of a record, which must fit the store.
	maxNames = 2000
)

// NewToken makes a token for a caller whom a kernel vouched for. The answer has no URL.
func (k *Keeper) NewToken(c access.Caller, asked api.NewToken) (api.IssuedToken, error) {
	lifetime := cmp.Or(asked.Lifetime.Std(), TokenLifetime)
	if asked.Lifetime < 0 || int64(asked.Lifetime) > int64(MaxTokenLifetime/time.Second) {
		return api.IssuedToken{}, refusal.Errorf(refusal.BadValue, "a token lasts from one second to %d days", MaxTokenLifetime/(24*time.Hour))
	}
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if utf8.RuneCountInString(asked.Name) > maxName || strings.ContainsFunc(asked.Name, unprintable) {
		return api.IssuedToken{}, refusal.Errorf(refusal.BadValue, "a token's name has up to %d printable characters", maxName)
	}
	return k.issueTo(c, api.Token{Kind: api.BearerToken, Name: asked.Name, ReadOnly: asked.ReadOnly}, lifetime)
}

// NewLink makes the secret of a login link for a caller whom a kernel vouched for. The answer has no URL.
func (k *Keeper) NewLink(c access.Caller) (api.IssuedToken, error) {
	return k.issueTo(c, api.Token{Kind: api.LoginLink}, LinkLifetime)
}

func (k *Keeper) issueTo(c access.Caller, t api.Token, lifetime time.Duration) (api.IssuedToken, error) {
	if c.Remote() {
		return api.IssuedToken{}, refusal.Errorf(refusal.Unauthorized, "a token or session cannot make another: run the command on a submit host")
	}
	if !makesCredentials(k.Loop.View(), c.Host) {
		return api.IssuedToken{}, refusal.Errorf(refusal.Unauthorized, "tokens and logins are made on a submit host or a head, and %s is a compute node", c.Host)
	}
	// Each use looks the user up here, so a credential for one who is unknown here would never work.
	known, err := k.FindUser(c.Name)
	if errors.Is(err, account.ErrUnknown) || err == nil && known.UID != c.UID {
		return api.IssuedToken{}, refusal.Errorf(refusal.BadUser, "the server's host knows no user %s with the uid %d, and must for a token or login", c.Name, c.UID)
	}
	if err != nil {
		return api.IssuedToken{}, err
	}
	k.changing.Lock()
	defer k.changing.Unlock()
	return k.issue(c, recordOf(c, t), lifetime, nil)
}

func recordOf(c access.Caller, t api.Token) records.Credential {
	t.User = c.Name
	t.Host = c.Host
	first := func(names []string) []string { return names[:min(len(names), maxNames)] }
	maker := records.Maker{UID: c.UID, Groups: first(c.GroupNames()), Role: min(c.Role, access.Manager).String(), Accounts: first(c.Coordinated())}
	return records.Credential{Token: t, Maker: maker}
}

// Redeem exchanges a link's secret for a session's, once. The error is a *Refused if the link is no good.
func (k *Keeper) Redeem(secret string) (api.IssuedToken, error) {
	c, err := k.Resolve(api.LoginLink, secret)
	if err != nil {
		return api.IssuedToken{}, err
	}
	k.changing.Lock()
	defer k.changing.Unlock()
	link, err := k.find(api.LoginLink, secret) // another request may have had it meanwhile
	if err != nil {
		return api.IssuedToken{}, err
	}
	session := link
	session.Kind = api.BrowserSession
	return k.issue(c, session, SessionLifetime, []records.Credential{link})
}

// issue gives a record its secret and its times, and commits it in place of those that are used up. It needs changing.
func (k *Keeper) issue(by access.Caller, r records.Credential, lifetime time.Duration, usedUp []records.Credential) (api.IssuedToken, error) {
	r.Created = k.now()
	r.Expires = r.Created.Add(lifetime)
	others, err := k.matching(func(o records.Credential) bool { return o.User == r.User && o.Kind == r.Kind })
	if err != nil {
		return api.IssuedToken{}, err
	}
	var valid []records.Credential
	for _, other := range others {
		if r.Created.Before(other.Expires) {
			valid = append(valid, other)
		} else {
			usedUp = append(usedUp, other)
		}
	}
	if len(valid) >= perUser {
		if r.Kind == api.BearerToken {
			return api.IssuedToken{}, refusal.Errorf(refusal.BadState, "%s has %d tokens, which is the most: revoke one", r.User, len(valid))
		}
		usedUp = append(usedUp, valid[0])
	}

	secret := rand.Text() + rand.Text()
	if r.Kind == api.BearerToken {
		secret = api.TokenPrefix + secret
	}
	r.Hash = api.HashOfSecret(secret)
	r.ID = r.Hash[:api.TokenIDLength]
	made := change{add: &r, remove: usedUp}
	err = k.Loop.Do(func(m *state.State) error {
		m.Audited(by, entryOf(r, describe(r)), func() { made.write(m) })
		return nil
	})
	k.committed(made, err)
	if err != nil {
		return api.IssuedToken{}, err
	}
	return api.IssuedToken{Token: r.Token, Secret: secret}, nil
}

func describe(r records.Credential) string {
	what := string(r.Kind)
	if r.ReadOnly {
		what = "read-only " + what
	}
	if r.Name != "" {
		what += fmt.Sprintf(" %q", r.Name)
	}
	return what + " made, until " + r.Expires.Format(time.RFC3339)
}
