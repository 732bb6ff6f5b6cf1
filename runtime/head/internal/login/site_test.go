package login_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var must = headtest.Must

// site is a real server with a dashboard. Its users see only their own jobs.
type site struct {
	*headtest.Rig
	config *spec.Spec
}

func newSite(t *testing.T, web spec.Web) *site {
	s := &site{Rig: headtest.Unstarted(t), config: headtest.Spec()}
	s.config.Web = web
	if web.Listen == "" {
		s.config.Web.Listen = "127.0.0.1:0"
	}
	return s
}

// start gives alice a job.
func (s *site) start() *site {
	must(s, s.Start(s.config))
	job := headtest.Submission()
	job.Name = "protein"
	_, err := s.As("alice", "login").Submit(s.Context(), job)
	must(s, err)
	return s
}

// reconfigure changes the files of the running server.
func (s *site) reconfigure(change func(*spec.Spec)) {
	changed := *s.config
	change(&changed)
	s.config = &changed
	s.Reconfigure(s.config)
}

func (s *site) url() string {
	status, err := s.Root.Status(s.Context())
	must(s, err)
	if status.Web.Error != "" {
		s.Fatal(status.Web.Error)
	}
	return status.Web.URL
}

// link is what torsion login prints.
func (s *site) link(user, host string) string {
	issued, err := s.As(user, host).Login(s.Context())
	must(s, err)
	return issued.URL
}

// browser keeps cookies and follows redirects.
type browser struct {
	testing.TB
	http.Client
	// cookies are all that it was ever sent.
	cookies []*http.Cookie
	next    http.RoundTripper
}

func newBrowser(t testing.TB) *browser {
	jar, err := cookiejar.New(nil)
	must(t, err)
	b := &browser{TB: t, next: &http.Transport{DisableKeepAlives: true}}
	b.Client = http.Client{Jar: jar, Transport: b}
	return b
}

func (b *browser) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := b.next.RoundTrip(r)
	if err == nil {
		b.cookies = append(b.cookies, answer.Cookies()...)
	}
	return answer, err
}

type page struct {
	testing.TB
	*http.Response
	body string
}

// ask takes headers as "Name: value".
func (b *browser) ask(status int, method, address, body string, headers ...string) page {
	b.Helper()
	r, err := http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(body))
	must(b, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	answer, err := b.Do(r)
	must(b, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	must(b, err)
	if answer.StatusCode != status {
		b.Fatalf("%s %.200s: status %d, want %d: %s", method, address, answer.StatusCode, status, text)
	}
	return page{b, answer, html.UnescapeString(string(text))}
}

func (b *browser) get(status int, address string, headers ...string) page {
	b.Helper()
	return b.ask(status, http.MethodGet, address, "", headers...)
}

// is checks who is logged in at the site. Nobody is "".
func (b *browser) is(user, site string) {
	b.Helper()
	p := b.get(http.StatusOK, site+"jobs")
	if user == "" {
		p.says("torsion login").omits("Log out", "protein")
	} else {
		p.says("<bdi>" + user + "</bdi><button>Log out")
	}
}

// operates reports whether the browser is shown what only operators are.
func (b *browser) operates(site string) bool {
	return strings.Contains(b.get(http.StatusOK, site+"nodes/n1").body, "from the audit trail")
}

func (p page) says(texts ...string) page {
	p.Helper()
	for _, text := range texts {
		if !strings.Contains(p.body, text) {
			p.Errorf("want %q in: %s", text, p.body)
		}
	}
	return p
}

func (p page) omits(texts ...string) {
	p.Helper()
	for _, text := range texts {
		if strings.Contains(p.body, text) {
			p.Errorf("want no %q in: %s", text, p.body)
		}
	}
}

func (p page) isAt(address string) page {
	p.Helper()
	if got := p.Request.URL.String(); got != address {
		p.Errorf("the browser is at %s, want %s", got, address)
	}
	return p
}

func (p page) hasHeader(name, part string) page {
	p.Helper()
	if got := p.Header.Get(name); !strings.Contains(got, part) {
		p.Errorf("%s is %q, want %q in it", name, got, part)
	}
	return p
}
