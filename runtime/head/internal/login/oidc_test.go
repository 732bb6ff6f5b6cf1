package login_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// claims is a user of the provider, whose ID token has these besides or in place of the usual ones.
type claims jwt.MapClaims

func (claims) ID() string                          { return "subject" }
func (c claims) Userinfo([]string) ([]byte, error) { return json.Marshal(c) }

func (c claims) Claims(_ []string, usual *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	text, err := json.Marshal(usual)
	if err != nil {
		return nil, err
	}
	var all jwt.MapClaims
	if err := json.Unmarshal(text, &all); err != nil {
		return nil, err
	}
	maps.Copy(all, c)
	return all, nil
}

func named(user string) claims { return claims{"preferred_username": user} }

type lockedLog struct {
	sync.Mutex
	text bytes.Buffer
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *lockedLog) count(text string) int {
	l.Lock()
	defer l.Unlock()
	return strings.Count(l.text.String(), text)
}

func (l *lockedLog) has(text string) bool { return l.count(text) > 0 }

// federated is a site with a provider.
type federated struct {
	*site
	provider *mockoidc.MockOIDC
	log      lockedLog
}

func newFederated(t *testing.T) *federated {
	t.Parallel()
	provider, err := mockoidc.Run()
	must(t, err)
	t.Cleanup(func() { must(t, provider.Shutdown()) })
	secret := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(secret, []byte(provider.ClientSecret+"\r\n"), 0o600))
	f := &federated{provider: provider, site: newSite(t, spec.Web{OIDC: &spec.WebOIDC{
		Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecretFile: secret,
		Claim: "preferred_username", Scopes: []string{"profile", "email"}, MinUID: 1000,
	}})}
	f.Adjust = func(o *head.Options) { o.Log = zerolog.New(&f.log) }
	f.Users["root"] = headtest.User("root")
	f.Users["postgres"] = account.User{Name: "postgres", UID: 999}
	f.Users["nfsnobody"] = account.User{Name: "nfsnobody", UID: 65534}
	return f
}

func (f *federated) logIn(status int, user claims) (*browser, page) {
	f.Helper()
	f.provider.QueueUser(user)
	b := newBrowser(f)
	return b, b.get(status, f.url()+"oidc")
}

func (f *federated) refuses(status int, user claims, why string) {
	f.Helper()
	b, p := f.logIn(status, user)
	if !strings.Contains(p.body, why) && !f.log.has(why) {
		f.Errorf("neither the log nor the page says %q: %s", why, p.body)
	}
	b.is("", f.url())
}

func (f *federated) change(edit func(*spec.WebOIDC)) {
	f.reconfigure(func(c *spec.Spec) {
		c.Web.OIDC = new(*c.Web.OIDC)
		edit(c.Web.OIDC)
	})
}

// visitProvider stops short of the way back, and returns the addresses of the provider's page and of that way.
func (f *federated) visitProvider(b *browser, user claims) (there, back *url.URL) {
	f.provider.QueueUser(user)
	b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	there, err := b.get(http.StatusSeeOther, f.url()+"oidc").Location()
	must(f, err)
	back, err = b.get(http.StatusFound, there.String()).Location()
	must(f, err)
	b.CheckRedirect = nil
	return there, back
}

func TestAProviderLogsInUnderAProxysPath(t *testing.T) {
	f := newFederated(t)
	b := f.behindProxy()
	b.get(http.StatusForbidden, f.url()+"my").says(`href="` + f.url() + `oidc"`)
	f.provider.QueueUser(&mockoidc.MockUser{Subject: "1", PreferredUsername: "alice"})
	b.get(http.StatusOK, f.url()+"oidc").isAt(f.url() + "my").says("protein")
	b.is("alice", f.url())
	if bytes.Contains(f.Backup(), []byte(f.provider.ClientSecret)) {
		t.Error("the client's secret is in the store")
	}
}

func TestOnlyOrdinaryAccountsLogInThroughAProvider(t *testing.T) {
	f := newFederated(t)
	f.start()
	for _, name := range []string{"root", "postgres", "nfsnobody"} {
		f.refuses(http.StatusForbidden, named(name), "is a system account")
	}
	for _, name := range []string{"no-such-user", "0", "--help", "alice@elsewhere.example"} {
		f.refuses(http.StatusForbidden, named(name), "has no account")
	}
	for _, user := range []claims{{}, named("alice\x00"), named(strings.Repeat("a", 257)), {"preferred_username": []string{"alice"}}} {
		f.refuses(http.StatusForbidden, user, "has sent no name")
	}
}

func TestAnAddressMustBeVerifiedAndOfTheDomain(t *testing.T) {
	f := newFederated(t)
	f.config.Web.OIDC.Claim = "email"
	f.config.Web.OIDC.Domain = "lab.example"
	f.start()
	f.refuses(http.StatusForbidden, claims{"email": "alice@lab.example"}, "has not verified")
	f.refuses(http.StatusForbidden, claims{"email": "alice@lab.example", "email_verified": "false"}, "has not verified")
	for _, address := range []string{"alice", "@lab.example", "alice@mylab.example", "alice@lab.example@other.example"} {
		f.refuses(http.StatusForbidden, claims{"email": address, "email_verified": true}, "is not of the domain")
	}
	b, _ := f.logIn(http.StatusOK, claims{"email": "alice@Lab.Example", "email_verified": true})
	b.is("alice", f.url())
}

func TestAnIDTokenMustBeForThisLogin(t *testing.T) {
	f := newFederated(t)
	f.start()
	for why, forged := range map[string]claims{
		"for another login":    {"nonce": "other"},
		"expected audience":    {"aud": "other"},
		"issued to the client": {"aud": []string{f.provider.ClientID, "other"}, "azp": "other"},
		"a different provider": {"iss": "https://other.example"},
		"token is expired":     {"exp": 1},
	} {
		forged["preferred_username"] = "alice"
		f.refuses(http.StatusBadGateway, forged, why)
	}
}

func TestAnAnswerCountsOnceAndOnlyInTheBrowserThatAsked(t *testing.T) {
	f := newFederated(t)
	f.start()
	alice, bob := newBrowser(t), newBrowser(t)
	there, alices := f.visitProvider(alice, named("alice"))
	if there.Query().Get("code_challenge_method") != "S256" {
		t.Errorf("no PKCE in %s", there)
	}
	bob.get(http.StatusBadRequest, alices.String())
	_, bobs := f.visitProvider(bob, named("bob"))
	bob.get(http.StatusBadRequest, alices.String())
	alice.get(http.StatusForbidden, alices.String(), fromAfar).says("plain HTTP")
	alice.get(http.StatusOK, alices.String()).says("protein")
	alice.get(http.StatusBadRequest, alices.String())

	_, stolen := f.visitProvider(alice, named("alice"))
	bob.get(http.StatusBadGateway, f.url()+"oidc-callback?state="+bobs.Query().Get("state")+"&code="+url.QueryEscape(stolen.Query().Get("code")))
	bob.is("", f.url())
}

func TestAProvidersSessionHasTheRightsThatTheFilesGiveNow(t *testing.T) {
	f := newFederated(t)
	f.config.Server.Operators = []string{"otto", "cora@admin"}
	f.start()
	ordinary, _ := f.logIn(http.StatusOK, named("otto"))
	f.change(func(o *spec.WebOIDC) { o.ManagerRights = true })
	otto, _ := f.logIn(http.StatusOK, named("otto"))
	cora, _ := f.logIn(http.StatusOK, named("cora"))
	if ordinary.operates(f.url()) || !otto.operates(f.url()) || cora.operates(f.url()) {
		t.Error("the rights are not those of web.oidc.managerRights at the login")
	}
	f.change(func(o *spec.WebOIDC) { o.ManagerRights = false })
	if otto.operates(f.url()) {
		t.Error("the session keeps rights that the files took away")
	}
	f.reconfigure(func(c *spec.Spec) { c.Web.OIDC = nil })
	otto.is("", f.url())
	otto.get(http.StatusNotFound, f.url()+"oidc")
}

func TestAProvidersSessionEndsWhenWhoIsWhoChanges(t *testing.T) {
	f := newFederated(t)
	f.start()
	alice, _ := f.logIn(http.StatusOK, named("alice"))
	usual := *f.config.Web.OIDC
	for _, edit := range []func(*spec.WebOIDC){
		func(o *spec.WebOIDC) { o.Issuer += "/other" },
		func(o *spec.WebOIDC) { o.ClientID = "other" },
		func(o *spec.WebOIDC) { o.Claim = "uid" },
		func(o *spec.WebOIDC) { o.Domain = "lab.example" },
		func(o *spec.WebOIDC) { o.MinUID = 1 << 31 },
	} {
		f.change(func(o *spec.WebOIDC) {
			*o = usual
			edit(o)
		})
		alice.is("", f.url())
	}
}

func TestAWrongSecretIsReportedButNotRepeated(t *testing.T) {
	f := newFederated(t)
	f.start()
	file := f.config.Web.OIDC.ClientSecretFile
	must(t, os.Remove(file))
	f.refuses(http.StatusBadGateway, named("alice"), "web.oidc.clientSecretFile")
	must(t, os.WriteFile(file, []byte("hunter2"), 0o600))
	f.refuses(http.StatusBadGateway, named("alice"), "invalid_client")
	if f.log.has("hunter2") {
		t.Error("the secret is in the log")
	}
	must(t, os.WriteFile(file, []byte(f.provider.ClientSecret), 0o600))
	f.logIn(http.StatusOK, named("alice"))
}

func TestAProviderThatHangsStallsNothingElse(t *testing.T) {
	f := newFederated(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	f.config.Web.OIDC.Issuer = "http://" + silent.Addr().String()
	f.start()
	status := make(chan int, 1)
	go func(address string) {
		defer close(status)
		if answer, err := http.Get(address); err == nil {
			answer.Body.Close()
			status <- answer.StatusCode
		}
	}(f.url() + "oidc")
	call, err := silent.Accept()
	must(t, err)
	newBrowser(t).get(http.StatusOK, f.link("alice", "login")).says("protein")
	call.Close()
	if got := <-status; got != http.StatusBadGateway {
		t.Errorf("the login ends with the status %d", got)
	}
}

func TestAProviderCannotLeadToPlainHTTP(t *testing.T) {
	f := newFederated(t)
	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(claims{"issuer": "http://" + r.Host, "authorization_endpoint": "http://login.example/"})
	}))
	defer careless.Close()
	f.config.Web.OIDC.Issuer = careless.URL
	f.start()
	b := newBrowser(t)
	b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	b.get(http.StatusBadGateway, f.url()+"oidc")
	if !f.log.has("is not HTTPS") {
		t.Error("the log does not say why")
	}
}

func TestAClientThatKeepsFailingWaitsAlone(t *testing.T) {
	f := newFederated(t)
	f.start()
	b, site := newBrowser(t), f.url()
	for range 20 {
		b.get(http.StatusBadRequest, site+"oidc-callback?code=x", fromAfar, "X-Forwarded-Proto: https")
	}
	b.get(http.StatusTooManyRequests, site+"oidc", fromAfar, "X-Forwarded-Proto: https")
	f.logIn(http.StatusOK, named("alice"))
}
