// Package web is the dashboard, the metrics and the health route. Package login
// stands before it and says who visits; each page shows what that viewer may see.
package web

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joboutput"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

//go:embed pages assets
var files embed.FS

// Site serves one server's pages.
type Site struct {
	// ShowAllJobs shows jobs and their owners even where server.queryOtherJobs is off.
	ShowAllJobs bool
	// Backups, if set, says how the server's own backups stand.
	Backups func() *api.BackupStatus
	// Dial reaches the hosts that have jobs' output.
	Dial joboutput.Dialer
	// ClientOf calls the API as a viewer, for their actions.
	ClientOf func(access.Caller) *api.Client

	view  func() *state.View
	now   func() time.Time
	store store.Store
	log   zerolog.Logger
	mux   *http.ServeMux
	// patterns are the routes of mux.
	patterns    []string
	problemPage *template.Template

	totals    shared[query.Summary]
	lists     shared[searchable]
	estimates slowEstimates
	// listedAtOnce and estimateEffort are the most that a page does itself.
	listedAtOnce, estimateEffort int
	sample                       lastSample
	readers                      throttle.Connections
	notices                      notices
	// recompared is by revision. Only the page of the configuration uses it, in its turn.
	recompared map[int64][]spec.Change
}

// NewSite shows the views that view gives.
func NewSite(view func() *state.View, db store.Store, log zerolog.Logger) *Site {
	s := &Site{view: view, now: time.Now, store: db, log: log, mux: http.NewServeMux(), problemPage: parse("problem")}
	s.listedAtOnce = listedAtOnce
	s.estimateEffort = estimateEffort
	s.sample.stored = time.Now()
	// The front page never waits behind a search or an estimate.
	front, rest := newLane(), newLane()
	route(s, front, "/{$}", "overview", s.overview)
	route(s, rest, "/my", "my", s.my)
	route(s, rest, "/jobs", "jobs", s.jobs)
	route(s, rest, "/jobs/{id}", "job", s.job)
	route(s, lane{}, "/jobs/{id}/output", "output", s.output) // it mostly waits for a node, and has its own bound
	route(s, rest, "/nodes", "nodes", s.nodes)
	route(s, rest, "/nodes/{name}", "node", s.node)
	route(s, rest, "/reservations", "reservations", s.reservations)
	route(s, rest, "/fairshare", "fairshare", s.fairshare)
	route(s, rest, "/config", "config", s.config)
	route(s, rest, "/", "problem", func(visit) (struct{}, error) {
		return struct{}{}, problem{http.StatusNotFound, "There is no such page."}
	})
	assets, _ := fs.Sub(files, "assets") // a valid name
	s.handle("GET /assets/{file}", http.StripPrefix("/assets/", http.FileServerFS(assets)).ServeHTTP)
	s.handle("GET /metrics", s.metrics().ServeHTTP)
	s.handle("GET /healthz", s.health)
	s.action("/logout", logOut)
	s.addDeeds(rest)
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// visit is a request for a page, with the state as it was then.
type visit struct {
	*http.Request
	view   *state.View
	now    time.Time
	viewer viewer
}

func (s *Site) visitOf(r *http.Request) visit {
	view := s.view()
	who := viewerOf(visitor.Of(r), view, s.ShowAllJobs)
	return visit{Request: r, view: view, now: s.now(), viewer: who}
}

// problem is an answer other than the page asked for.
type problem struct {
	Status int
	Text   string
}

func (p problem) Error() string { return p.Text }

// frame is what every page has around its own content.
type frame[T any] struct {
	Page    T
	Section string
	// Root leads back to the front page. Links are relative, so that a proxy may serve the site under any path.
	Root             string
	Cluster, Version string
	Now              time.Time
	Viewer           viewer
	Refused          bool
	// OffersLogin ends the page with how to log in.
	OffersLogin bool
	// Still is for a page that must not update itself.
	Still bool
	// Notice says what the viewer's last action did.
	Notice string
}

func parse(name string) *template.Template {
	return template.Must(template.New("frame.html").Funcs(formats()).ParseFS(files, "pages/frame.html", "pages/parts/*.html", "pages/"+name+".html"))
}

func route[T any](s *Site, l lane, pattern, name string, content func(visit) (T, error)) {
	own := parse(name)
	s.handle("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		var text bytes.Buffer
		v := s.visitOf(r)
		err := l.inTurn(r, func() error {
			page, err := content(v)
			if err != nil {
				return err
			}
			f := framed(v, name, page)
			f.Notice = s.notices.of(v)
			return own.Execute(&text, f)
		})
		if err != nil {
			s.fail(w, framed(v, name, s.problemOf(r, err)))
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = text.WriteTo(w) // fails only if the viewer has gone
	})
}

// handle serves a route, and lists it for the test of who may use which.
func (s *Site) handle(pattern string, answer http.HandlerFunc) {
	s.patterns = append(s.patterns, pattern)
	s.mux.Handle(pattern, answer)
}

func (s *Site) problemOf(r *http.Request, err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	s.log.Error().Err(err).Str("path", r.URL.Path).Msg("cannot make a page of the dashboard")
	return problem{http.StatusInternalServerError, "The page cannot be made. The server's log says why."}
}

func (s *Site) fail(w http.ResponseWriter, page frame[problem]) {
	if page.Page.Status == http.StatusForbidden {
		page.OffersLogin = !page.Viewer.LoggedIn
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(page.Page.Status)
	_ = s.problemPage.Execute(w, page) // fails only if the viewer has gone
}

// Refuse answers with a page that has the text, and that does not ask for itself again.
func (s *Site) Refuse(w http.ResponseWriter, r *http.Request, status int, text string) {
	page := framed(s.visitOf(r), "problem", problem{status, text})
	page.Still = true
	s.fail(w, page)
}

// root leads from the page back to the front page.
func (v visit) root() string {
	return "./" + strings.Repeat("../", max(0, strings.Count(v.URL.EscapedPath(), "/")-1))
}

func framed[T any](v visit, section string, page T) frame[T] {
	return frame[T]{
		Page: page, Section: section, Root: v.root(), OffersLogin: v.viewer.TotalsOnly,
		Cluster: v.view.Name(), Version: release.Version, Now: v.now, Viewer: v.viewer, Refused: v.view.Config.Refused != nil,
	}
}
