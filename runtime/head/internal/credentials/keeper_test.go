package credentials

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// site is a keeper on a real loop, with a clock and users that the test sets.
type site struct {
	*testing.T
	*Keeper
	users map[string]account.User
	clock time.Time
}

func groups(names ...string) (list []account.Group) {
	for _, name := range names {
		list = append(list, account.Group{Name: name})
	}
	return list
}

func newSite(t *testing.T) *site {
	s := &site{T: t, clock: time.Now(), users: map[string]account.User{
		"ann":  {Name: "ann", UID: 70001, Groups: groups("ann", "chem")},
		"mia":  {Name: "mia", UID: 70002, Groups: groups("mia")},
		"root": {Name: "root", Groups: groups("root")},
	}}
	db, err := store.Open(t.TempDir() + "/db")
	s.must(err)
	l, err := loop.Load(db, state.Site{Host: "head"}, zerolog.Nop())
	s.must(err)
	ctx, stop := context.WithCancel(context.Background())
	noEffects := loop.Effects{Decided: func(state.Batch) func(bool) { return func(bool) {} }, Discarded: func() {}}
	go func() { _ = l.Run(ctx, noEffects) }()
	t.Cleanup(func() {
		stop()
		<-l.Stopped()
		db.Close()
	})
	s.Keeper = &Keeper{Loop: l, Store: db, FindUser: s.findUser, Now: func() time.Time { return s.clock }}
	s.configure(func(*spec.Spec) {})
	return s
}

func (s *site) findUser(name string) (account.User, error) {
	if user, known := s.users[name]; known {
		return user, nil
	}
	return account.User{}, account.ErrUnknown
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) configure(change func(*spec.Spec)) {
	config := &spec.Spec{
		Server: spec.Server{Hosts: []string{"head"}, SubmitHosts: []string{"login"}, ManagerHosts: []string{"login"}, Managers: []string{"mia"}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler(), Accounts: map[string]spec.Account{
			"chem": {Coordinators: []string{"ann"}}, "organic": {Parent: "chem"}, "arts": {},
		}},
	}
	change(config)
	s.must(s.Loop.Do(func(m *state.State) error {
		m.Revise(api.Source{}, state.Overlay{InForce: config})
		return nil
	}))
}

func (s *site) caller(name, host string) access.Caller {
	c, _ := s.Loop.View().Settings.Access.Identify(s.users[name], host)
	return c
}

func (s *site) token(name, host string) string {
	s.Helper()
	token, err := s.NewToken(s.caller(name, host), api.NewToken{})
	s.must(err)
	return token.Secret
}

func (s *site) bearer(secret string) access.Caller {
	s.Helper()
	c, err := s.Resolve(api.BearerToken, secret)
	s.must(err)
	return c
}

func (s *site) refuses(kind api.TokenKind, secret, cause string) {
	s.Helper()
	_, err := s.Resolve(kind, secret)
	if refused, ok := errors.AsType[*Refused](err); !ok || !strings.Contains(refused.Cause, cause) {
		s.Errorf("got %v, want %q", err, cause)
	}
}

func TestRightsAreTheLesserOfThenAndNow(t *testing.T) {
	s := newSite(t)
	ann, mia := s.token("ann", "login"), s.token("mia", "login")
	if s.bearer(mia).Role != access.Manager || s.bearer(s.token("root", "head")).Role != access.Manager || !s.bearer(ann).Coordinates("organic") {
		t.Error("a token has other rights than its maker, or root's has more than a manager's")
	}

	s.configure(func(c *spec.Spec) {
		c.Server.Managers = []string{"ann"}
		c.Server.Operators = []string{"mia"}
		c.Accounts = map[string]spec.Account{"chem": {}, "arts": {Coordinators: []string{"ann"}}}
	})
	s.users["ann"] = account.User{Name: "ann", UID: 70001, Groups: groups("ann", "arts")}
	c := s.bearer(ann)
	if c.Role != access.User || c.Coordinates("chem") || c.Coordinates("arts") || !slices.Equal(c.GroupNames(), []string{"ann"}) {
		t.Errorf("ann is now %+v", c)
	}
	if _, all := c.Sighting("head"); !slices.Contains(all, "arts") {
		t.Errorf("ann escapes the limits of her new group: %v", all)
	}
	if role := s.bearer(mia).Role; role != access.Operator {
		t.Errorf("mia is now %s", role)
	}

	s.configure(func(c *spec.Spec) { c.Server.ManagerHosts = nil })
	if role := s.bearer(mia).Role; role != access.User {
		t.Errorf("from a host that is no longer trusted, mia is %s", role)
	}
	s.users["ann"] = account.User{Name: "ann", UID: 70009}
	s.refuses(api.BearerToken, ann, "no longer exists")
	delete(s.users, "ann")
	s.refuses(api.BearerToken, ann, "no longer exists")
	s.configure(func(c *spec.Spec) { c.Server.SubmitHosts = nil })
	s.refuses(api.BearerToken, mia, "no longer a submit host")
}

func TestALinkWorksOnce(t *testing.T) {
	s := newSite(t)
	link, err := s.NewLink(s.caller("ann", "login"))
	s.must(err)
	var sessions atomic.Int32
	var browsers sync.WaitGroup
	for range 8 {
		browsers.Go(func() {
			if _, err := s.Redeem(link.Secret); err == nil {
				sessions.Add(1)
			}
		})
	}
	browsers.Wait()
	if sessions.Load() != 1 {
		t.Errorf("the link gave %d sessions", sessions.Load())
	}
	s.Keeper = &Keeper{Loop: s.Loop, Store: s.Store, FindUser: s.FindUser, Now: s.Now} // as on the next leader
	s.refuses(api.LoginLink, link.Secret, "has been used")
	list, err := s.List(s.caller("ann", "login"), false)
	s.must(err)
	if len(list) != 1 || list[0].Kind != api.BrowserSession {
		t.Errorf("ann has %+v", list)
	}
}

func TestNoneIsMadeFromAnother(t *testing.T) {
	s := newSite(t)
	c := s.bearer(s.token("ann", "login"))
	_, tokenErr := s.NewToken(c, api.NewToken{})
	_, linkErr := s.NewLink(c)
	if tokenErr == nil || linkErr == nil {
		t.Errorf("got %v and %v", tokenErr, linkErr)
	}
	s.refuses(api.BrowserSession, s.token("ann", "login"), "was never one")
}

func TestOnlyItsUserOrAManagerRevokes(t *testing.T) {
	s := newSite(t)
	ann, mia := s.token("ann", "login"), s.token("mia", "login")
	if err := s.Revoke(s.caller("ann", "login"), api.TokenID(mia)); err == nil {
		t.Error("ann has revoked mia's")
	}
	s.must(s.Revoke(s.bearer(mia), api.TokenID(ann)))
	s.refuses(api.BearerToken, ann, "revoked")
}

func TestLimitsAndExpiry(t *testing.T) {
	s := newSite(t)
	ann := s.caller("ann", "login")
	first, err := s.NewLink(ann)
	s.must(err)
	var token string
	for range perUser {
		s.clock = s.clock.Add(time.Second)
		token = s.token("ann", "login")
		_, err := s.NewLink(ann)
		s.must(err)
	}
	s.refuses(api.LoginLink, first.Secret, "has been used")
	if _, err := s.NewToken(ann, api.NewToken{}); err == nil {
		t.Error("ann has a token too many")
	}
	s.clock = s.clock.Add(TokenLifetime - time.Second)
	s.bearer(token)
	s.clock = s.clock.Add(time.Second)
	s.refuses(api.BearerToken, token, "expired at")
	s.must(s.Prune())
	s.must(store.Each(s.Store, records.CredentialPrefix, func(key string, _ records.Credential) error {
		return errors.New(key + " is left")
	}))
}
