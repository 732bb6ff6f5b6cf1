package login_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// fromAfar is how a proxy on loopback marks the request of another host.
const fromAfar = "X-Forwarded-For: 192.0.2.7"

func TestALinkLogsInOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, spec.Web{}).start()
	link, b := s.link("alice", "login"), newBrowser(t)
	b.is("", s.url())

	b.ask(http.StatusOK, http.MethodHead, link, "")
	b.ask(http.StatusMethodNotAllowed, http.MethodPost, link, "")
	b.get(http.StatusForbidden, link, "Sec-Purpose: prefetch")
	b.get(http.StatusForbidden, link, "Sec-Fetch-Dest: image")
	b.get(http.StatusForbidden, link, fromAfar).says("refused over plain HTTP").hasHeader("Referrer-Policy", "no-referrer")
	b.get(http.StatusForbidden, link+"X")
	if b.cookies != nil {
		t.Fatalf("it has the cookies %v already", b.cookies)
	}

	b.get(http.StatusOK, link, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document").isAt(s.url()+"my").says("protein").
		hasHeader("Cache-Control", "no-store").hasHeader("X-Frame-Options", "DENY").hasHeader("Content-Security-Policy", "frame-ancestors 'none'")
	if c := b.cookies[0]; !c.HttpOnly || c.Secure || c.SameSite != http.SameSiteLaxMode || c.MaxAge != 12*3600 {
		t.Errorf("the cookie is %s", c)
	}
	b.is("alice", s.url())
	b.get(http.StatusForbidden, s.url()+"my", fromAfar).says("refused over plain HTTP").omits("protein")

	second := newBrowser(t)
	second.get(http.StatusForbidden, link).says("has been used", "torsion login").omits("live.js")
	second.is("", s.url())
}

func TestOneKindOfSecretIsNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t, spec.Web{}).start()
	b := newBrowser(t)
	b.get(http.StatusOK, s.link("alice", "login"))
	b.get(http.StatusUnauthorized, s.url()+"v1/status")
	session := b.cookies[0]
	newBrowser(t).get(http.StatusForbidden, s.url()+"login?code="+session.Value)

	token, err := s.As("alice", "login").CreateToken(t.Context(), api.NewToken{})
	must(t, err)
	_, code, _ := strings.Cut(s.link("alice", "login"), "code=")
	for _, secret := range []string{token.Secret, code} {
		newBrowser(t).get(http.StatusForbidden, s.url()+"my", "Cookie: "+session.Name+"="+secret)
	}
}

func TestLoggingOutEndsTheSessionAndNoOtherSiteCan(t *testing.T) {
	t.Parallel()
	s := newSite(t, spec.Web{}).start()
	b, logout := newBrowser(t), s.url()+"logout"
	b.get(http.StatusOK, s.link("alice", "login"))
	b.get(http.StatusNotFound, logout)
	for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: http://127.0.0.1:1", "Origin: null"} {
		b.ask(http.StatusForbidden, http.MethodPost, logout, "", header).says("another site")
	}
	b.ask(http.StatusRequestEntityTooLarge, http.MethodPost, logout, strings.Repeat("x", 65<<10))
	b.get(http.StatusRequestURITooLong, s.url()+"?span="+strings.Repeat("x", 9<<10))
	b.is("alice", s.url())

	b.ask(http.StatusOK, http.MethodPost, logout, "", "Sec-Fetch-Site: same-origin").isAt(s.url())
	if left := b.Jar.Cookies(b.get(http.StatusOK, s.url()).Request.URL); left != nil {
		t.Errorf("the browser keeps %v", left)
	}
	copied := b.cookies[0]
	newBrowser(t).get(http.StatusForbidden, s.url()+"my", "Cookie: "+copied.Name+"="+copied.Value)
}

func TestASessionOutlivesARestartWithTheRightsOfNow(t *testing.T) {
	t.Parallel()
	s := newSite(t, spec.Web{}).start()
	trusted, other := newBrowser(t), newBrowser(t)
	trusted.get(http.StatusOK, s.link("otto", "admin"))
	other.get(http.StatusOK, s.link("otto", "login"))
	s.Stop()
	must(t, s.Start(s.config))
	if !trusted.operates(s.url()) || other.operates(s.url()) {
		t.Error("an operator's rights do not follow server.managerHosts")
	}
	s.reconfigure(func(c *spec.Spec) { c.Server.Operators = nil })
	trusted.is("otto", s.url())
	if trusted.operates(s.url()) {
		t.Error("the session keeps rights that the files took away")
	}
}

func TestTwoClustersOnOneHostKeepTheirOwnSessions(t *testing.T) {
	t.Parallel()
	first, second := newSite(t, spec.Web{}).start(), newSite(t, spec.Web{}).start()
	b := newBrowser(t)
	b.get(http.StatusOK, first.link("alice", "login"))
	b.is("", second.url())
	b.get(http.StatusOK, second.link("bob", "login"))
	b.is("alice", first.url())
	b.is("bob", second.url())
}

func TestHTTPS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})...)
	file := filepath.Join(t.TempDir(), "head.pem")
	must(t, os.WriteFile(file, both, 0o600))

	var log lockedLog
	s := newSite(t, spec.Web{TLS: &spec.WebTLS{CertFile: file, KeyFile: file}})
	s.Adjust = func(o *head.Options) { o.Log = zerolog.New(&log) }
	s.start()
	b := newBrowser(t)
	b.next = lender.Client().Transport
	b.get(http.StatusOK, s.link("alice", "login"), fromAfar).says("protein")
	if !b.cookies[0].Secure {
		t.Errorf("the cookie is %s", b.cookies[0])
	}

	for range 30 {
		newBrowser(t).get(http.StatusBadRequest, strings.Replace(s.url(), "https:", "http:", 1))
	}
	if lines := log.count("handshake"); lines == 0 || lines > 20 {
		t.Errorf("30 failed handshakes have left %d lines in the log", lines)
	}
}

// behindProxy starts the site under /lab/ of an HTTPS proxy, to which every browser is on another host.
func (s *site) behindProxy() *browser {
	var target *url.URL
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/lab", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Set("Forwarded", "for=192.0.2.7;proto=https")
	}}))
	s.Cleanup(proxy.Close)
	s.start()
	target, err := url.Parse(s.url())
	must(s, err)
	s.reconfigure(func(c *spec.Spec) {
		c.Server.QueryOtherJobs = true
		c.Web.URL = "https://" + proxy.Listener.Addr().String() + "/lab"
	})
	proxy.StartTLS()
	b := newBrowser(s)
	b.next = proxy.Client().Transport
	return b
}

func TestUnderAProxysPath(t *testing.T) {
	t.Parallel()
	s := newSite(t, spec.Web{})
	b := s.behindProxy()
	b.is("", s.url())
	front := b.get(http.StatusOK, s.link("alice", "login")).isAt(s.url() + "my").says("protein").Request.URL
	b.get(http.StatusOK, s.url()+"jobs/0").says("protein", `action="./../logout"`)
	if !b.cookies[0].Secure || b.Jar.Cookies(front.JoinPath("../../neighbour/")) != nil {
		t.Errorf("the cookie %s is not kept to HTTPS and to the site's path", b.cookies[0])
	}
	b.ask(http.StatusOK, http.MethodPost, s.url()+"logout", "", "Origin: https://"+front.Host).isAt(s.url())
	b.is("", s.url())
}
