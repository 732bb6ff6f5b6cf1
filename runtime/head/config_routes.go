package head

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const readFiles = "read the configuration's files"

func (s *server) configRoutes(mux *http.ServeMux) {
	route(s, mux, "GET /v1/config", func(r request, _ *api.None) (api.Config, error) {
		c := r.view.Config
		return api.Config{Source: c.Source, Base: c.Base, Overrides: c.Overrides, InForce: c.InForce, Refused: c.Refused},
			r.caller.Require(access.Manager, readFiles)
	})
	route(s, mux, "GET /v1/config/revisions", func(r request, _ *api.None) ([]api.Revision, error) {
		if err := r.caller.Require(access.Manager, readFiles); err != nil {
			return nil, err
		}
		return records.History(s.store)
	})
	route(s, mux, "GET /v1/config/revisions/{number}", s.source)
	route(s, mux, "GET /v1/config/settings", func(r request, _ *api.None) (spec.Spec, error) {
		c := r.view.Config.InForce
		mail := spec.Mail{Enabled: c.Mail.Enabled, From: c.Mail.From, Domain: c.Mail.Domain}
		return spec.Spec{Server: c.Server, Queues: c.Queues, Nodes: c.Nodes, Mail: mail}, nil
	})
	route(s, mux, "POST /v1/config", s.commit)
	route(s, mux, "POST /v1/config/edits", s.override)
	route(s, mux, "POST /v1/config/numbering", s.numberAbove)
}

func (s *server) numberAbove(r request, n *api.Numbering) (api.Numbered, error) {
	if err := s.do(func(m *state.State) error { return m.NumberAbove(r.caller, n.Used) }); err != nil {
		return api.Numbered{}, err
	}
	return api.Numbered{Next: s.view.Load().NextNumber}, nil
}

func (s *server) source(r request, _ *api.None) (api.Source, error) {
	if err := r.caller.Require(access.Manager, readFiles); err != nil {
		return api.Source{}, err
	}
	number, _ := strconv.ParseInt(r.PathValue("number"), 10, 64) // there is no revision 0
	source, err := records.Source(s.store, number)
	// A crash can leave the files of a revision that never came into force.
	if newest := r.view.Config.Revision; errors.Is(err, store.ErrNotFound) || number > newest {
		err = api.Errorf(api.BadValue, "there is no revision %.20s: the newest is %d, and torsion history lists them", r.PathValue("number"), newest)
	}
	return source, err
}

func (s *server) commit(r request, c *api.Commit) (api.Outcome, error) {
	// The files name programs that run as root on every node, so being a manager is not enough.
	if err := r.caller.Require(access.Root, "change the configuration's files"); err != nil {
		return api.Outcome{}, err
	}
	s.configs.Lock()
	defer s.configs.Unlock()
	view := s.view.Load()
	now := view.Config
	p, findings := s.propose(now, c.Files, c.Prune)
	if p == nil {
		return api.Outcome{}, api.Errorf(api.BadConfiguration, "%s", strings.Join(errorLines("", findings), "\n"))
	}
	// A commit that changes nothing cannot be stale: it may be a repeat of one whose answer was lost.
	if c.Base != now.Base && p.changes() && (!c.DryRun || c.Base != api.Base{}) {
		return api.Outcome{}, api.Errorf(api.StaleRevision, "the plan was made for revision %d, but %s; plan again", c.Base.Revision, since(c.Base, now))
	}
	var err error
	if p.changes() {
		p.outcome.Stranded, p.outcome.Draining, err = query.Impact(view, p.outcome.InForce, time.Now())
	}
	if err != nil || c.DryRun {
		return p.outcome, err
	}
	if p.outcome.Removal != "" && !c.AllowRemoval {
		return api.Outcome{}, api.Errorf(api.BadConfiguration, "this removes %s; if that is meant, add --allow-removal", p.outcome.Removal)
	}
	p.source.Author, p.source.Note = r.caller.String(), shortLine(c.Note)
	if c.Author != "" {
		p.source.Author = fmt.Sprintf("%s as %s", shortLine(c.Author), r.caller)
	}
	// Under torsion local the folder is somebody's working copy.
	rewrite := !s.Local && (now.Unwritten || now.Folder != c.Files.Digest())
	if err = s.accept(p, now.Folder, rewrite); err == nil && rewrite {
		err = s.rewriteFolder(c.Files)
	}
	return p.outcome, err
}

func since(base api.Base, now state.ConfigView) string {
	if base.Revision == now.Revision {
		return "qmgr has been used since"
	}
	return fmt.Sprintf("revision %d by %s is in force", now.Revision, now.Source.Author)
}

func shortLine(text string) string {
	return strings.Join(strings.FieldsFunc(fmt.Sprintf("%.200s", text), unicode.IsControl), " ")
}
